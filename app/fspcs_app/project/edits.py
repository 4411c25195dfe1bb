"""Plans for the actions on one scene. Each takes the history and returns what would change."""

from collections.abc import Collection
from typing import Literal

import numpy as np

from coseg import Source
from fspcs_app.errors import Refused
from fspcs_app.project.history import History
from fspcs_app.project.marks import LABEL, OBJECT, SOURCE, Marks, rejection
from fspcs_app.project.records import Action, RecordChange, Review

Verb = Literal["paint", "accept", "reject", "erase"]


def edit(
    history: History,
    scene: int,
    verb: Verb,
    rows: np.ndarray,
    labels: np.ndarray,
    *,
    finish: bool = False,
) -> Action:
    """Apply a verb to `rows` (n,), each with its class in `labels` (n,), 0 for background.

    Paint replaces what is there. Accept fills unlabelled rows only. Reject says "not this class"
    and leaves the other classes alone. Rows of a locked class are skipped. `finish` also marks
    the scene as done.
    """
    marks, classes = history.marks(scene), history.classes
    check_rows(rows, marks.count)
    named = [] if verb == "erase" else np.unique(labels).tolist()
    if set(named) - {0, *classes} or (named and not classes):
        raise Refused("That class does not exist. Choose or add one.")

    rows, first = np.unique(rows, return_index=True)
    labels, present = labels[first], marks[LABEL][rows]
    free = ~np.isin(present, [key for key, known in classes.items() if known.locked])
    if verb == "accept":
        free &= present == 0
    elif verb == "reject":
        free &= (labels > 0) & ((present == 0) | (present == labels))
    rows, labels = rows[free], labels[free]

    if verb == "erase":
        new = {}
    elif verb == "reject":
        new = _rejected(marks, rows, labels)
    else:
        source = Source.PAINTED if verb == "paint" else Source.ACCEPTED
        new = labelled(marks, rows, labels, np.full(len(rows), source), classes)

    names = [classes[key].name if key else "background" for key in named]
    title = f"{verb.capitalize()} {'scene' if finish else ', '.join(names)}".strip()
    records = [_review(history, scene, done=tuple(classes))] if finish else []
    return Action(title, scene, [marks.change_to(scene, rows, new)], records)


def check_rows(rows: np.ndarray | int, count: int) -> None:
    if np.any((rows < 0) | (rows >= count)):
        raise Refused("This scene has no such rows. Reload the page.")


def labelled(
    marks: Marks,
    rows: np.ndarray,
    labels: np.ndarray,
    sources: np.ndarray,
    classes: Collection[int],
) -> dict[str, np.ndarray]:
    """The layers at `rows` (n,) once they have these labels (n,); 0 rejects each of `classes`."""
    new = marks.take(rows)
    # A painted rejection stays visible as paint when the background round it is accepted.
    stays = (labels == 0) & (new[SOURCE] == Source.PAINTED)
    new[OBJECT][new[LABEL] != labels] = 0  # A row leaves its object when it leaves the class.
    new[LABEL], new[SOURCE] = labels, np.where(stays, Source.PAINTED, sources)
    for class_id in classes:
        layer = rejection(class_id)
        new[layer] = (new.get(layer, False) | (labels == 0)) & (labels != class_id)
    return new


def _rejected(marks: Marks, rows: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    new = marks.take(rows)
    new[LABEL][:], new[OBJECT][:], new[SOURCE][:] = 0, 0, Source.PAINTED
    for class_id in np.unique(labels).tolist():
        new[rejection(class_id)] = new.get(rejection(class_id), False) | (labels == class_id)
    return new


def set_done(history: History, scene: int, done: bool) -> Action:
    change = _review(history, scene, done=tuple(history.classes) if done else None)
    return Action("Mark as done" if done else "Reopen", scene, records=[change])


def set_removed(history: History, scene: int, removed: bool) -> Action:
    """Take a scene off the list, or put it back. Its file and its labels stay."""
    change = _review(history, scene, removed=removed)
    return Action("Remove a scene" if removed else "Restore a scene", None, records=[change])


def _review(history: History, scene: int, **fields: object) -> RecordChange:
    review = history.review(scene).model_copy(update=fields)
    return history.set_record("review", scene, None if review == Review() else review)
