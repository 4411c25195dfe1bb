"""Generated scenes, encoded once and kept on disk for episodic training."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from coseg import Scene
from coseg.devices import choose_device
from coseg.encoders import EncodedScene, views
from coseg.encoders.cloud import Cloud, make_cloud
from coseg.encoders.views.image_model import DEFAULT_IMAGE_MODEL, ImageModel
from coseg.io.atomic import atomic_write
from fspcs_training.default.room import ROWS, Room
from fspcs_training.default.wear import worn
from fspcs_training.generator import GeneratedScene, generate_outdoors, generate_room
from fspcs_training.progress import counted

FIRST_SEED = 1000  # lower seeds are for demos and tests
_QUALITY = views.Quality(12, 280)  # fewer views are quicker, and noisier features do training no harm


def prepare_rooms(folder: Path, count: int, workers: int) -> list[Path]:
    """Generate and encode those of `count` rooms that the folder does not have yet."""
    paths = {
        seed: folder / f"room-{seed}-v{views.VERSION}.npz" for seed in range(FIRST_SEED, FIRST_SEED + count)
    }
    missing = [seed for seed, path in paths.items() if not path.exists()]
    single_threaded = partial(torch.set_num_threads, 1)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), single_threaded) as pool:
        done = pool.map(_prepare, missing, [paths[seed] for seed in missing])
        for _ in counted(done, "Encoding rooms", len(missing)):
            pass
    return list(paths.values())


def fit_projection(paths: list[Path], width: int) -> views.Projection:
    """The mean image feature of these rooms, and their `width` directions of most variance."""
    features = np.concatenate([np.load(path)["features"][::4] for path in paths]).astype(np.float32)
    mean = features.mean(axis=0)
    matrix = np.linalg.eigh(np.cov(features, rowvar=False))[1][:, : -width - 1 : -1]
    return views.Projection(mean, np.ascontiguousarray(matrix, np.float32))


def load_room(path: Path, projection: views.Projection) -> Room:
    with np.load(path) as stored:
        arrays = dict(stored)
    tensors = {name: torch.from_numpy(values) for name, values in arrays.items()}
    parts: dict[str, Any] = {field.name: tensors.get(field.name) for field in fields(Cloud)}
    cloud = replace(Cloud(**parts), unit=float(arrays["unit"]))
    lifted = views.Lifted(cloud, tensors["superpoint"], tensors["edges"], tensors["features"].float())
    scene = Scene.from_arrays(arrays["points"][arrays["voxel_of_row"]])
    encoded = EncodedScene(scene, lifted.superpoints(projection), lifted.superpoint_of_row, "training")
    return Room(encoded, arrays["kind"], arrays["instance"], arrays["part"], cloud.unit)


@cache
def _image_model() -> ImageModel:
    return ImageModel(DEFAULT_IMAGE_MODEL, choose_device(None))


def _generate(seed: int) -> GeneratedScene:
    """Of eight scenes, two are outdoors, one is a tidy room and five are worn ones."""
    rng = np.random.default_rng(seed)
    if seed % 4 == 3:
        return _cropped(generate_outdoors(seed), rng)
    room = generate_room(seed, points=int(rng.integers(8_000, 30_000)) if rng.random() < 0.08 else None)
    room = worn(room, seed) if seed % 8 else room
    return room if rng.random() > 0.1 else replace(room, colors=None)


def _cropped(scene: GeneratedScene, rng: np.random.Generator) -> GeneratedScene:
    """A square with about a room's number of superpoints, at the scale that the encoder will choose."""
    half = 27 if scene.room_type.startswith("airborne") else 5.5
    centre = scene.points[rng.integers(len(scene.points)), :2]
    if half > 10:
        centre = np.median(scene.points[:, :2], axis=0)
    rows = (np.abs(scene.points[:, :2] - centre) < half).all(axis=1)
    return replace(scene, **{k: v[rows] for k, v in vars(scene).items() if isinstance(v, np.ndarray)})


@torch.inference_mode()
def _prepare(seed: int, path: Path) -> None:
    room, rng = _generate(seed), np.random.default_rng([seed, 1])
    scene = Scene.from_arrays(room.points, room.colors, room.intensity if rng.random() < 0.8 else None)
    viewing = views.Viewing(make_cloud(scene), _image_model(), _QUALITY)
    viewing.look(0, 1, lambda fraction, stage: None)
    lifted = viewing.lifted()

    rows = rng.permutation(len(scene))[:ROWS]
    arrays = {f.name: value for f in fields(Cloud) if (value := getattr(lifted.cloud, f.name)) is not None}
    arrays |= {
        "voxel_of_row": lifted.cloud.voxel_of_row[rows],
        "features": lifted.features.half(),
    }
    arrays |= {"superpoint": lifted.superpoint, "edges": lifted.edges}
    arrays |= {"kind": room.kind[rows], "instance": room.instance[rows], "part": room.part[rows]}
    with atomic_write(path) as file:
        np.savez(file, **arrays)
