"""The procedural scenes: repeatable, varied, consistently labelled, and flawed as real scans are."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from fspcs_training.generator import FAMILIES, KINDS, PARTS, ROOM_TYPES, generate_outdoors, generate_room
from fspcs_training.generator.layouts import furnished_room
from fspcs_training.generator.outdoors.country import country
from fspcs_training.generator.outdoors.palette import Palette
from fspcs_training.generator.outdoors.street import street
from fspcs_training.generator.style import Style

pytest.importorskip("open3d", reason="the virtual scanner needs Open3D", exc_type=ImportError)

TYPICAL_KIND = {
    "office": "desk",
    "meeting_room": "chair",
    "classroom": "chair",
    "lounge": "sofa",
    "bedroom": "bed",
    "kitchen": "counter",
    "bathroom": "toilet",
    "dining_room": "table",
    "store_room": "box",
    "studio": "sofa",
}


@pytest.fixture(scope="module")
def rooms():
    return {name: generate_room(seed, room_type=name, points=20_000) for seed, name in enumerate(ROOM_TYPES)}


def kinds_in(scene):
    return {KINDS[kind] for kind in np.unique(scene.kind)}


def test_a_seed_fixes_the_scene():
    first, again, other = (generate_room(seed, points=5_000) for seed in (3, 3, 4))
    for name in ("points", "colors", "kind", "instance", "part"):
        np.testing.assert_array_equal(getattr(first, name), getattr(again, name))
    assert not np.array_equal(first.points, other.points)


def test_seeds_still_give_the_scenes_that_the_shipped_weights_were_trained_on():
    """By what stands where: a draw added anywhere moves that, and rounding does not."""

    scenes = [furnished_room(Style(seed), name).placed for seed, name in enumerate(ROOM_TYPES)]
    scenes += [country(Palette(0, leaf_size=0.4), 40)[0].settled(), street(Palette(0, 0.13), 25)[0].settled()]
    poses = [[at for model, pose in placed for _, at in model.walk(pose)] for placed in scenes]
    assert [len(each) for each in poses] == [61, 90, 54, 57, 68, 76, 26, 86, 47, 111, 54, 66]
    sums = [426, 707, 420, 331, 418, 556, 97, 691, 262, 942, 1665, 1808]
    assert [np.abs(each).sum() for each in poses] == pytest.approx(sums, abs=0.6)


def test_every_kind_is_in_one_family():
    assert sorted(kind for kinds in FAMILIES.values() for kind in kinds) == sorted(set(KINDS))


def test_arrays_have_the_promised_form(rooms):
    for name, scene in rooms.items():
        count = len(scene.points)
        assert scene.room_type == name
        assert count == pytest.approx(20_000, rel=0.1)
        assert scene.points.dtype == np.float32 and np.isfinite(scene.points).all()
        assert scene.colors.dtype == np.uint8 and scene.colors.shape == (count, 3)
        assert scene.kind.shape == scene.instance.shape == scene.part.shape == (count,)


def assert_labels_agree(scene):
    instances = np.unique(scene.instance * len(KINDS) + scene.kind) // len(KINDS)
    np.testing.assert_array_equal(instances, np.arange(len(instances)))
    part_counts = np.array([len(PARTS[kind]) for kind in KINDS])
    assert (scene.part < part_counts[scene.kind]).all()


def test_labels_agree_with_each_other(rooms):
    for scene in rooms.values():
        assert_labels_agree(scene)


def test_labels_agree_with_the_geometry(rooms):
    scene = rooms["meeting_room"]
    height = scene.points[:, 2]
    assert np.abs(height[scene.kind == KINDS.index("floor")]).max() < 0.15
    chair = scene.kind == KINDS.index("chair")
    legs, seat, back = (
        np.median(height[chair & (scene.part == PARTS["chair"].index(part))])
        for part in ("legs", "seat", "back")
    )
    assert legs < seat < back
    assert 0.35 < seat < 0.6


def test_rooms_hold_what_their_type_suggests(rooms):
    for name, scene in rooms.items():
        assert {"wall", "floor", TYPICAL_KIND[name]} <= kinds_in(scene), name


def test_rooms_differ(rooms):
    assert len(set().union(*map(kinds_in, rooms.values()))) >= 35
    floors = [scene.colors[scene.kind == KINDS.index("floor")].mean(axis=0) for scene in rooms.values()]
    assert np.std(floors, axis=0).min() > 12


def test_hidden_surfaces_are_missing(rooms):
    scene = rooms["kitchen"]
    floor = KDTree(scene.points[scene.kind == KINDS.index("floor"), :2])
    gaps, _ = floor.query(scene.points[scene.kind == KINDS.index("counter"), :2])
    assert np.mean(gaps > 0.12) > 0.25
    assert np.mean([np.mean(room.kind == KINDS.index("ceiling")) for room in rooms.values()]) < 0.03


def test_density_is_roughly_even(rooms):
    for scene in rooms.values():
        spacing = KDTree(scene.points).query(scene.points[::10], 8)[0][:, -1]
        sparse, dense = np.percentile(spacing, (90, 10))
        assert sparse < 2.5 * dense


@pytest.mark.parametrize("options", [{"room_type": "hangar"}, {"points": 0}, {"points": 10**6}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=r"room type|points"):
        generate_room(0, **options)


@pytest.fixture(scope="module")
def tiles():
    return [generate_outdoors(seed, survey="airborne") for seed in range(8)]


@pytest.fixture(scope="module")
def streets():
    return [generate_outdoors(seed, survey="street") for seed in range(4)]


def rows_of(scene, *kinds):
    return np.isin(scene.kind, [KINDS.index(kind) for kind in kinds])


def heights(scene, rows):
    """Metres above the nearest terrain point in plan, and the distance to it."""
    terrain = scene.points[rows_of(scene, *FAMILIES["terrain"])]
    points = scene.points[rows][::5]
    gaps, nearest = KDTree(terrain[:, :2]).query(points[:, :2])
    return points[:, 2] - terrain[nearest, 2], gaps


def test_indoor_kinds_keep_the_indices_that_weights_know_them_by():
    assert [KINDS.index(kind) for kind in ("wall", "chair", "clutter", "ground")] == [0, 6, 51, 52]


def test_rooms_have_no_intensity(rooms):
    assert rooms["office"].intensity is None


def test_a_seed_fixes_the_outdoor_scene(tiles, streets):
    for first, survey in (tiles[3], "airborne"), (streets[3], "street"):
        again = generate_outdoors(3, survey=survey)
        for name in ("points", "colors", "intensity", "kind", "instance", "part"):
            np.testing.assert_array_equal(getattr(first, name), getattr(again, name))


def test_outdoor_arrays_have_the_promised_form(tiles, streets):
    for scene in tiles + streets:
        count = len(scene.points)
        assert 5_000 < count <= 150_000
        assert scene.points.dtype == np.float32 and np.isfinite(scene.points).all()
        assert (
            scene.kind.shape == scene.instance.shape == scene.part.shape == scene.intensity.shape == (count,)
        )
        assert 0 <= scene.intensity.min() < scene.intensity.max() <= 1
        assert scene.colors is None or (scene.colors.dtype == np.uint8 and scene.colors.shape == (count, 3))
        assert scene.kind.min() >= KINDS.index("ground")
        assert_labels_agree(scene)
    assert {scene.colors is None for scene in tiles} == {True, False}


def test_tiles_have_an_airborne_survey_s_size_and_density(tiles):
    for scene in tiles:
        width, depth, _ = np.ptp(scene.points, axis=0)
        assert 39 < width < 82
        assert 4 < len(scene.points) / (width * depth) <= 40


def test_outdoor_labels_agree_with_the_geometry(tiles):
    def typical(kind):
        return np.median(np.concatenate([heights(scene, rows_of(scene, kind))[0] for scene in tiles]))

    assert 0 < typical("grass") < 0.5 < typical("car") < 2 < typical("shed") < typical("building")
    assert 0.5 < typical("shrub") < 2.5 < typical("broadleaf")


def test_pulses_reach_the_ground_under_trees_but_not_under_roofs(tiles):
    def hidden(kind):
        return np.mean(np.concatenate([heights(scene, rows_of(scene, kind))[1] for scene in tiles]) > 1)

    assert hidden("broadleaf") < 0.2
    assert hidden("building") > 0.4


def test_roads_echo_less_than_the_land_beside_them(tiles):
    ratios = [
        np.median(scene.intensity[rows_of(scene, "road")])
        / np.median(scene.intensity[rows_of(scene, "ground")])
        for scene in tiles
        if {"road", "ground"} <= kinds_in(scene)
    ]
    assert np.median(ratios) < 0.9


def test_streets_are_seen_from_the_road(streets):
    for scene in streets:
        assert {"road", "kerb", "pavement"} <= kinds_in(scene)
        spacing = KDTree(scene.points).query(scene.points[::20], 8)[0][:, -1]
        road = rows_of(scene, "road")
        reach = KDTree(scene.points[road][::20]).query(scene.points[::20])[0]
        assert np.median(spacing[reach > 7]) > np.median(spacing[road[::20]])
    parts = np.concatenate([scene.part[rows_of(scene, "building")] for scene in streets])
    assert PARTS["building"][np.bincount(parts).argmax()] == "facade"


def test_outdoor_scenes_differ(tiles, streets):
    assert len(set().union(*map(kinds_in, tiles + streets))) >= 22
    assert len({scene.room_type for scene in tiles}) >= 3


def test_an_unknown_survey_is_refused():
    with pytest.raises(ValueError, match="airborne, street"):
        generate_outdoors(0, survey="sonar")
