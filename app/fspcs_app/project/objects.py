"""The objects that people have settled, and plans for the actions on them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

import coseg
from coseg import Source
from fspcs_app.errors import Refused
from fspcs_app.project.edits import check_rows, labelled
from fspcs_app.project.history import History
from fspcs_app.project.marks import LABEL, OBJECT, SOURCE, Marks
from fspcs_app.project.records import LARGEST_OBJECT_ID, Action, Box, box_key

Verb = Literal["accept", "draw", "split", "merge", "extend", "relabel", "adjust", "refit"]

_TITLES: Mapping[Verb, str] = {
    "accept": "Accept {}",
    "draw": "Draw {}",
    "split": "Split into {}",
    "merge": "Merge into {}",
    "extend": "Add points to {}",
    "relabel": "Change the class to {}",
    "adjust": "Adjust the box of {}",
    "refit": "Refit the box of {}",
}


def settle(
    history: History,
    scene: int,
    verb: Verb,
    rows: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    *,
    keep: int = 0,
    box: Box | None = None,
) -> Action:
    """Make an object of each group of `rows` (n,), with the classes `labels` (n,). Proposals become labels.

    Only merge, extend and relabel change a label that is there, and accept takes no row from another object.

    Args:
        groups: (n,) any numbers; equal ones make one object.
        keep: The id of a settled object that the rows join, in place of a new one.
        box: For adjust, the box of the one object.
    """
    marks, classes = history.marks(scene), history.classes
    check_rows(rows, marks.count)
    if set(np.unique(labels).tolist()) - set(classes):
        raise Refused("That class no longer exists.")
    if keep and not (marks[OBJECT] == keep).any():
        raise Refused("That object no longer exists.")

    rows, first = np.unique(rows, return_index=True)
    labels, groups, present = labels[first], groups[first], marks[LABEL][rows]
    free = (present == 0) | (present == labels) | (verb in ("merge", "extend", "relabel"))
    if verb == "accept":
        free &= marks[OBJECT][rows] == 0
    rows, labels, groups, present = rows[free], labels[free], groups[free], present[free]
    if len(rows) == 0:
        return Action("", scene)

    places = np.unique(groups, return_inverse=True)[1]
    ids = np.array([keep]) if keep else new_ids(marks, places.max() + 1)
    sources = np.where((present == 0) & (verb != "extend"), Source.ACCEPTED, Source.PAINTED)
    new = labelled(marks, rows, labels, np.where(present == labels, marks[SOURCE][rows], sources), classes)
    new[OBJECT] = ids[np.minimum(places, len(ids) - 1)]
    boxes = [history.set_record("box", box_key(scene, int(ids[0])), box)] * (verb in ("adjust", "refit"))
    subject = f"{classes[labels[0]].name} {ids[0]}" if len(ids) == 1 else f"{len(ids)} objects"
    return Action(_TITLES[verb].format(subject), scene, [marks.change_to(scene, rows, new)], boxes)


def new_ids(marks: Marks, count: int) -> np.ndarray:
    """Ids that the scene has never had, so that undo and redo cannot put two objects under one."""
    if marks.last_object + count > LARGEST_OBJECT_ID:
        raise Refused(f"A scene's object ids end at {LARGEST_OBJECT_ID:,}. Split it into tiles.")
    return marks.last_object + 1 + np.arange(count)


def imported_ids(marks: Marks, theirs: np.ndarray) -> np.ndarray:
    """(n,) ids for a file's (n,) instance ids: its own if they are free, and 0 for 0."""
    distinct = np.unique(theirs[theirs > 0])
    if ((distinct > marks.last_object) & (distinct <= LARGEST_OBJECT_ID)).all():
        return theirs
    return np.append(0, new_ids(marks, len(distinct)))[np.searchsorted(distinct, theirs, "right")]


def adjusted_boxes(history: History, scene: int, points: coseg.Scene, ids: np.ndarray) -> dict[int, Box]:
    """By index into (n,) `ids`, the boxes that were set by hand under the present units and up axis."""
    boxes = (history.box(scene, key) for key in ids.tolist())
    return {index: box for index, box in enumerate(boxes) if box and box.frame == points.frame.key}


def settled_objects(history: History, scene: int, points: coseg.Scene, marks: Marks) -> "coseg.Objects":
    found = coseg.Objects.fit(points, marks[LABEL], marks[OBJECT])
    boxes = found.boxes.copy()
    for index, box in adjusted_boxes(history, scene, points, found.ids).items():
        boxes[index] = box.numbers
    return replace(found, boxes=boxes)
