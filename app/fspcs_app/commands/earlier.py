"""What already stands where a batch is to write. Only its own earlier predictions may be replaced."""

import filecmp
import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

import coseg
from coseg import FileError, Scene, Source
from coseg.io import box_files, formats
from coseg.io.instances import OWN_FIELDS
from coseg.io.labels import own_fields
from fspcs_app.commands.supports import Labelled


class Earlier(NamedTuple):
    """The run that wrote all of a scene's outputs, or else "", and their (N,) labels but for predictions."""

    run: str = ""
    labels: np.ndarray | None = None

    def refuse_loss(self, new: Labelled, output: Path) -> None:
        old = self.labels
        if old is not None and ((old >= 0) & ((old != new.labels) | (new.sources == Source.PREDICTED))).any():
            raise FileError(f"{output}: holds painted labels that would be lost. Move it, or change --out.")


def copy_files(scene: Scene, output: Path) -> list[Path]:
    """The files of a labelled copy. The last has the labels."""
    return [output] if formats.has_room(scene.format) else [output, formats.companion(output)]


def earlier_copy(scene: Scene, output: Path, columns: list[str] | None) -> Earlier:
    """Of a labelled copy of the scene. Any other file at `output` is refused."""
    labelled = copy_files(scene, output)[-1]
    if not labelled.exists():
        if output.exists() and not filecmp.cmp(output, scene.path, shallow=False):
            raise _stranger(output)
        return Earlier()
    earlier = coseg.read_scene(labelled, columns=None if scene.format == "text" else columns)
    stored = coseg.read_labels(earlier) if own_fields(earlier) else None
    has_reviewed_objects = not earlier.notes.run and earlier.column(*OWN_FIELDS) is not None
    if stored is None or earlier.content_hash != scene.content_hash or has_reviewed_objects:
        raise _stranger(output)
    return Earlier(earlier.notes.run if output.exists() else "", stored.labels)


def earlier_boxes(scene: Scene, output: Path, table: Path | None) -> Earlier:
    """Of the scene's boxes, and of their table if one is wanted. Files that someone edited are refused."""
    run = box_files.run_of(output, scene) if output.exists() else ""
    if run is None:
        raise _stranger(output)
    if table and not table.exists():
        return Earlier()
    if table and not (run and box_files.is_table_of(table, output)):
        raise _stranger(table)
    return Earlier(run)


def stamps(outputs: list[Path]) -> list[tuple[int, ...]]:
    """Values that change when one of these files, or a file in one of these folders, is written."""
    files = [file for path in outputs if path.exists() for file in (path, *path.glob("*"))]
    return [(found.st_ino, found.st_size, found.st_mtime_ns) for found in map(Path.stat, files)]


def digest(files: list[Path], *values: object) -> str:
    """Identifies a run by the files and the values that decide its result."""
    total = hashlib.sha256(repr(values).encode(errors="replace"))
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:32]


def _stranger(output: Path) -> FileError:
    return FileError(f"{output}: exists, and is no earlier result for this scene. Move it, or change --out.")
