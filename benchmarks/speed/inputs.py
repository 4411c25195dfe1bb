"""The scenes that are timed: generated, from seeds that no training, test or demo uses."""

import numpy as np
from plyfile import PlyData, PlyElement

import coseg

ROOMS = {"Room, 50,000": "small", "Room, 250,000": "large"}
BUILDINGS = {"4 rooms, 1 million": "floor", "40 rooms, 10 million": "building"}
MANY = 100
_FIRST_SEED = 900_000


def make(folder):
    if (folder / "cache").exists():
        return
    from fspcs_training.generator import KINDS, generate_room

    def room(number, points):
        made = generate_room(_FIRST_SEED + number, room_type="office" if number < 3 else None, points=points)
        floor = np.median(made.points[made.kind == KINDS.index("floor"), 2])
        return made.points - np.float32([0, 0, floor]), made.colors, made.kind == KINDS.index("chair")

    (folder / "many").mkdir(parents=True, exist_ok=True)
    small = [room(number, 50_000) for number in (0, 2, 3, 4, 5)]
    large = [room(number, 250_000) for number in (1, 6)]
    for name, parts in [
        ("small", small[0]),
        ("large", large[0]),
        ("other", small[1]),
        ("floor", _side_by_side(large, 4)),
        ("building", _side_by_side(large, 40)),
    ]:
        _save(folder / f"{name}.ply", *parts[:2])
        np.save(folder / f"{name}.npy", parts[2])
    for index in range(MANY):  # cut at different places, so that no two are the same
        points, colors, _ = small[index % len(small)]
        rows = points[:, 0] <= np.quantile(points[:, 0], 1 - index / 1000)
        _save(folder / "many" / f"{index:03}.ply", points[rows], colors[rows])
    scene = coseg.read_scene(folder / "other.ply")
    for name, count in (("support", 5), ("changed", 6)):
        labels = dabs(scene, small[1][2], count)
        coseg.write_scene(
            folder / f"{name}.ply", scene, labels=labels, confidence=labels > 0, sources=labels > 0
        )
    _fill_cache(folder)


def load(folder, name):
    """A scene, and its (N,) bool rows of chairs."""
    return coseg.read_scene(folder / f"{name}.ply"), np.load(folder / f"{name}.npy")


def dabs(scene, chairs, count):
    """(N,) labels with this many dabs of 12 cm on chairs."""
    centres = scene.points[chairs][np.random.default_rng(0).integers(chairs.sum(), size=count)]
    near = np.linalg.norm(scene.points[:, None] - centres, axis=2).min(axis=1) < 0.12
    return np.where(chairs & near, 1, -1)


def _side_by_side(rooms, count):
    side, chosen = int(np.ceil(count**0.5)), [rooms[index % len(rooms)] for index in range(count)]
    moved = [
        (p + np.float32([11 * (i % side), 11 * (i // side), 0]), *rest) for i, (p, *rest) in enumerate(chosen)
    ]
    return [np.concatenate(column) for column in zip(*moved, strict=True)]


def _save(path, points, colors):
    PlyData([PlyElement.describe(coseg.Scene.from_arrays(points, colors).fields, "vertex")]).write(path)


def _fill_cache(folder):
    """From a few small views, to save minutes. Such encodings take as long to use as full ones."""
    from coseg.encoders.views import Quality

    model = coseg.Segmenter(cache=coseg.EncodingCache(folder / "filling"))
    model.encode(coseg.read_scene(folder / "other.ply"))
    model.model.quality = Quality(6, 112)
    for path in (folder / "many").iterdir():
        model.encode(coseg.read_scene(path))
    (folder / "filling").rename(folder / "cache")
