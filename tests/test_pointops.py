import numpy as np

from coseg.encoders.superpoints import ward_merge
from coseg.encoders.views.render import render, visible_points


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
