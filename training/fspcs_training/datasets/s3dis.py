"""S3DIS (Armeni et al. 2016), read in spite of the damage in its releases."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import coseg
from coseg.io.s3dis import CLASSES
from fspcs_training.datasets.labelled import LabelledScene

NAMES = {key: name for key, name in enumerate(CLASSES, 1) if name != "clutter"}
FOLDS = (sorted(NAMES.values())[:6], sorted(NAMES.values())[6:])
_CONTROL = bytes([*range(9), 11, 12, *range(14, 32)])
_COPY = re.compile(r" \(\d+\)$")


def scenes(root: Path) -> Iterator[LabelledScene]:
    """Each room under a release's or an area's folder. Clutter, and any unknown name, is label 0."""
    rooms = sorted(path.parent for depth in ("*/", "*/*/") for path in root.glob(f"{depth}Annotations"))
    if not rooms:
        raise coseg.FileError(f"{root}: holds no S3DIS room. Give the folder that has Area_1 to Area_6.")
    ids = {name: key for key, name in NAMES.items()}
    for room in rooms:
        parts, labels, remarks = [], [], list[str]()
        for file in sorted(room.glob("Annotations/[!.]*.txt")):
            if (original := file.with_stem(_COPY.sub("", file.stem))) != file and original.exists():
                remarks.append(f"{file.name} is a stray copy of {original.name}, and was left out.")
                continue
            parts.append(_read_object(file, remarks))
            labels.append(np.full(len(parts[-1]), ids.get(file.stem.split("_")[0].lower(), 0)))
        if not sum(map(len, parts)):
            raise coseg.FileError(f"{room}: its Annotations hold no points. Unpack the release again.")
        values = np.concatenate(parts)
        scene = coseg.Scene.from_arrays(values[:, :3], values[:, 3:].clip(0, 255).astype(np.uint8))
        name = f"{room.resolve().parent.name}_{room.name}"
        yield LabelledScene(name, scene, np.concatenate(labels), NAMES, tuple(remarks))


def _read_object(file: Path, remarks: list[str]) -> np.ndarray:
    """(n, 6) values. Line by line only where the fast parser fails."""
    try:
        data = file.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise coseg.FileError(f"{file}: {error.strerror}. Unpack the release again.") from error
    if data.strip() and len(data.translate(None, _CONTROL)) == len(data):
        try:
            values = np.loadtxt(io.BytesIO(data), ndmin=2)
            if values.shape[1] == 6:
                return values
        except ValueError:
            pass
    rows, skipped = [], []
    for number, line in enumerate(data.splitlines(), 1):
        mended = line.translate(bytes.maketrans(_CONTROL, b" " * len(_CONTROL)))
        if row := _six_numbers(mended):
            rows.append(row)
            if mended != line:
                remarks.append(
                    f"{file.name}: line {number:,} had a control byte for a space, and was mended."
                )
        elif line.strip():
            skipped.append(number)
    if skipped:
        more = f", as were {len(skipped) - 1:,} more" if skipped[1:] else ""
        remarks.append(f"{file.name}: line {skipped[0]:,} is damaged, and was left out{more}.")
    return np.array(rows).reshape(-1, 6)


def _six_numbers(line: bytes) -> list[float] | None:
    try:
        row = [float(word) for word in line.split()]
    except ValueError:
        return None
    return row if len(row) == 6 else None
