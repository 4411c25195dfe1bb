import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coseg.pointops import batched, portable
from coseg.pointops.batched import Clouds

quick = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
seeds, sizes = st.integers(0, 99), st.lists(st.sampled_from([1, 2, 7, 40, 1100]), min_size=1, max_size=3)


@pytest.fixture(params=["compiled", "portable", "cuda"])
def device(request, monkeypatch):
    """Each implementation; CUDA's runs on CPU tensors as well."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    if request.param == "portable":
        monkeypatch.setattr(batched, "kernels", lambda tensor: portable)
        monkeypatch.setattr(portable, "_PAIRS_AT_ONCE", 5000)
    return "cuda" if request.param == "cuda" else "cpu"


def clouds(seed, sizes, device):
    points = torch.rand(sum(sizes), 3, generator=torch.Generator().manual_seed(seed))
    return Clouds(points.to(device), sizes)


def owners(batch):
    return torch.repeat_interleave(torch.tensor(batch.sizes, device=batch.points.device))


def distances(queries, source):
    """All pairs; infinite between clouds."""
    gaps = (queries.points[:, None] - source.points).norm(dim=2)
    return gaps.masked_fill(owners(queries)[:, None] != owners(source), torch.inf)


@quick
@given(seeds, sizes, st.integers(1, 12))
def test_farthest_points_match_a_plain_search(device, seed, sizes, count):
    batch, expected = clouds(seed, sizes, device), []
    counts = [count + extra for extra in range(len(sizes))]
    for (start, points), wanted in zip(batch, counts, strict=True):
        chosen = [0]
        while len(chosen) < min(wanted, len(points)):
            chosen.append(int((points[:, None] - points[chosen]).norm(dim=2).amin(dim=1).argmax()))
        expected += [start + row for row in chosen]
    assert batched.farthest(batch, counts).tolist() == expected


def test_coincident_points_are_not_chosen_twice(device):
    assert batched.farthest(Clouds(torch.zeros(5, 3, device=device), [3, 2]), [3, 3]).tolist() == [*range(5)]


@quick
@given(seeds, sizes, st.integers(1, 9))
def test_nearest_points_match_a_sort(device, seed, sizes, k):
    source, queries = clouds(seed, sizes, device), clouds(seed + 1, [9] * len(sizes), device)
    found, rows = batched.nearest(source, queries, k)
    gaps = distances(queries, source)
    ranks = torch.arange(k, device=device).minimum(gaps.isfinite().sum(dim=1, keepdim=True) - 1)
    torch.testing.assert_close(found, gaps.sort().values.gather(1, ranks))
    torch.testing.assert_close(found, gaps.gather(1, rows))


@quick
@given(seeds, sizes, st.sampled_from([0.01, 0.1, 0.5]), st.integers(1, 9))
def test_a_ball_holds_the_first_points_within_its_radius(device, seed, sizes, radius, k):
    source, queries = clouds(seed, sizes, device), clouds(seed + 1, [20] * len(sizes), device)
    rows, found = batched.ball(source, queries, radius, k)
    for own, real, gaps in zip(rows, found, distances(queries, source), strict=True):
        assert own[real].tolist() == (gaps <= radius).nonzero()[:k, 0].tolist()
        assert (own[~real] == own[0]).all() and gaps[own].isfinite().all()


def test_interpolation_and_its_gradient_match_dense_weights(device):
    source, targets = clouds(0, [30, 5], device), clouds(1, [10, 20], device)
    gaps = distances(targets, source)
    weights = (gaps <= gaps.sort().values[:, 2:3]) / (gaps + 1e-8)
    values = torch.randn(35, 4, device=device, requires_grad=True)
    found, expected = batched.interpolate(source, values, targets), weights / weights.sum(1, True) @ values
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x.square().sum(), values) for x in (found, expected)))


@quick
@given(seeds, sizes)
def test_voxel_sampling_keeps_the_first_point_of_each_voxel(device, seed, sizes):
    batch, first = clouds(seed, sizes, device), {}
    for start, points in batch:
        for row, cube in enumerate(((points - points.amin(dim=0)) / 0.25).floor().tolist()):
            first.setdefault((start, *cube), start + row)
    assert batched.voxel_sample(batch, 0.25).tolist() == list(first.values())
