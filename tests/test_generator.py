"""The procedural rooms: repeatable, varied, consistently labelled, and flawed as real scans are."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from fspcs_training.generator import FAMILIES, KINDS, PARTS, ROOM_TYPES, generate_room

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


def test_labels_agree_with_each_other(rooms):
    part_counts = np.array([len(PARTS[kind]) for kind in KINDS])
    for scene in rooms.values():
        pairs = np.unique(np.stack([scene.instance, scene.kind], axis=1), axis=0)
        np.testing.assert_array_equal(pairs[:, 0], np.arange(len(pairs)))
        assert (scene.part < part_counts[scene.kind]).all()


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
