import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from coseg import pointops
from coseg.encoders.superpoints import ward_merge
from coseg.encoders.views.render import render, visible_points

clouds = st.builds(
    lambda seed, count: np.random.default_rng(seed).normal(size=(count, 3)).astype("f4"),
    st.integers(0, 99),
    st.integers(1, 60),
)


@given(clouds, st.integers(1, 70))
def test_each_sampled_point_is_the_farthest_from_those_before(points, count):
    chosen = pointops.farthest_points(points, count)
    assert chosen[0] == 0
    assert len(set(chosen)) == min(count, len(points))
    for step in range(1, len(chosen)):
        gaps = np.linalg.norm(points[:, None] - points[chosen[:step]], axis=2).min(axis=1)
        assert gaps[chosen[step]] >= gaps.max() - 1e-5


@given(clouds)
def test_points_share_a_voxel_only_if_they_share_its_cell(points):
    voxel, cell = pointops.voxelize(points, 0.5), np.floor(points / 0.5)
    np.testing.assert_array_equal(voxel[:, None] == voxel, (cell[:, None] == cell).all(axis=2))
    np.testing.assert_allclose(
        pointops.group_mean(points, voxel)[0], points[voxel == 0].mean(axis=0), atol=1e-6
    )


def test_superpoints_end_at_breaks_and_never_bridge_gaps():
    values = np.repeat([0.0, 1.0, 1.0], 30)[:, None]
    starts = np.delete(np.arange(89), 59)
    group, edges = ward_merge(values, np.ones(90), np.stack([starts, starts + 1]), 3)
    assert group.tolist() == [0] * 30 + [1] * 30 + [2] * 30
    assert edges.tolist() == [[0], [1]]


def test_a_near_surface_hides_a_far_one():
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 41)] * 2), axis=2).reshape(-1, 2)
    points = np.vstack([np.c_[grid, np.full(len(grid), depth)] for depth in (3, 2, -2)]).astype("f4")
    colors = np.repeat(np.eye(3, dtype="f4"), len(grid), axis=0)
    normals, pose = np.tile(np.float32([0, 0, 1]), (len(points), 1)), np.eye(4, 3, dtype="f4")
    image, depth = render(points, normals, np.full(len(points), 0.05, "f4"), colors, pose, 64)
    np.testing.assert_allclose(image[32, 32], [0, 1, 0, 1], atol=0.01)
    assert image[0, 0, 3] == 0
    assert (points[visible_points(points, pose, depth, 0.05)[0], 2] == 2).sum() == len(grid)
    assert set(points[visible_points(points, pose, depth, 0.05)[0], 2]) == {2}
