"""Generated rooms, encoded once and kept on disk for episodic training."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, fields
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from rich.progress import track

from coseg import Scene
from coseg.encoders import EncodedScene, views
from coseg.encoders.cloud import Cloud
from coseg.encoders.views.image_model import DEFAULT_IMAGE_MODEL, ImageModel
from coseg.io.atomic import atomic_write
from fspcs_training.generator import generate_room

FIRST_SEED = 1000  # lower seeds are for demos and tests
_ROWS = 25_000  # labelled points kept per room, enough to paint and score on


@dataclass(frozen=True, eq=False)
class Room:
    """An encoded room with the generator's (N,) `kind`, `instance` and `part` for each row."""

    encoded: EncodedScene
    kind: np.ndarray
    instance: np.ndarray
    part: np.ndarray


def prepare_rooms(folder: Path, count: int, workers: int) -> list[Path]:
    """Generate and encode those of `count` rooms that the folder does not have yet."""
    paths = {
        seed: folder / f"room-{seed}-v{views.VERSION}.npz" for seed in range(FIRST_SEED, FIRST_SEED + count)
    }
    missing = [seed for seed, path in paths.items() if not path.exists()]
    single_threaded = partial(torch.set_num_threads, 1)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), single_threaded) as pool:
        done = pool.map(_prepare, missing, [paths[seed] for seed in missing])
        for _ in track(done, "Encoding rooms", len(missing)):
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
    cloud = Cloud(**{field.name: arrays.get(field.name) for field in fields(Cloud)})  # type: ignore[arg-type]
    lifted = views.Lifted(cloud, arrays["superpoint"], arrays["edges"], arrays["features"].astype(np.float32))
    scene = Scene.from_arrays(cloud.points[cloud.voxel_of_row])
    return Room(
        lifted.encode(scene, projection, "training"), arrays["kind"], arrays["instance"], arrays["part"]
    )


@cache
def _image_model() -> ImageModel:
    return ImageModel(DEFAULT_IMAGE_MODEL, torch.device("cuda" if torch.cuda.is_available() else "cpu"))


def _prepare(seed: int, path: Path) -> None:
    rng = np.random.default_rng(seed)
    room = generate_room(seed, points=int(rng.integers(8_000, 30_000)) if rng.random() < 0.08 else None)
    scene = Scene.from_arrays(room.points, room.colors if rng.random() > 0.1 else None)
    lifted = views.lift(scene, _image_model(), lambda fraction, stage: None)

    rows = rng.permutation(len(scene))[:_ROWS]
    arrays = {f.name: value for f in fields(Cloud) if (value := getattr(lifted.cloud, f.name)) is not None}
    arrays |= {
        "voxel_of_row": lifted.cloud.voxel_of_row[rows],
        "features": lifted.features.astype(np.float16),
    }
    arrays |= {"superpoint": lifted.superpoint, "edges": lifted.edges}
    arrays |= {"kind": room.kind[rows], "instance": room.instance[rows], "part": room.part[rows]}
    with atomic_write(path) as file:
        np.savez(file, **arrays)
