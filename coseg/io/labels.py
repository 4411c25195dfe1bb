"""How labels, their origin and the class names are kept in a scene's file."""

import itertools
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from coseg.errors import LabelError
from coseg.scene import Scene

UNLABELLED = -1
_CLASS_COMMENT = re.compile(rb'comment class (\d+) (".*")')


class Source(IntEnum):
    """Where a row's label came from: the values of `scalar_source`."""

    NONE = 0
    PAINTED = 1
    ACCEPTED = 2
    IMPORTED = 3
    PREDICTED = 4


@dataclass(frozen=True, eq=False)
class FileLabels:
    """The labels in a file that a person stands behind.

    Attributes:
        labels: (N,) int32: -1 unlabelled or only predicted, 0 background, 1.. a class.
        sources: (N,) uint8 `Source`; NONE where the label is -1.
        names: Class names by id, where the file has them.
    """

    labels: np.ndarray
    sources: np.ndarray
    names: dict[int, str]


def read_labels(scene: Scene, unlabelled: int = UNLABELLED) -> FileLabels | None:
    """The labels in `scalar_label`, or else in `label`; None if the scene has neither field.

    NaN, negative values and `unlabelled` all mean that a row is not annotated.
    """
    values = scene.column("scalar_label", "label")
    if values is None:
        return None
    values = np.where((values >= 0) & (values != unlabelled), values.astype(np.float64), UNLABELLED)
    if len(wrong := np.flatnonzero((values != np.floor(values)) | (values >= 2**31))):
        raise LabelError(
            f"{scene.path}: row {wrong[0] + 1} has the label {values[wrong[0]]:g}. "
            "Labels must be whole numbers below 2**31."
        )
    sources = np.full(len(scene), Source.IMPORTED, np.uint8)
    if (stored := scene.column("scalar_source")) is not None:
        for source in (Source.PAINTED, Source.ACCEPTED):
            sources[stored == source] = source
        values[stored == Source.PREDICTED] = UNLABELLED
    sources[values < 0] = Source.NONE
    return FileLabels(values.astype(np.int32), sources, _read_names(scene))


def with_labels(scene: Scene, labels: np.ndarray, confidence: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """The scene's (N,) structured rows with the three label fields set.

    If that changes a label that the file had, its old `scalar_label` stays under another name.
    """
    ours = {
        "scalar_label": np.asarray(labels, np.int32),
        "scalar_confidence": np.asarray(confidence, np.float32),
        "scalar_source": np.asarray(sources, np.uint8),
    }
    if any(values.shape != (len(scene),) for values in ours.values()):
        raise LabelError(f"{scene.path}: has {len(scene):,} rows. Give one label for each.")
    columns = {name: scene.fields[name] for name in scene.fields.dtype.names or ()}
    for name in list(columns):
        if name.lower() in ours:
            values = columns.pop(name)
            if _would_be_lost(scene, name.lower(), ours["scalar_label"]):
                candidates = (f"{name}_{number}" for number in itertools.count(1))
                columns[next(free for free in candidates if free not in columns)] = values
    columns |= ours
    return np.asarray(np.rec.fromarrays(list(columns.values()), names=list(columns)))


def with_names(comments: list[bytes], names: Mapping[int, str]) -> list[bytes]:
    """Header comments with the class table replaced. JSON quoting keeps any name on one ASCII line."""
    kept = [line for line in comments if not _CLASS_COMMENT.fullmatch(line)]
    return kept + [f"comment class {key} {json.dumps(name)}".encode() for key, name in sorted(names.items())]


def _would_be_lost(scene: Scene, name: str, labels: np.ndarray) -> bool:
    old, sources = scene.column("scalar_label"), scene.column("scalar_source")
    if old is None or (sources is None and name != "scalar_label"):
        return True  # another program's field that only shares our name
    annotated = (old >= 0) & (sources != Source.PREDICTED)
    return name == "scalar_label" and bool((old != labels)[annotated].any())


def _read_names(scene: Scene) -> dict[int, str]:
    names = {}
    for line in scene.extras.comments if scene.extras else ():
        if match := _CLASS_COMMENT.fullmatch(line):
            with suppress(ValueError):  # any comment is legal PLY, also one that only looks like ours
                names[int(match[1])] = json.loads(match[2])
    return names
