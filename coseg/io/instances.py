"""How instance ids are kept in a scene's fields."""

import numpy as np

from coseg.errors import LabelError
from coseg.io.columns import Columns, free_name
from coseg.io.labels import Source, own_fields
from coseg.scene import Scene

# Our field, and its value on rows that are in no object: in most formats, in LAS, and for Pointcept.
FIELD = "scalar_instance"
_BY_FORMAT = {"las": ("label_instance", 0), "pointcept": ("instance", -1)}
OWN_FIELDS = (FIELD, "label_instance")
_FIELDS = (*OWN_FIELDS, "instance", "instances", "instance_id", "object", "object_id")


def read_instances(scene: Scene, labels: np.ndarray) -> np.ndarray | None:
    """(N,) int32 ids of the objects among rows with these (N,) labels; None if the file has no objects.

    Ids stay as they are, with 0 for none. An object gets a new one only where the file counts from 0, or
    uses one id in several classes.
    """
    name = next((name for name in _FIELDS if _holds_ids(scene.column(name))), None)
    if name is None:
        return None
    values = np.asarray(scene.column(name))
    # 0 is an object if something else stands for none, or if it is too uniform to be all the rest.
    from_zero = name not in OWN_FIELDS and (
        (values < 0).any() or (values.any() and len(np.unique(labels[values == 0])) == 1)
    )
    rows = np.flatnonzero((values >= (0 if from_zero else 1)) & (values < 2**30) & (labels > 0))
    if len(rows) == 0:
        return None
    pairs, of_row = np.unique(values[rows].astype(np.int64) << 32 | labels[rows], return_inverse=True)
    ids = pairs >> 32
    taken = np.diff(ids, prepend=0) == 0
    ids[taken] = ids.max() + 1 + np.arange(np.count_nonzero(taken))
    instances = np.zeros(len(scene), np.int32)
    instances[rows] = ids[of_row]
    return instances


def with_instances(scene: Scene, columns: Columns, format: str, instances: np.ndarray) -> Columns:
    """The columns with (N,) instance ids as this format keeps them.

    Ids that these would change stay under another name, unless they are our own predictions.
    """
    if instances.shape != (len(scene),):
        raise LabelError(f"{scene.path}: has {len(scene):,} rows. Give the objects of this scene.")
    field, none = _BY_FORMAT.get(format, (FIELD, 0))
    new, columns = np.where(instances > 0, instances, none).astype(np.int32), dict(columns)
    for name in list(columns):
        if name.lower() in (field, *OWN_FIELDS):
            old = columns.pop(name)
            if not _holds_ids(old) or (old != new)[_given(scene, name, old)].any():
                columns[free_name(name, [name, *columns])] = old
    return columns | {field: new}


def _given(scene: Scene, name: str, ids: np.ndarray) -> np.ndarray:
    """(N,) bool: the rows of a field whose ids are someone's work."""
    if name.lower() not in OWN_FIELDS:
        return ids >= 0
    own = own_fields(scene)
    return (ids > 0) & (scene.column(own[2]) != Source.PREDICTED if own else True)


def _holds_ids(values: np.ndarray | None) -> bool:
    if values is None or values.dtype.kind not in "iuf":
        return False
    return values.dtype.kind != "f" or bool((np.isnan(values) | (values == np.floor(values))).all())
