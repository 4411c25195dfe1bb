"""Window attention on the CPU, in numba."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from coseg.pointops.attention.pairs import MARGIN, Groups, Pairs


def pairs(near: Groups, far: Groups, ticks: Tensor, reach: int, bins: int) -> Pairs:
    arrays = (tuple(part.numpy() for part in groups) for groups in (near, far))
    return Pairs(*map(torch.from_numpy, _pairs(*arrays, ticks.contiguous().numpy(), reach, bins)))


@numba.njit(cache=True, nogil=True)
def _pairs(near: tuple, far: tuple, ticks: np.ndarray, reach: int, bins: int) -> tuple:
    most = np.diff(near[2])[near[0]].sum() + np.diff(far[2])[far[0]].sum()
    starts = np.zeros(len(ticks) + 1, np.int64)
    keys, slots, count = np.empty(most, np.int32), np.empty((most, 3), np.uint8), 0
    small, per_tick = near[0], bins / (2 * reach)
    for i in range(len(ticks)):
        for is_near, (cell, members, bounds) in ((True, near), (False, far)):
            for j in members[bounds[cell[i]] : bounds[cell[i] + 1]]:
                if is_near or small[i] != small[j]:
                    keys[count] = j
                    for axis in range(3):
                        # Faster than dividing whole numbers, and with the small addend just as exact.
                        place = (ticks[i, axis] - ticks[j, axis] + reach - MARGIN + 1e-3) * per_tick
                        slots[count, axis] = axis * bins + min(max(int(place), 0), bins - 1)
                    count += 1
        starts[i + 1] = count
    return starts, keys[:count], slots[:count]


def attend(
    query: Tensor, key: Tensor, value: Tensor, query_slots: Tensor, key_slots: Tensor, pairs: Pairs
) -> tuple[Tensor, Tensor]:
    """As `portable.attend`."""
    return _Attention.apply(query.float(), key.float(), value.float(), query_slots, key_slots, *pairs)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        mixed, shares, weights = map(torch.from_numpy, _forward(*_arrays(inputs)))
        context.save_for_backward(*inputs[:3], *inputs[5:], weights)
        return mixed, shares

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        found = _backward(*_arrays([*context.saved_tensors, *gradients]))
        return *map(torch.from_numpy, found), None, None, None


def _arrays(tensors: Sequence[Tensor]) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _forward(
    query: np.ndarray,
    key: np.ndarray,
    value: np.ndarray,
    query_slots: np.ndarray,
    key_slots: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
) -> tuple:
    heads, count, width = query.shape
    mixed, shares = np.zeros_like(query), np.zeros_like(query_slots)
    weights = np.empty((heads, len(keys)), np.float32)
    for h in range(heads):
        for i in range(count):
            own = range(np.uint64(starts[i]), np.uint64(starts[i + 1]))  # unsigned: no check for wrapping
            highest, total = np.float32(-3e38), np.float32(0)
            for p in own:
                j, logit = np.uint32(keys[p]), np.float32(0)
                for d in range(width):
                    logit += query[h, i, d] * key[h, j, d]
                for axis in range(3):
                    logit += query_slots[h, i, slots[p, axis]] + key_slots[h, j, slots[p, axis]]
                weights[h, p], highest = logit, max(highest, logit)
            for p in own:
                weights[h, p] = np.exp(max(weights[h, p] - highest, np.float32(-40)))  # no slow denormals
                total += weights[h, p]
            for p in own:
                j, weight = np.uint32(keys[p]), weights[h, p] / total
                weights[h, p] = weight
                for d in range(width):
                    mixed[h, i, d] += weight * value[h, j, d]
                for axis in range(3):
                    shares[h, i, slots[p, axis]] += weight
    return mixed, shares, weights


@numba.njit(cache=True, nogil=True, fastmath=True)
def _backward(
    query: np.ndarray,
    key: np.ndarray,
    value: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    d_mixed: np.ndarray,
    d_shares: np.ndarray,
) -> tuple:
    heads, count, width = query.shape
    d_query, d_key, d_value = np.zeros_like(query), np.zeros_like(key), np.zeros_like(value)
    d_query_slots, d_key_slots = np.zeros_like(d_shares), np.zeros_like(d_shares)
    d_weights = np.empty(len(keys), np.float32)
    for h in range(heads):
        for i in range(count):
            own, mean = range(np.uint64(starts[i]), np.uint64(starts[i + 1])), np.float32(0)
            for p in own:
                j, weight, d_weight = np.uint32(keys[p]), weights[h, p], np.float32(0)
                for d in range(width):
                    d_weight += d_mixed[h, i, d] * value[h, j, d]
                    d_value[h, j, d] += weight * d_mixed[h, i, d]
                for axis in range(3):
                    d_weight += d_shares[h, i, slots[p, axis]]
                d_weights[p] = d_weight
                mean += weight * d_weight
            for p in own:
                j, d_logit = np.uint32(keys[p]), weights[h, p] * (d_weights[p] - mean)
                for d in range(width):
                    d_query[h, i, d] += d_logit * key[h, j, d]
                    d_key[h, j, d] += d_logit * query[h, i, d]
                for axis in range(3):
                    d_query_slots[h, i, slots[p, axis]] += d_logit
                    d_key_slots[h, j, slots[p, axis]] += d_logit
    return d_query, d_key, d_value, d_query_slots, d_key_slots
