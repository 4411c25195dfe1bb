"""Objects as the ScanNet benchmark takes them: a list with a line for each, and a file for each mask."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coseg.io import table
from coseg.io.atomic import atomic_write

if TYPE_CHECKING:
    from coseg.objects import Objects

_FOLDER = "predicted_masks"


def save(path: Path, objects: Objects) -> list[Path]:
    """Write the list, and return the masks' files."""
    stem, masks, lines = re.sub(r"\s", "_", path.stem), [], []
    for key, class_id, score in zip(objects.ids, objects.classes, objects.scores, strict=True):
        name = f"{_FOLDER}/{stem}_{key:03}.txt"
        masks.append(path.parent / name)
        with atomic_write(masks[-1]) as file:
            file.write(np.where(objects.instances == key, b"1\n", b"0\n").tobytes())
        lines.append((name, class_id, f"{score:.4f}"))
    with atomic_write(path) as file:
        table.write_cells(file, lines, " ", "\n")
    return masks


def read(path: Path, lines: list[table.Line], count: int) -> tuple[np.ndarray, np.ndarray]:
    """(count,) labels and instance ids, 0 for none. Where masks overlap, the surer one has the row."""
    names, classes, scores = table.parse(iter(lines), 3, text=[0])
    labels, instances = np.zeros(count), np.zeros(count, np.int32)
    for index in np.argsort(scores, kind="stable"):
        if not (file := path.parent / names[index]).is_file():
            raise ValueError(f"its mask {names[index]} is missing. Copy that folder too")
        [mask] = table.read_numbers(file, 1)
        if len(mask) != count:
            raise ValueError(
                f"its mask {names[index]} has {len(mask):,} rows, but the scene has {count:,} points. "
                "Give its own masks"
            )
        labels[mask != 0], instances[mask != 0] = classes[index], index + 1
    return labels, instances
