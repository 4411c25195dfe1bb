import numpy as np
import pytest

import coseg
from fspcs_assets import DEMO_SCENES

SURVEY_OFFSET = np.array([500_000, 4_500_000, 120])


def y_up(points):
    return points[:, [0, 2, 1]] * (1, 1, -1)


def guess(folder, points, **options):
    np.save(folder / "scan.npy", points)
    return coseg.read_scene(folder / "scan.npy", **options)


def frame(folder, points, **options):
    found = guess(folder, points, **options).frame
    return found.units, found.up


def assert_recognised(folder, points):
    assert frame(folder, points) == ("m", "z")
    assert frame(folder, points * 1000) == ("mm", "z")
    assert frame(folder, points * 100) == ("cm", "z")
    assert frame(folder, y_up(points)) == ("m", "y")
    assert frame(folder, y_up(points) * 1000) == ("mm", "y")


def box(size, faces):
    """Points on the (axis, side) faces of a box."""
    rng, parts = np.random.default_rng(0), []
    for axis, side in faces:
        parts.append(rng.random((int(100 * np.prod(size) / size[axis]), 3)) * size)
        parts[-1][:, axis] = rng.normal(side * size[axis], 0.005, len(parts[-1]))
    return np.vstack(parts)


@pytest.fixture(scope="module", params=DEMO_SCENES, ids=lambda path: path.stem)
def room(request):
    return coseg.read_scene(request.param).coordinates()[::5]


def test_a_room_is_recognised_in_any_frame(tmp_path, room):
    assert_recognised(tmp_path, room)


def test_a_ceiling_stray_points_and_gaps_do_not_mislead(tmp_path, room):
    ceiling = np.c_[room[::3, :2], np.full(len(room[::3]), room[:, 2].max())]
    strays = np.random.default_rng(0).normal(0, 1e4, (40, 3))
    assert_recognised(tmp_path, np.vstack([room, ceiling, strays, [[np.nan, 0, 0], [1e300, 0, 0]]]))


def test_parts_of_a_room_stay_as_they_are(tmp_path, room):
    rng = np.random.default_rng(0)
    for centre in rng.choice(room, 12):
        inside = (np.abs(room - centre)[:, :2] < rng.uniform(0.3, 3, 2)).all(axis=1)
        assert frame(tmp_path, room[inside]) == ("m", "z")


@pytest.mark.parametrize("size", [(20, 1.5, 2.6), (12, 2.4, 3.6), (3, 25, 2.8)])
@pytest.mark.parametrize("more", [[], [(2, 1)], [(1, 1)], [(2, 1), (1, 1), (0, 0), (0, 1)]])
def test_a_corridor_stays_upright(tmp_path, size, more):
    assert frame(tmp_path, box(size, [(2, 0), (1, 0), *more])) == ("m", "z")


def test_a_city_at_survey_coordinates_is_no_room_in_centimetres(tmp_path):
    blocks = 100 * box((5, 5, 2.5), [(2, 0), (0, 0), (0, 1), (1, 0)])
    assert frame(tmp_path, blocks + SURVEY_OFFSET) == ("m", "z")


def test_real_scans_stay_as_they_are_and_real_rooms_are_recognised(tmp_path, shared_scans):
    for path in sorted(shared_scans.glob("rooms/*.ply")):
        assert_recognised(tmp_path, coseg.read_scene(path).coordinates())
    for path in sorted(shared_scans.glob("aerial/*.ply")):
        points = coseg.read_scene(path).coordinates()
        assert frame(tmp_path, points) == frame(tmp_path, points - points.min(axis=0)) == ("m", "z")


def test_the_working_copy_is_the_same_in_any_frame(tmp_path, room):
    room = room.round(3)  # on a grid, as in a survey, where many points lie on a voxel's very border
    expected = guess(tmp_path, room).points
    for points in (room * 1000, y_up(room), room + SURVEY_OFFSET, y_up(room * 100)):
        np.testing.assert_array_equal(guess(tmp_path, points).points, expected)


def test_an_override_changes_the_working_copy_but_not_the_scene_s_identity(tmp_path, room):
    scene = guess(tmp_path, room)
    other = guess(tmp_path, room, units="ft", up="-y")
    assert str(other.frame) == "ft (as given), -y up (as given)"
    assert other.content_hash == scene.content_hash
    assert scene.working_hash != other.working_hash == scene.with_frame(units="ft", up="-y").working_hash
    np.testing.assert_allclose(other.points[:, 2], -0.3048 * scene.points[:, 1], atol=1e-5)
    assert other.take(np.arange(10)).frame == other.frame
    with pytest.raises(coseg.CosegError, match="'yards' are not known"):
        scene.with_frame(units="yards")


@pytest.mark.parametrize("up", coseg.UP_AXES)
def test_every_up_axis_is_a_rotation_that_points_it_up(up):
    points = coseg.Scene.from_arrays(np.vstack([np.eye(3), np.zeros((4, 3))])).with_frame(up=up).points[:3]
    assert np.linalg.det(points) == pytest.approx(1)
    assert points["xyz".index(up[-1]), 2] == (-1 if up.startswith("-") else 1)


def test_a_part_keeps_the_frame_that_is_guessed_from_the_whole(tmp_path, room):
    assert guess(tmp_path, y_up(room) * 1000).take(np.arange(10)).frame.key == "mm None y"


@pytest.mark.parametrize("count", [40_000, 40_001])
def test_the_working_copy_is_whole_micrometres_from_the_median(count):
    points = np.random.default_rng(0).normal(0, 30, (count, 3)).astype("f4")
    points[30_000, 1] = np.inf
    exact = np.where(np.isfinite(points).all(axis=1, keepdims=True), points.astype(float), np.nan)
    expected = (exact - np.nanmedian(exact, axis=0)).round(6).astype("f4")
    np.testing.assert_array_equal(coseg.Scene.from_arrays(points).points, expected)


def test_hashes_keep_the_values_that_projects_have_stored():
    steps = np.arange(120_000).reshape(-1, 3)
    points = np.where(steps == 100_000, -np.nan, steps / 7).astype("f4")
    scene = coseg.Scene.from_arrays(points, steps.astype("u1")).with_frame(units="cm", up="y")
    assert scene.content_hash == "7844ed03a99016b6238afeeff199b66d"
    assert scene.working_hash == "9111401e0a2502cf7396525dbac15624"


def test_arrays_are_never_guessed_at(room):
    assert coseg.Scene.from_arrays(y_up(room) * 1000).frame == coseg.Frame("m", "z")


def test_the_cache_does_not_serve_an_encoding_of_another_frame(tmp_path, meeting_room):
    cache, encoded = coseg.EncodingCache(tmp_path), meeting_room.encoded
    cache.put(encoded)
    assert cache.has(encoded.scene.with_frame(units="m"), encoded.encoder)
    assert not cache.has(encoded.scene.with_frame(up="y"), encoded.encoder)
