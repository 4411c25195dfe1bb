import numpy as np
import pytest

from coseg import sampling


@pytest.fixture
def floor():
    points = np.random.default_rng(0).random((100_000, 3)) * [1, 1, 0]
    return points, points[:, 0] < 0.2


def leak(points, foreground, rows):
    return sampling.measure_leak(
        points[rows], foreground[rows], source_points=points, source_foreground=foreground
    )


def test_the_uniform_sampler_gives_nothing_away(floor):
    rows = sampling.uniform_sample(100_000, 20_480, np.random.default_rng(1))
    measured = leak(*floor, rows)
    assert len(np.unique(rows)) == 20_480
    assert measured.share == pytest.approx(0.2, abs=0.01)
    assert measured.density_ratio == pytest.approx(1, abs=0.05)
    assert measured.density_iou == pytest.approx(0.2 / 1.8, abs=0.04)


def test_the_biased_sampler_leaks_as_the_algebra_says(floor):
    measured = leak(*floor, sampling.biased_sample(floor[1], 2048, np.random.default_rng(1)))
    assert measured.share == pytest.approx(2 * 0.2 - 0.2**2, abs=0.02)
    assert measured.density_ratio == pytest.approx(1.8 / 0.8, abs=0.2)
    assert measured.density_iou > 0.7


def test_only_the_biased_sampler_pads_a_small_cloud():
    foreground, rng = np.arange(100) < 30, np.random.default_rng(0)
    assert sorted(sampling.uniform_sample(100, 2048, rng)) == list(range(100))
    rows = sampling.biased_sample(foreground, 2048, rng)
    assert len(rows) == 2048
    assert sorted(rows[:30]) == list(range(30))


def test_a_block_is_a_full_height_column():
    points = np.array([[2, 3, -9], [2.5, 3.5, 9], [2.6, 3, 0], [np.nan] * 3])
    assert sampling.block_rows(points, (2, 3)).tolist() == [0, 1]
