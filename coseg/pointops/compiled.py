"""The geometric kernels for the CPU, in numba. `portable` has the same ones in plain torch."""

from collections.abc import Sequence

import numba
import numpy as np
import torch
from torch import Tensor

from coseg.pointops import kdtree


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
    distances, index = kdtree.nearest(points.numpy(), queries.numpy(), k, torch.get_num_threads())
    return torch.from_numpy(distances), torch.from_numpy(index)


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


def voxel_keys(points: Tensor, size: float) -> Tensor:
    rows, keys = points.contiguous().numpy(), np.empty(len(points), np.int64)
    _voxel_keys(rows.reshape(3 * len(rows)), rows.dtype.type(1 / size), keys)
    return torch.from_numpy(keys)


@numba.njit(cache=True, nogil=True)
def _voxel_keys(coordinates: np.ndarray, scale: float, keys: np.ndarray) -> None:
    low, high = np.float32(-(2**20)), np.float32(2**20 - 1)
    for i in range(len(keys)):
        key = np.int64(0)
        for axis in range(3):
            cell = np.floor(min(max(coordinates[3 * i + axis] * scale, low), high))
            key = key << 21 | (np.int32(cell) + 2**20)
        keys[i] = key


def renumber(keys: Tensor) -> Tensor:
    """A hash table finds the distinct keys, so only those are sorted."""
    numbers, distinct = np.empty(len(keys), np.int64), np.empty(len(keys) + 1, np.int64)
    bits = (2 * len(keys) + 1).bit_length()
    count = _number_as_met(keys.contiguous().numpy(), np.zeros(2**bits, np.uint32), bits, numbers, distinct)
    ranks = np.empty(count + 1, np.int64)
    ranks[1:][distinct[1 : count + 1].argsort()] = np.arange(count)
    return torch.from_numpy(ranks.take(numbers, out=numbers, mode="clip"))


@numba.njit(cache=True, nogil=True)
def _number_as_met(
    keys: np.ndarray, table: np.ndarray, bits: int, numbers: np.ndarray, distinct: np.ndarray
) -> int:
    """Numbers start from 1, since 0 marks a free place in the table."""
    count = 0
    for i in range(len(keys)):
        key = keys[i]
        place = ((key ^ key >> 29) * 0x61C8864680B583EB >> 64 - bits) & len(table) - 1
        while table[place] and distinct[table[place]] != key:
            place = place + 1 & len(table) - 1
        if not table[place]:
            count += 1
            table[place], distinct[count] = count, key
        numbers[i] = table[place]
    return count


def unique_edges(first: Tensor, second: Tensor) -> Tensor:
    keys = np.empty(len(first), np.int64)
    keys = keys[: _edge_keys(first.contiguous().numpy(), second.contiguous().numpy(), keys)]
    keys.sort()
    keys = keys[: _drop_repeats(keys)]
    edges = np.empty((2, len(keys)), np.int64)
    np.right_shift(keys, 32, out=edges[0])
    np.bitwise_and(keys, 0xFFFFFFFF, out=edges[1])
    return torch.from_numpy(edges)


@numba.njit(cache=True, nogil=True)
def _edge_keys(first: np.ndarray, second: np.ndarray, keys: np.ndarray) -> int:
    count = 0
    for i in range(len(first)):
        keys[count] = min(first[i], second[i]) << 32 | max(first[i], second[i])
        count += first[i] != second[i]
    return count


@numba.njit(cache=True, nogil=True)
def _drop_repeats(keys: np.ndarray) -> int:
    count, last = 0, -1
    for key in keys:
        keys[count] = key
        count += key != last
        last = key
    return count


def group_mean(values: Tensor, group: Tensor, weights: Tensor | None) -> Tensor:
    rows, groups = values.contiguous().numpy(), group.contiguous().numpy()
    shares = np.empty(0) if weights is None else weights.contiguous().numpy()
    if groups.min() < 0 or len(groups) != len(rows) or len(shares) not in (0, len(rows)):
        raise ValueError("Each row needs one group, from 0 up, and one weight.")  # numba checks no index
    count = groups.max() + 1
    means = np.empty((count, rows.shape[1]), rows.dtype)
    _group_mean(rows, groups, shares, np.zeros(means.shape), np.zeros(count), means)
    return torch.from_numpy(means)


@numba.njit(cache=True, nogil=True)
def _group_mean(
    values: np.ndarray,
    group: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    means: np.ndarray,
) -> None:
    for i in range(len(values)):
        own, weight = np.uint64(group[i]), weights[i] if len(weights) else 1.0
        totals[own] += weight
        for column in range(values.shape[1]):
            sums[own, column] += weight * values[i, column]
    for i in range(len(sums)):
        for column in range(values.shape[1]):
            means[i, column] = sums[i, column] / max(totals[i], 1e-300)
