"""A room of S3DIS: a folder whose Annotations hold a text file of x y z r g b for each object."""

from pathlib import Path

import numpy as np

from coseg.frame import Frame
from coseg.io import table
from coseg.io.columns import check_count, narrowed, to_rows
from coseg.notes import Notes
from coseg.scene import RGB, Scene

CLASSES = (
    *("ceiling", "floor", "wall", "beam", "column", "window", "door"),
    *("table", "chair", "sofa", "bookcase", "board", "clutter"),
)


def read(path: Path) -> Scene:
    """The objects one after another, by file name, with `label` (1 to 13) and `instance`."""
    files, parts = sorted((path / "Annotations").glob("[!.]*.txt")), []
    for file in files:
        try:
            parts.append(np.column_stack(table.read_numbers(file, 6)))
        except ValueError as error:
            raise ValueError(f"Annotations/{file.name}: {error}") from error
    counts = [len(part) for part in parts]
    check_count(sum(counts))
    values = np.concatenate(parts).T
    kinds = [file.stem.split("_")[0].lower() for file in files]
    labels = [1 + CLASSES.index(kind if kind in CLASSES else "clutter") for kind in kinds]
    columns = dict(zip((*"xyz", *RGB), (*values[:3], *map(narrowed, values[3:])), strict=True))
    columns["label"] = np.repeat(np.array(labels, np.int32), counts)
    columns["instance"] = np.repeat(np.arange(len(files), dtype=np.int32), counts)
    frame, notes = Frame().updated("file", "m", "z"), Notes(dict(enumerate(CLASSES, 1)))
    return Scene(path, to_rows(columns), known_frame=frame, notes=notes, attachments=tuple(files))
