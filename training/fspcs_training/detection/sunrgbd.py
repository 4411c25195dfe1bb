"""FS-SUNRGBD: ten classes of SUN RGB-D (Song et al. 2015), in single depth images with oriented boxes."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from coseg import FileError
from fspcs_training.detection.dataset import Benchmark, write_dataset
from fspcs_training.detection.scenes import BoxScene
from fspcs_training.progress import counted

BENCHMARK = Benchmark(
    ("bed", "table", "sofa", "chair", "toilet", "desk", "dresser", "nightstand", "bookshelf", "bathtub"),
    (("table", "bed", "nightstand", "toilet"),),
    oriented=True,
)
_BOXES, _SPLIT = "SUNRGBDMeta3DBB_v2.mat", "SUNRGBDtoolbox/traintestSUNRGBD/allsplit.mat"
_POINTS = 50_000  # kept of each image
_DEEPEST = 8  # metres


def prepare(root: Path, out: Path) -> str:
    """`root` holds SUNRGBD/, SUNRGBDtoolbox/ and the boxes. The release's test images are for validation."""
    held_out = {_sequence(str(path)) for path in np.atleast_1d(_variable(root / _SPLIT, "alltest"))}
    records = _listed(_variable(root / _BOXES, "SUNRGBDMeta"))

    def scenes() -> Iterator[tuple[str, bool, BoxScene]]:
        for number, record in enumerate(counted(records, "Reading depth images"), 1):
            try:
                sequence = _sequence(record["sequenceName"])
                scene = _scene(root / "SUNRGBD" / sequence / "depth" / record["depthname"], record)
            except (LookupError, TypeError, ValueError) as error:
                raise FileError(f"{root / _BOXES}: entry {number} is damaged. Download it again.") from error
            yield f"{number:06}", sequence in held_out, scene

    return write_dataset(out, BENCHMARK, scenes())


def _scene(depth: Path, record: Mapping[str, Any]) -> BoxScene:
    points = _camera_points(depth, record["K"]) @ record["Rtilt"].T
    points = points[np.random.default_rng(0).permutation(len(points))[:_POINTS]]
    labelled = [(box["classname"].replace("_", ""), box) for box in _listed(record["groundtruth3DBB"])]
    labelled = [(name, box) for name, box in labelled if name in BENCHMARK.names]
    boxes = np.array([_box(box) for _, box in labelled]).reshape(-1, 7)
    return BoxScene.from_boxes(points, boxes, np.array([BENCHMARK.names.index(n) for n, _ in labelled], int))


def _camera_points(path: Path, intrinsics: np.ndarray) -> np.ndarray:
    """(n, 3) metres right, ahead and up, of the pixels that have a depth."""
    try:
        with Image.open(path) as image:
            stored = np.asarray(image).astype(np.uint16)
    except OSError as error:
        raise FileError(f"{path}: is missing or damaged. Unpack SUNRGBD.zip again.") from error
    if not stored.any():
        raise FileError(f"{path}: holds no depth. Unpack SUNRGBD.zip again.")
    # The millimetres are stored rotated by three bits, and the intrinsics count pixels from 1.
    rows, columns = stored.nonzero()
    depth = ((stored >> 3 | stored << 13)[rows, columns] / 1000).clip(max=_DEEPEST)
    (fx, _, cx), (_, fy, cy), _ = intrinsics
    return np.column_stack([(columns + 1 - cx) / fx * depth, depth, (cy - rows - 1) / fy * depth])


def _box(box: Mapping[str, Any]) -> np.ndarray:
    """`coeffs` are half sizes along the rows of `basis`, in any order. `orientation` is the heading."""
    yaw = np.arctan2(box["orientation"][1], box["orientation"][0])
    axes = np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    return np.array([*box["centroid"], *(2 * abs(axes @ box["basis"].T) @ abs(box["coeffs"])), yaw])


def _sequence(path: str) -> str:
    """An image's folder below SUNRGBD/. The release gives paths on its authors' file server."""
    return "/".join(filter(None, path.split("SUNRGBD/", 1)[-1].split("/")))


def _listed(structures: Any) -> list[dict[str, Any]]:
    """MATLAB does not tell one structure from an array of one."""
    return [structures] if isinstance(structures, dict) else list(structures)


def _variable(path: Path, name: str) -> Any:
    try:
        return loadmat(str(path), simplify_cells=True)[name]
    except (OSError, LookupError, TypeError, ValueError, MatReadError) as error:
        raise FileError(
            f"{path}: is missing or damaged. Give the folder that holds SUNRGBD, SUNRGBDtoolbox and {_BOXES}."
        ) from error
