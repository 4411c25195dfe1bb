"""How labels and their origin are kept in a scene's fields."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from coseg.errors import LabelError
from coseg.io.columns import Columns, free_name
from coseg.scene import Scene

UNLABELLED = -1
# The names of our label, confidence and source: in most formats, in LAS, and in a Pointcept folder.
Fields = tuple[str, str, str]
FIELDS = ("scalar_label", "scalar_confidence", "scalar_source")
FIELDS_BY_FORMAT = {
    "las": ("label", "confidence", "label_source"),
    "pointcept": ("segment", "confidence", "segment_source"),
}
_CLASSIFICATIONS = ("classification", "scalar_classification")
_LABEL_FIELDS = ("scalar_label", "label", "labels", "segment", "segment20", "segment200", *_CLASSIFICATIONS)
_ASPRS_NAMES = {
    **dict(enumerate(["ground", "low vegetation", "medium vegetation", "high vegetation", "building"], 2)),
    **{7: "low noise", 9: "water", 10: "rail", 11: "road surface", 13: "wire guard", 14: "wire conductor"},
    **{15: "transmission tower", 16: "wire connector", 17: "bridge deck", 18: "high noise"},
}


class Source(IntEnum):
    """Where a row's label came from: the values of `scalar_source`."""

    NONE = 0
    PAINTED = 1
    ACCEPTED = 2
    IMPORTED = 3
    PREDICTED = 4


@dataclass(frozen=True, eq=False)
class FileLabels:
    """The labels in a file.

    Attributes:
        labels: (N,) int32: -1 unlabelled, 0 background, 1.. a class.
        sources: (N,) uint8 `Source`; NONE where the label is -1.
        names: Class names by id, where the file has them.
        field: The field that the labels are from.
    """

    labels: np.ndarray
    sources: np.ndarray
    names: dict[int, str]
    field: str = ""


def read_labels(
    scene: Scene, unlabelled: int = UNLABELLED, *, field: str | None = None, predicted: bool = False
) -> FileLabels | None:
    """The labels that a person stands behind; None if the scene has no field of labels.

    NaN, negative values and `unlabelled` all mean that a row is not annotated, as do LAS classes 0 and 1.

    Args:
        field: By default ours, or else `label`, `segment` or `classification`.
        predicted: Whether rows marked as predicted count too.
    """
    own = own_fields(scene)
    candidates = [field.lower()] if field else [*(own or ())[:1], *_LABEL_FIELDS]
    name = next((name for name in candidates if scene.column(name) is not None), None)
    if name is None:
        if field:
            raise LabelError(f"{scene.path}: has no field {field!r}. Use one of {', '.join(scene.columns)}.")
        return None
    values, names = np.asarray(scene.column(name)), {} if own and name != own[0] else scene.notes.names
    is_survey = name in _CLASSIFICATIONS and values.dtype.kind in "iuf"
    if values.dtype.kind in "OU" and isinstance(values[0], str):  # class names, numbered alphabetically
        words, values = np.unique(np.append("", np.strings.strip(values.astype(str))), return_inverse=True)
        values, names = np.where(values, values, UNLABELLED)[1:], dict(enumerate(words[1:].tolist(), 1))
    labels = _whole_numbers(values, scene, name)
    labels[(labels == unlabelled) | (labels < (2 if is_survey else 0))] = UNLABELLED
    sources = np.full(len(scene), Source.IMPORTED, np.uint8)
    if own and name == own[0]:
        for source in (Source.PAINTED, Source.ACCEPTED, Source.PREDICTED):
            sources[scene.column(own[2]) == source] = source
    if not predicted:
        labels[sources == Source.PREDICTED] = UNLABELLED
    sources[labels < 0] = Source.NONE
    if is_survey:
        names = {key: text for key, text in _ASPRS_NAMES.items() if (labels == key).any()}
    return FileLabels(labels, sources, dict(names), name)


def own_fields(scene: Scene) -> Fields | None:
    """The names of the label, confidence and source fields, if fspcs wrote the scene."""
    for fields in (FIELDS, *FIELDS_BY_FORMAT.values()):
        if scene.column(fields[0]) is not None and scene.column(fields[2]) is not None:
            return fields
    return None


def label_columns(
    scene: Scene, labels: np.ndarray, confidence: np.ndarray, sources: np.ndarray
) -> list[np.ndarray]:
    """The three as (N,) arrays of the types that they have in files."""
    if any(np.shape(values) != (len(scene),) for values in (labels, confidence, sources)):
        raise LabelError(f"{scene.path}: has {len(scene):,} rows. Give one label for each.")
    with np.errstate(invalid="ignore"):
        whole = np.asarray(labels).astype(np.int32, copy=False)
    if (whole != labels).any():
        raise LabelError(
            f"{scene.path}: some labels are not whole numbers below 2**31. Renumber the classes."
        )
    return [whole, np.asarray(confidence, np.float32), np.asarray(sources, np.uint8)]


def with_labels(scene: Scene, fields: Fields, values: list[np.ndarray]) -> Columns:
    """The scene's columns with `label_columns` under these names.

    They replace ours from an earlier time. If that changes a label that was no prediction, the old labels
    stay under another name, as does another program's field that only shares a name with ours.
    """
    own, columns = own_fields(scene) or (), scene.columns
    for name in list(columns):
        if name.lower() in (*own, *fields):
            old = columns.pop(name)
            if name.lower() == (own or fields)[0] and old.dtype.kind in "iuf":
                annotated = (old >= 0) & (scene.column(own[2]) != Source.PREDICTED if own else True)
                keep = (old != values[0])[annotated].any()
            else:
                keep = name.lower() not in own
            if keep:
                columns[free_name(name, [*scene.columns, *columns])] = old
    return columns | dict(zip(fields, values, strict=True))


def _whole_numbers(values: np.ndarray, scene: Scene, name: str) -> np.ndarray:
    if values.dtype.kind not in "biuf":
        raise LabelError(f"{scene.path}: the field {name} holds no numbers. Give each class a whole number.")
    values = np.where(values >= 0, values.astype(np.float64), UNLABELLED)
    if len(wrong := np.flatnonzero((values != np.floor(values)) | (values >= 2**31))):
        raise LabelError(
            f"{scene.path}: row {wrong[0] + 1} has the label {values[wrong[0]]:g}. "
            "Labels must be whole numbers below 2**31."
        )
    return values.astype(np.int32)
