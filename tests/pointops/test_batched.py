import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coseg.pointops import batched, portable
from coseg.pointops.batched import Clouds
from coseg.pointops.kpconv import KPConv

quick = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
seeds, sizes = st.integers(0, 99), st.lists(st.sampled_from([1, 2, 7, 40, 1100]), min_size=1, max_size=3)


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
def test_farthest_points_match_a_plain_search(device, monkeypatch, seed, sizes, count):
    monkeypatch.setattr(portable, "_PAIRS_AT_ONCE", 10_000)  # so that some clouds count as large
    batch, expected = clouds(seed, sizes, device), []
    counts = [count + extra for extra in range(len(sizes))]
    for (start, points), wanted in zip(batch, counts, strict=True):
        chosen, points = [0], points.cpu()
        while len(chosen) < min(wanted, len(points)):
            chosen.append(int((points[:, None] - points[chosen]).norm(dim=2).amin(dim=1).argmax()))
        expected += [start + row for row in chosen]
    assert batched.farthest(batch, counts).tolist() == expected


@pytest.mark.parametrize("at_once", [1, 100])
def test_coincident_points_are_not_chosen_twice(device, monkeypatch, at_once):
    monkeypatch.setattr(portable, "_PAIRS_AT_ONCE", at_once)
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
def test_a_ball_holds_the_first_points_within_its_radius(device, monkeypatch, seed, sizes, radius, k):
    monkeypatch.setattr(portable, "_PAIRS_AT_ONCE", 10_000)
    source, queries = clouds(seed, sizes, device), clouds(seed + 1, [20] * len(sizes), device)
    rows, found = batched.ball(source, queries, radius, k)
    for own, real, gaps in zip(rows.cpu(), found.cpu(), distances(queries, source).cpu(), strict=True):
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


def test_kernel_point_convolution_matches_its_formula(device):
    torch.manual_seed(0)
    batch, convolution = clouds(0, [60, 30], device), KPConv(4, 5, 0.15, neighbours=60).to(device)
    features = torch.randn(90, 4, device=device, requires_grad=True)
    offsets = batch.points - batch.points[:, None]
    weights = (1 - (offsets[:, :, None] - 0.15 * convolution.kernel).norm(dim=3) / 0.15).clamp(min=0)
    weights = weights * (distances(batch, batch) <= 2.5 * 0.15)[..., None]
    found, expected = (
        convolution(batch, features),
        torch.einsum("ijk,jc,kcd->id", weights, features, convolution.weight),
    )
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)
    gradients = (
        torch.autograd.grad(x.sin().sum(), [features, convolution.weight]) for x in (found, expected)
    )
    torch.testing.assert_close(*gradients, atol=1e-2, rtol=1e-3)
    assert torch.pdist(convolution.kernel).min() > 1.2  # spread out, not scattered
