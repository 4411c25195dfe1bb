"""The CPU's kernels behind `batched`, on numba and SciPy. `portable` has the same ones in plain torch."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from coseg.pointops.pairs import MARGIN, Groups, Pairs


def farthest(clouds: Sequence[Tensor], counts: Sequence[int]) -> list[Tensor]:
    return [
        torch.from_numpy(_farthest(points.contiguous().numpy(), count))
        for points, count in zip(clouds, counts, strict=True)
    ]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _farthest(points: np.ndarray, count: int) -> np.ndarray:
    chosen = np.zeros(min(count, len(points)), np.int64)
    x, y, z = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    gap = np.full(len(points), 1e30, np.float32)
    bits = gap.view(np.int32)  # which order as the distances do
    for step in range(1, len(chosen)):
        last = chosen[step - 1]
        px, py, pz = x[last], y[last], z[last]
        for i in range(len(gap)):
            gap[i] = min(gap[i], (x[i] - px) ** 2 + (y[i] - py) ** 2 + (z[i] - pz) ** 2)
        gap[last] = -1  # never twice, even among coincident points
        best = np.int64(0)
        for i in range(len(gap)):  # an argmax that vectorises: each distance carries its index
            best = max(best, np.int64(bits[i]) << 32 | (len(gap) - i))
        chosen[step] = len(gap) - (best & 0xFFFFFFFF)
    return chosen


def nearest(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    ranks, workers = np.minimum(np.arange(1, k + 1), len(points)), -1 if len(queries) > 10_000 else 1
    distances, index = KDTree(points.numpy(), balanced_tree=False).query(
        queries.numpy(), ranks, workers=workers
    )
    return torch.from_numpy(distances).to(points.dtype), torch.from_numpy(index)


def ball(points: Tensor, queries: Tensor, radius: float, k: int) -> Tensor:
    return torch.from_numpy(_ball(points.contiguous().numpy(), queries.contiguous().numpy(), radius, k))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _ball(points: np.ndarray, queries: np.ndarray, radius: float, k: int) -> np.ndarray:
    """A search in order beats a tree here: it is vectorised, and stops once the ball is full."""
    index = np.full((len(queries), k), -1, np.int64)
    x, y, z = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    limit, inside = np.float32(radius * radius), np.zeros(1024, np.uint8)
    words = inside.view(np.uint64)  # eight answers at a glance, since most are no
    for query in range(len(queries)):
        qx, qy, qz = queries[query]
        found = 0
        for start in range(0, len(points), 1024):
            xs, ys, zs = x[start : start + 1024], y[start : start + 1024], z[start : start + 1024]
            for i in range(len(xs)):
                inside[i] = (xs[i] - qx) ** 2 + (ys[i] - qy) ** 2 + (zs[i] - qz) ** 2 <= limit
            for word in range((len(xs) + 7) // 8):
                if words[word]:
                    for i in range(8 * word, min(8 * word + 8, len(xs))):
                        if inside[i] and found < k:
                            index[query, found] = start + i
                            found += 1
            if found == k:
                break
    return index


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
    return _Attention.apply(query, key, value, query_slots, key_slots, *pairs)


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
