"""Labels in a file of their own: SemanticKITTI's .label, ScanNet's .txt, or an NPY."""

from itertools import islice
from pathlib import Path

import numpy as np

from coseg.errors import LabelError
from coseg.io import npy, scannet_masks, sidecar, table
from coseg.io.atomic import atomic_write
from coseg.io.columns import Columns, narrowed
from coseg.io.instances import FIELD
from coseg.notes import Notes

# In .label and .txt files 0 means not annotated, so background needs a number of its own.
BACKGROUND = 65_535


def read(path: Path, count: int) -> tuple[Columns, Notes]:
    """`label` in our numbering, and instance ids where the file has them, for a scene of `count` rows."""
    columns = {}
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            labels = npy.load(file).reshape(-1)
    else:
        if path.suffix.lower() == ".label":
            values = np.fromfile(path, "<u4")
            labels, columns["instance"] = (values & 0xFFFF).astype(np.int32), (values >> 16).astype(np.uint16)
        else:
            with table.open_text(path) as text:
                lines = table.numbered(text)
                first = list(islice(lines, 1))
                if any(".txt" in line for _, line in first):
                    labels, columns[FIELD] = scannet_masks.read(path, [*first, *lines], count)
                else:
                    [labels] = table.read_numbers(path, 1)
        labels = np.select([labels == 0, labels == BACKGROUND], [-1, 0], labels)
    if len(labels) != count:
        raise LabelError(
            f"{path}: has {len(labels):,} labels, but the scene has {count:,} points. Give its own labels."
        )
    names = (sidecar.read(path) or Notes()).names
    return {"label": narrowed(labels.astype(float))} | columns, Notes(
        {k: name for k, name in names.items() if k not in (0, BACKGROUND)}
    )


def save(path: Path, labels: np.ndarray, instances: np.ndarray | None, names: dict[int, str]) -> None:
    """Write (N,) labels as .label, with (N,) instances in the high bits, or as .txt."""
    if labels.max() >= BACKGROUND:
        raise LabelError(
            f"{path}: class {labels.max()} does not fit; the largest is {BACKGROUND - 1}. Renumber it."
        )
    values = np.select([labels < 0, labels == 0], [0, BACKGROUND], labels).astype("<u4")
    if instances is not None:
        if instances.max() > 0xFFFF:
            raise LabelError(f"{path}: instance {instances.max()} does not fit in 16 bits. Export a PLY.")
        values |= np.where(instances > 0, instances, 0).astype("<u4") << 16
    with atomic_write(path) as file:
        if path.suffix.lower() == ".label":
            file.write(values.data)
        else:
            table.write(file, {"label": values})
    sidecar.write(path, Notes(names | {0: "unlabelled", BACKGROUND: "background"}))
