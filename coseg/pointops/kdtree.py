"""Exact nearest neighbours on the CPU: a k-d tree whose nodes know the tight box of their points.

Tight boxes keep the search short among coincident points and from far away.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

_LEAF, _SMALLEST_LEAF = 20, 4
_QUERIES_AT_ONCE = 8192


def nearest(points: np.ndarray, queries: np.ndarray, k: int, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """(q, k) distances, in the points' type, and rows."""
    if not 0 < k <= len(points):  # numba checks no index
        raise ValueError("A search needs at least one point, and one neighbour to find.")
    table, most_nodes = _table(points, 0), 2 * len(points) // _SMALLEST_LEAF + 1
    boxes, links = np.empty((most_nodes, 6)), np.empty((most_nodes, 5), np.int64)
    depth = _build(table, len(points), boxes, links)
    distances, rows = np.empty((len(queries), k), points.dtype), np.empty((len(queries), k), np.int64)
    own = np.array_equal(points, queries)  # then they ask in the tree's order, which keeps it in the cache

    def answer(start: int) -> None:
        part = slice(start, start + _QUERIES_AT_ONCE)
        asked = table[part] if own else _table(queries[part], start)
        best, waiting, near = np.empty(k), np.empty((depth + 2, 2)), np.empty((len(points) + 1, 2))
        _search(table, boxes, links, asked, best, waiting, near, distances, rows)

    starts = range(0, len(queries), _QUERIES_AT_ONCE)
    with ThreadPoolExecutor(threads) as pool:
        list((pool.map if len(starts) > 1 else map)(answer, starts))
    return distances, rows


def _table(points: np.ndarray, start: int) -> np.ndarray:
    """(n, 4) float64: x, y, z and the row, so that a point moves as one piece."""
    if points.shape[1] > 3 or not float(np.abs(points).max(initial=0)) < 1e150:  # squares must be finite too
        raise ValueError("A search needs finite points in at most 3 dimensions.")
    table = np.zeros((len(points), 4))
    for axis in range(points.shape[1]):
        table[:, axis] = points[:, axis]
    table[:, 3] = np.arange(start, start + len(points))
    return table


@numba.njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def _build(table: np.ndarray, count: int, boxes: np.ndarray, links: np.ndarray) -> int:
    """Sorts the table into leaves, by halving each box's longest side, and returns the tree's depth.

    A box is its low and its high corner. A node's links are its first row, its end, the first of its two
    children (0 in a leaf), its depth, and the axis that parts the children.
    """
    links[0, 0], links[0, 1], links[0, 3] = 0, count, 0
    node, nodes = 0, 1
    while node < nodes:
        start, end = np.uint64(links[node, 0]), np.uint64(links[node, 1])  # unsigned: no check for wrapping
        x0 = y0 = z0 = np.inf
        x1 = y1 = z1 = -np.inf
        for i in range(start, end):
            x, y, z = table[i, 0], table[i, 1], table[i, 2]
            x0, y0, z0, x1, y1, z1 = min(x0, x), min(y0, y), min(z0, z), max(x1, x), max(y1, y), max(z1, z)
        for column, bound in enumerate((x0, y0, z0, x1, y1, z1)):
            boxes[node, column] = bound
        links[node, 2] = 0
        if end - start > _LEAF:
            longest = max(x1 - x0, y1 - y0, z1 - z0)
            axis = 0 if x1 - x0 == longest else 1 if y1 - y0 == longest else 2
            middle, cut = boxes[node, axis] + longest / 2, start
            for i in range(start, end):  # always swapping is faster than deciding whether to
                below = table[i, axis] < middle
                for column in range(4):
                    table[i, column], table[cut, column] = table[cut, column], table[i, column]
                cut += np.uint64(below)
            first, last = links[node, 0], links[node, 1]
            split = np.int64(cut) if start < cut < end else (first + last) // 2
            split = min(max(split, first + _SMALLEST_LEAF), last - _SMALLEST_LEAF)
            links[node, 2], links[node, 4] = nodes, axis
            links[nodes, 0], links[nodes, 1], links[nodes + 1, 0], links[nodes + 1, 1] = (
                first,
                split,
                split,
                last,
            )
            links[nodes, 3] = links[nodes + 1, 3] = links[node, 3] + 1
            nodes += 2
        node += 1
    return links[nodes - 1, 3]


@numba.njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def _search(
    table: np.ndarray,
    boxes: np.ndarray,
    links: np.ndarray,
    asked: np.ndarray,
    best: np.ndarray,
    waiting: np.ndarray,
    near: np.ndarray,
    distances: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Answers in `distances` and `rows`. Three arrays are scratch, and hold squared distances:

    `best` has the k smallest so far, `waiting` has each beside a node, and `near` each beside a point's row.
    """
    one = np.uint64(1)
    for query in range(len(asked)):
        x, y, z = asked[query, 0], asked[query, 1], asked[query, 2]
        for rank in range(len(best)):
            best[rank] = np.inf
        waiting[0, 0], waiting[0, 1], pending, worst, count = 0, 0, one, np.inf, np.uint64(0)
        while pending:
            pending -= one
            if waiting[pending, 0] >= worst:
                continue
            node = np.uint64(waiting[pending, 1])
            # This rounds as the distance to a point does, so it is never the larger.
            dx = min(max(x, boxes[node, 0]), boxes[node, 3]) - x
            dy = min(max(y, boxes[node, 1]), boxes[node, 4]) - y
            dz = min(max(z, boxes[node, 2]), boxes[node, 5]) - z
            if dx**2 + dy**2 + dz**2 >= worst:
                continue
            while links[node, 2]:
                low, axis = np.uint64(links[node, 2]), np.uint64(links[node, 4])
                past = asked[query, axis] - boxes[low, axis + np.uint64(3)]
                before = boxes[low + one, axis] - asked[query, axis]
                if past < before:
                    node, waiting[pending, 0], waiting[pending, 1] = low, max(before, 0) ** 2, low + one
                else:
                    node, waiting[pending, 0], waiting[pending, 1] = low + one, max(past, 0) ** 2, low
                pending += one
            earlier = count
            for i in range(np.uint64(links[node, 0]), np.uint64(links[node, 1])):
                squared = (table[i, 0] - x) ** 2 + (table[i, 1] - y) ** 2 + (table[i, 2] - z) ** 2
                near[count, 0], near[count, 1] = squared, table[i, 3]
                count += np.uint64(squared < worst)
            worst = _merge(best, near, earlier, count)
        _write(best, near, count, distances, rows, np.uint64(asked[query, 3]))


@numba.njit(inline="always")
def _merge(best: np.ndarray, near: np.ndarray, start: Any, end: Any) -> float:
    """Sorts these distances of `near` into `best`, and returns its last.

    Two at a time, and with no comparison to branch on: wrong guesses would cost more than the work.
    """
    near[end, 0] = np.inf
    for i in range(start, end, np.uint64(2)):
        first, second = near[i, 0], near[i + np.uint64(1), 0]
        smaller, larger = min(first, second), max(first, second)
        one_back, two_back = 0.0, np.inf
        for rank in range(len(best)):
            held = best[rank]
            best[rank] = min(held, min(max(one_back, smaller), max(two_back, larger)))
            one_back, two_back = held, one_back
    return best[len(best) - 1]


@numba.njit(inline="always")
def _write(
    best: np.ndarray, near: np.ndarray, count: Any, distances: np.ndarray, rows: np.ndarray, query: Any
) -> None:
    """Gives each of the best distances its point's row. Of points that tie, those met first count."""
    k, kept = len(best), np.uint64(0)
    for i in range(count):
        squared = near[i, 0]
        near[kept, 0], near[kept, 1] = squared, near[i, 1]
        kept += np.uint64(squared <= best[k - 1])
    for rank in range(k):
        distances[query, rank], rows[query, rank] = np.sqrt(best[rank]), -1
    for i in range(kept):
        rank = 0
        for other in range(k):
            rank += best[other] < near[i, 0]
        while rank < k and rows[query, np.uint64(rank)] >= 0:
            rank += 1
        if rank < k:
            rows[query, np.uint64(rank)] = near[i, 1]
