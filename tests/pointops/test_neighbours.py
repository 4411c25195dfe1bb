from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import simulated_gpu
import torch
from scipy.spatial import KDTree

from coseg import pointops
from coseg.pointops import portable

SHAPES = {
    "cube": lambda points: points,
    "flat": lambda points: points[:, :2],
    "coincident": lambda points: 0 * points,
    "lattice": lambda points: np.floor(3 * points),
    "line": lambda points: points[:, :1] * [1, 2, 3],
    "strays": lambda points: np.where(points > 0.99, 1e12 * points, points),
    "every scale": lambda points: 2 ** (80 * points - 40),
    "survey": lambda points: points + 6e6,
}


def cube(count, seed=0):
    return np.random.default_rng(seed).random((count, 3))


def check(found, points, queries, k):
    distances, rows = (torch.as_tensor(part).cpu().numpy() for part in found)
    expected = KDTree(points).query(queries, np.arange(1, k + 1).clip(max=len(points)))[0]
    assert distances.dtype == points.dtype and rows.dtype == np.int64
    tolerance = 8 * np.finfo(points.dtype).eps
    np.testing.assert_allclose(distances, expected, rtol=tolerance)
    np.testing.assert_allclose(
        np.linalg.norm(points[rows] - queries[:, None], axis=2), expected, rtol=tolerance
    )
    assert (np.diff(np.sort(rows[:, : len(points)])) > 0).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_neighbours_are_exact_in_any_cloud(device, shape, monkeypatch):
    monkeypatch.setattr(portable, "_PAIRS_AT_ONCE", 100_000)  # so that this cloud counts as large
    for dtype, k in (("f4", 12), ("f8", 1), ("f8", 70)):
        points = SHAPES[shape](cube(1501)).astype(dtype)
        queries = np.vstack([points[:150], 3 * cube(50, seed=1)[:, : points.shape[1]]]).astype(dtype)
        found = pointops.knn(*(torch.tensor(x, device=device) for x in (points, queries)), k)
        check(found, points, queries, k)


@pytest.mark.parametrize(("count", "asked", "k"), [(1, 5, 3), (33, 0, 2), (33, 40, 33), (300, 400, 310)])
def test_the_last_neighbour_repeats_when_points_run_out(device, count, asked, k, monkeypatch):
    monkeypatch.setattr(portable, "_PAIRS_AT_ONCE", 100_000)
    points, queries = cube(count), cube(asked, seed=1)
    check(pointops.knn(*(torch.tensor(x, device=device) for x in (points, queries)), k), points, queries, k)


def test_large_searches_may_run_side_by_side():
    points = cube(20_000).astype("f4")
    asked = [points, points[::-1]]
    with ThreadPoolExecutor() as pool:
        for queries, found in zip(asked, pool.map(lambda q: pointops.knn(points, q, 3), asked), strict=True):
            check(found, points, queries, 3)


@pytest.mark.parametrize("gpu", ["simulated"], indirect=True)
def test_a_large_search_keeps_to_its_memory_and_to_the_device(gpu, monkeypatch):
    monkeypatch.setattr(portable, "_PAIRS_AT_ONCE", 2**18)
    points = cube(6000).astype("f4")
    simulated_gpu.meter.limit = 6 * 4 * 2**18
    found = pointops.knn(*[torch.tensor(points, device=gpu)] * 2, 12)
    assert simulated_gpu.meter.downloaded == 0
    check(found, points, points, 12)


@pytest.mark.parametrize(
    ("points", "k"),
    [(cube(0), 1), (cube(2), 0), (cube(2) * np.nan, 1), (cube(2) * np.inf, 1), (np.eye(4), 1)],
)
def test_a_search_without_an_answer_is_refused(points, k):
    with pytest.raises(ValueError, match="A search needs"):
        pointops.knn(points, cube(2), k)


@pytest.mark.parametrize(("size", "count", "dtype"), [(1, 3, "f4"), (60, 20, "f4"), (30, 70, "f8")])
def test_each_sampled_point_is_the_farthest_from_those_before(device, size, count, dtype):
    points = cube(size).astype(dtype)
    chosen = pointops.farthest_points(torch.tensor(points, device=device), count).tolist()
    assert chosen[0] == 0
    assert len(set(chosen)) == len(chosen) == min(count, size)
    for step in range(1, len(chosen)):
        gaps = np.linalg.norm(points[:, None] - points[chosen[:step]], axis=2).min(axis=1)
        assert gaps[chosen[step]] >= gaps.max() - 1e-6
