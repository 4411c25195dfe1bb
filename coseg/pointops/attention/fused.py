"""Window attention on CUDA, as one Triton kernel forward and one backward.

A program takes one point and one head, and walks that point's keys a block at a time. Nothing is stored
for a pair: its logit is computed again when needed. Inputs may be in half precision; sums are in float32.
"""

# mypy: allow-untyped-defs
# Triton takes a kernel's annotations as instructions.

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from coseg.pointops.attention.pairs import Pairs

WARPS = 1  # a point has only some tens of keys
_KEYS_AT_ONCE = 32


def attend(
    query: Tensor, key: Tensor, value: Tensor, query_slots: Tensor, key_slots: Tensor, pairs: Pairs
) -> tuple[Tensor, Tensor]:
    """As `portable.attend`."""
    return _Attention.apply(*(x.contiguous() for x in (query, key, value, query_slots, key_slots, *pairs)))


def constants(width: int, slots: int) -> dict[str, int]:
    """What the kernels are compiled for. Triton's blocks are a power of two long."""
    return {"WIDTH": width, "SLOTS": slots, "COLUMNS": triton.next_power_of_2(width), "KEYS": _KEYS_AT_ONCE}


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        query, query_slots = inputs[0], inputs[3]
        mixed, shares = query_slots.new_empty(query.shape), torch.zeros_like(query_slots)
        log_totals = query_slots.new_empty(query.shape[:2])
        _launch(forward_kernel, *inputs, log_totals, mixed, shares)
        context.save_for_backward(*inputs, log_totals, mixed, shares)
        return mixed, shares

    @staticmethod
    def backward(context: Any, d_mixed: Tensor, d_shares: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, log_totals, mixed, shares = context.saved_tensors
        means = (d_mixed * mixed).sum(dim=2) + (d_shares * shares).sum(dim=2)
        given = (x.contiguous() for x in (means, d_mixed, d_shares))
        found = [torch.zeros_like(x, dtype=torch.float32) for x in inputs[:5]]
        _launch(backward_kernel, *inputs, log_totals, *given, *found)
        return *found, None, None, None


def _launch(kernel: Any, *tensors: Tensor) -> None:
    (heads, count, width), slots = tensors[0].shape, tensors[3].shape[2]
    with torch.cuda.device_of(tensors[0]):  # Triton launches on the current device
        kernel[count, heads](*tensors, **constants(width, slots), num_warps=WARPS)


@triton.jit
def forward_kernel(
    query, key, value, query_slots, key_slots, starts, keys, slots, log_totals, mixed, shares,
    WIDTH: tl.constexpr, SLOTS: tl.constexpr, COLUMNS: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    """A first walk finds the softmax's denominator, and a second one spends the weights."""
    head, i, start, end = _program(starts)
    column = tl.arange(0, COLUMNS)[None, :]
    own = _row(query, i, column, True, WIDTH)

    highest, total = tl.full((1, 1), -float("inf"), tl.float32), tl.zeros((1, 1), tl.float32)
    for first in range(start, end, KEYS):
        real, j, slot, is_axis = _block(keys, slots, head, first, end, KEYS)
        other = _row(key, j, column, real, WIDTH)
        logits = _logits(own, other, query_slots + i * SLOTS, key_slots + j * SLOTS, real, slot, is_axis)
        higher = tl.maximum(highest, tl.max(logits, 0, keep_dims=True))
        total = total * tl.exp(highest - higher) + tl.sum(tl.exp(logits - higher), 0, keep_dims=True)
        highest = higher
    log_total = highest + tl.log(total)

    summed = tl.zeros((1, COLUMNS), tl.float32)
    for first in range(start, end, KEYS):
        real, j, slot, is_axis = _block(keys, slots, head, first, end, KEYS)
        other = _row(key, j, column, real, WIDTH)
        logits = _logits(own, other, query_slots + i * SLOTS, key_slots + j * SLOTS, real, slot, is_axis)
        weights = tl.exp(logits - log_total)
        summed += tl.sum(weights * _row(value, j, column, real, WIDTH), 0, keep_dims=True)
        tl.atomic_add(shares + i * SLOTS + slot, weights, is_axis, sem="relaxed")
    tl.store(mixed + i * WIDTH + column, summed, column < WIDTH)
    tl.store(log_totals + i, tl.sum(log_total))


@triton.jit
def backward_kernel(
    query, key, value, query_slots, key_slots, starts, keys, slots, log_totals, means, d_mixed, d_shares,
    d_query, d_key, d_value, d_query_slots, d_key_slots,
    WIDTH: tl.constexpr, SLOTS: tl.constexpr, COLUMNS: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    """`means` is each point's weighted mean of the gradients of its weights."""
    head, i, start, end = _program(starts)
    column = tl.arange(0, COLUMNS)[None, :]
    own, d_own = _row(query, i, column, True, WIDTH), _row(d_mixed, i, column, True, WIDTH)
    log_total, mean = tl.load(log_totals + i), tl.load(means + i)

    summed = tl.zeros((1, COLUMNS), tl.float32)
    for first in range(start, end, KEYS):
        real, j, slot, is_axis = _block(keys, slots, head, first, end, KEYS)
        other = _row(key, j, column, real, WIDTH)
        logits = _logits(own, other, query_slots + i * SLOTS, key_slots + j * SLOTS, real, slot, is_axis)
        weights = tl.exp(logits - log_total)
        d_weights = tl.sum(d_own * _row(value, j, column, real, WIDTH), 1, keep_dims=True)
        d_logits = weights * (d_weights + _slot_sum(d_shares + i * SLOTS, slot, is_axis) - mean)
        summed += tl.sum(d_logits * other, 0, keep_dims=True)
        inside = real & (column < WIDTH)
        tl.atomic_add(d_key + j * WIDTH + column, d_logits * own, inside, sem="relaxed")
        tl.atomic_add(d_value + j * WIDTH + column, weights * d_own, inside, sem="relaxed")
        tl.atomic_add(d_query_slots + i * SLOTS + slot, d_logits, is_axis, sem="relaxed")
        tl.atomic_add(d_key_slots + j * SLOTS + slot, d_logits, is_axis, sem="relaxed")
    tl.store(d_query + i * WIDTH + column, summed, column < WIDTH)


@triton.jit
def _program(starts):
    """The first row of this head among all (heads * n), this point's row, and the bounds of its pairs."""
    point, head = tl.program_id(0), tl.program_id(1).to(tl.int64) * tl.num_programs(0)
    return head, head + point, tl.load(starts + point), tl.load(starts + point + 1)


@triton.jit
def _block(keys, slots, head, first, end, KEYS: tl.constexpr):
    """Of the next pairs: (KEYS, 1) which exist and their keys' rows; (KEYS, 4) slots and which exist."""
    pair, axis = first + tl.arange(0, KEYS)[:, None].to(tl.int64), tl.arange(0, 4)[None, :]
    real = pair < end
    is_axis = real & (axis < 3)
    slot = tl.load(slots + 3 * pair + axis, is_axis, 0).to(tl.int32)
    return real, head + tl.load(keys + pair, real, 0), slot, is_axis


@triton.jit
def _row(table, row, column, real, WIDTH: tl.constexpr):
    return tl.load(table + row * WIDTH + column, (column < WIDTH) & real, 0).to(tl.float32)


@triton.jit
def _slot_sum(row, slot, is_axis):
    return tl.sum(tl.load(row + slot, is_axis, 0), 1, keep_dims=True)


@triton.jit
def _logits(own, other, query_slots, key_slots, real, slot, is_axis):
    position = _slot_sum(query_slots, slot, is_axis) + _slot_sum(key_slots, slot, is_axis)
    return tl.where(real, tl.sum(own * other, 1, keep_dims=True) + position, -float("inf"))
