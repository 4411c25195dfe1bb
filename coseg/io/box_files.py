"""Boxes in a scene's own coordinates: labelCloud's JSON, and CSV."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coseg.errors import FileError
from coseg.frame import UP_AXES
from coseg.io.atomic import atomic_write
from coseg.io.table import spreadsheet
from coseg.io.writing import refuse_inputs
from coseg.scene import Scene

if TYPE_CHECKING:
    from coseg.objects import Objects

VERSION = 1
_HEADER = (
    *("instance", "class_id", "class", "score", "points"),
    *(f"{measure}_{axis}" for measure in ("centroid", "size", "rotation") for axis in "xyz"),
)


def write_boxes(
    path: str | Path, scene: Scene, objects: Objects, *, names: Mapping[int, str] | None = None, run: str = ""
) -> None:
    """Write the boxes atomically: to a .json for labelCloud, or to a .csv. No object gives an empty list.

    Args:
        names: Class names by id; by default the scene's own.
        run: Recorded in a .json, where `run_of` finds it.
    """
    path, names = Path(path), names or scene.notes.names
    if path.suffix.lower() not in (".json", ".csv"):
        raise FileError(f"{path}: boxes cannot be written as such a file. Use .json or .csv.")
    refuse_inputs(scene, [path])
    classes = objects.classes.tolist()
    columns = (
        objects.ids.tolist(),
        classes,
        [names.get(key, f"class {key}") for key in classes],
        objects.scores.astype(float).round(4).tolist(),
        objects.row_counts().tolist(),
        *_in_file_frame(scene, objects.boxes).T.tolist(),
    )
    document = _document(scene, list(zip(*columns, strict=True)), run)
    with atomic_write(path) as file:
        if path.suffix.lower() == ".csv":
            file.write(_table(document))
        else:
            file.write(json.dumps(document, indent="\t").encode() + b"\n")


def run_of(path: Path, scene: Scene) -> str | None:
    """The run that wrote a .json for this scene; None if no run did, or its boxes have changed since."""
    try:
        document = json.loads(path.read_bytes())
        about = document["fspcs"]
        if (about["scene"], about["digest"]) == (scene.content_hash, _digest(document["objects"])):
            return about["run"] or None
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return None


def is_table_of(table: Path, path: Path) -> bool:
    """Whether a .csv is just what was written together with a .json that `run_of` knows."""
    return table.is_file() and table.read_bytes() == _table(json.loads(path.read_bytes()))


def _in_file_frame(scene: Scene, boxes: np.ndarray) -> np.ndarray:
    """(n, 9) centres, sizes and rotations in degrees, each along or about the file's x, y and z.

    A box is turned about the up axis alone, so the order of rotations cannot matter. Degrees of longitude
    and latitude are no lengths, so in such a file sizes are in metres.
    """
    axes, signs = np.array(UP_AXES[scene.frame.up]).T
    scales = scene.frame.scales(scene.origin)
    centres, sizes, rotations = np.zeros((3, len(boxes), 3))
    centres[:, axes], sizes[:, axes] = boxes[:, :3] * signs, boxes[:, 3:6]
    rotations[:, axes[2]] = np.degrees(boxes[:, 6] * signs[2])
    centres = (scene.origin + centres / scales).round(10 if scene.frame.units == "deg" else 6)
    sizes = sizes if scene.frame.units == "deg" else sizes / scales
    return np.hstack([centres, sizes.round(6), (rotations % 360).round(4) % 360])


def _document(scene: Scene, rows: list[tuple], run: str) -> dict[str, Any]:
    objects = [
        {
            "name": name,
            "centroid": dict(zip("xyz", box[:3], strict=True)),
            "dimensions": dict(zip(("length", "width", "height"), box[3:6], strict=True)),
            "rotations": dict(zip("xyz", box[6:], strict=True)),
            "instance": instance,
            "class_id": class_id,
            "score": score,
            "points": points,
        }
        for instance, class_id, name, score, points, *box in rows
    ]
    frame, path = scene.frame, scene.path.absolute()
    about = {"version": VERSION, "units": frame.units, "height_units": frame.height_units, "up": frame.up}
    about |= {"scene": scene.content_hash, "run": run, "digest": _digest(objects)}
    return {
        "folder": path.parent.name,
        "filename": path.name,
        "path": str(path),
        "objects": objects,
        "fspcs": about,
    }


def _table(document: dict[str, Any]) -> bytes:
    rows = [
        [each[key] for key in ("instance", "class_id", "name", "score", "points")]
        + [value for key in ("centroid", "dimensions", "rotations") for value in each[key].values()]
        for each in document["objects"]
    ]
    return spreadsheet([_HEADER, *rows])


def _digest(objects: object) -> str:
    return hashlib.sha256(json.dumps(objects).encode()).hexdigest()[:16]
