import numpy as np
import pytest
import torch

from coseg import pointops


def run(function, device, *arguments):
    """Arrays in, an array out, and the work on the device."""
    result = function(
        *(torch.tensor(x, device=device) if isinstance(x, np.ndarray) else x for x in arguments)
    )
    assert result.device == device
    return result.cpu().numpy()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_voxels_are_numbered_in_the_order_of_their_cells(device, dtype):
    points = np.random.default_rng(0).normal(size=(3000, 3)).astype(dtype)
    points[:4] = [[1e30, 0, 0], [1e20, 0, 0], [0, -1e30, 0], [0.25, -0.25, 0]]
    cells = np.floor(points * 4).clip(-(2**20), 2**20 - 1)
    voxel = run(pointops.voxelize, device, points, 0.25)
    _, first, expected = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(voxel, expected)
    np.testing.assert_array_equal(run(pointops.first_members, device, voxel), first)


@pytest.mark.parametrize("count", [0, 1, 2, 5000])
@pytest.mark.parametrize(("dtype", "step"), [("i4", 1), ("i8", 2**50)])
def test_renumbering_keeps_the_order_of_any_keys(device, count, dtype, step):
    keys = (np.random.default_rng(0).integers(-4000, 4000, count) * step).astype(dtype)
    expected = np.unique(keys, return_inverse=True)[1]
    np.testing.assert_array_equal(run(pointops.renumber, device, keys), expected, strict=True)


@pytest.mark.parametrize("count", [0, 1, 900])
def test_each_edge_comes_once_and_no_loop(device, count):
    first, second = np.random.default_rng(0).integers(0, 30, (2, count), dtype="i4") * 70_000_000
    expected = sorted({(min(a, b), max(a, b)) for a, b in zip(first, second, strict=True) if a != b})
    edges = run(pointops.unique_edges, device, first, second)
    np.testing.assert_array_equal(edges, np.reshape(expected, (-1, 2)).T)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("shape", "dtype"), [((), "f8"), ((3,), "f4"), ((2, 20), "f2"), ((3,), "u1")])
def test_group_means_match_averages(device, weighted, shape, dtype):
    rng = np.random.default_rng(0)
    values, group = rng.uniform(0, 255, (200, *shape)).astype(dtype), rng.choice([0, 1, 3], 200)
    weights = rng.integers(0, 9, 200) if weighted else np.ones(200)
    means = run(pointops.group_mean, device, values, group, weights if weighted else None)
    assert means.shape == (4, *shape) and means.dtype == np.promote_types(dtype, "f4")
    assert not means[2].any()
    for own in (0, 1, 3):
        expected = np.average(values[group == own].astype(float), axis=0, weights=weights[group == own])
        np.testing.assert_allclose(means[own], expected, rtol=1e-6)


def test_gradients_pass_through_group_means(device):
    values = torch.ones(3, device=device, requires_grad=True)
    means = pointops.group_mean(values, torch.tensor([0, 1, 1], device=device))
    assert torch.autograd.grad(means.sum(), values)[0].tolist() == [1, 0.5, 0.5]


@pytest.mark.parametrize(("group", "weights"), [([0, -1], [1, 1]), ([0], [1, 1]), ([0, 1], [1])])
def test_groups_that_do_not_fit_the_values_are_refused(group, weights):
    with pytest.raises(ValueError, match="one group"):
        pointops.group_mean(np.ones(2), np.array(group), np.array(weights))


def test_rows_get_unit_length_unless_they_have_none(device):
    rows = run(pointops.unit_rows, device, np.array([[3.0, 4], [0, 0]]))
    np.testing.assert_allclose(rows, [[0.6, 0.8], [0, 0]])
