import numpy as np

import coseg
from coseg.encoders import cloud, views
from coseg.encoders.views import tiles


def hillside(count=60_000):
    """A 40 m slope that rises by a tenth, with a flat 3 m roof that stands 2 m above its middle."""
    xy = np.random.default_rng(0).uniform(0, [40, 6], (count, 2))
    roof = (np.abs(xy - [20, 3]) < 1.5).all(axis=1)
    return coseg.Scene.from_arrays(np.column_stack([xy, np.where(roof, 4, xy[:, 0] / 10)])), roof


def test_heights_follow_sloping_ground():
    scene, roof = hillside()
    thinned = cloud.make_cloud(scene)
    heights = thinned.heights[thinned.voxel_of_row].numpy()
    assert thinned.unit == 1
    assert np.percentile(np.abs(heights[~roof]), 85) < 0.2
    assert np.abs(heights[roof] - 2).max() < 0.5


def test_too_many_voxels_make_coarser_ones_at_the_same_scale(monkeypatch):
    monkeypatch.setattr(cloud, "MAX_VOXELS", 30_000)
    thinned = cloud.make_cloud(hillside()[0])
    assert 15_000 < len(thinned.points) <= 30_000
    assert thinned.unit == 1


def test_a_sparse_survey_tile_is_shrunk_but_a_sparse_room_is_not():
    flat = np.random.default_rng(0).random((5000, 3)) * [1, 1, 0]
    assert [cloud.make_cloud(coseg.Scene.from_arrays(flat * width)).unit for width in (0.1, 10, 50)] == [
        0.1,
        1,
        10,
    ]


def test_tiles_share_out_every_point_once_and_overlap():
    thinned = cloud.make_cloud(hillside()[0])
    parts = tiles.make_tiles(thinned, 12)
    assert len(parts) > 1
    assert sorted(np.concatenate([tile.rows[tile.within] for tile in parts])) == list(
        range(len(thinned.points))
    )
    assert all((~tile.within).sum() > 1000 for tile in parts)


def test_a_tile_border_leaves_no_seam(monkeypatch, segmenter, meeting_room, dining_room):
    monkeypatch.setattr(tiles, "_TILE_AREA", 0.7 * cloud.make_cloud(dining_room.scene).area)
    monkeypatch.setattr(segmenter.model, "quality", views.Quality(12, 280))
    thinned, encoded = cloud.make_cloud(dining_room.scene), segmenter.encode(dining_room.scene)
    first, _ = tiles.make_tiles(thinned, 12)
    inside = np.isin(thinned.voxel_of_row, first.rows[first.within])

    def change_of_look_across_the_border(encoded):
        graph, side = encoded.superpoints, encoded.count(inside) > encoded.row_counts / 2
        return graph.seams[side[graph.neighbours] != side[:, None], 1].mean()

    tiled, whole = map(change_of_look_across_the_border, (encoded, dining_room.encoded))
    assert tiled < 1.1 * whole
    support = segmenter.learn([(meeting_room.encoded, meeting_room.dabs(chair=1))])
    assert dining_room.iou(segmenter.segment(encoded, support).labels == 1, "chair") > 0.5
