"""Plans for the actions on classes, which reach into every scene."""

import re
from collections.abc import Mapping
from itertools import chain

import numpy as np
from pydantic import BaseModel, Field

from coseg import FileLabels, Source
from fspcs_app.errors import Refused
from fspcs_app.project.edits import labelled
from fspcs_app.project.history import History
from fspcs_app.project.marks import LABEL, OBJECT, SOURCE, RowChange, rejection
from fspcs_app.project.objects import imported_ids
from fspcs_app.project.records import LARGEST_CLASS_ID, Action, LabelClass, RecordChange

# Okabe and Ito's colours, then some of Paul Tol's: both sets are made for colour-blind readers.
PALETTE = (
    *("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#cc79a7", "#0072b2", "#d55e00"),
    *("#aa4499", "#44bb99", "#bbcc33", "#ffaabb", "#332288", "#99ddff", "#882255"),
)
COLOR = r"^#[0-9a-fA-F]{6}$"
LONGEST_NAME = 80
MOST_IMPORTED_CLASSES = 256


class Settings(BaseModel, extra="forbid"):
    """The fields of a class that a user sets. None leaves one as it is."""

    name: str | None = None
    color: str | None = Field(None, pattern=COLOR)
    threshold: float | None = Field(None, ge=0, le=1)
    locked: bool | None = None
    countable: bool | None = None


def add(history: History, name: str) -> Action:
    name = _free_name(history, name)
    _, classes = _adopt(history, {0: name}, {})
    return Action(f"Add class {name}", None, records=_changes(history, classes))


def update(history: History, class_id: int, settings: Settings) -> Action:
    known, fields = _find(history, class_id), settings.model_dump(exclude_none=True)
    if settings.name is not None:
        fields["name"] = _free_name(history, settings.name, but=class_id)
    verbs = {
        "name": "Rename",
        "color": "Recolour",
        "threshold": "Set the threshold of",
        "locked": "Lock" if settings.locked else "Unlock",
        "countable": "Propose objects of" if settings.countable else "Propose no objects of",
    }
    title = f"{' and '.join(verbs[field] for field in fields)} {known.name}"
    changed = known.model_copy(update=fields)
    return Action(title, None, records=_changes(history, {class_id: changed}))


def delete(history: History, class_id: int) -> Action:
    title = f"Delete class {_find(history, class_id, unlocked=True).name}"
    return Action(title, None, _relabel(history, class_id, 0), _changes(history, {class_id: None}))


def merge(history: History, class_id: int, into: int) -> Action:
    if class_id == into:
        raise Refused("Choose another class to merge into.")
    source, target = (_find(history, key, unlocked=True) for key in (class_id, into))
    both = target.model_copy(
        update={
            "saved": target.saved + source.saved,
            "merged": (*target.merged, class_id, *source.merged),
        }
    )
    records = _changes(history, {class_id: None, into: both})
    title = f"Merge {source.name} into {target.name}"
    return Action(title, None, _relabel(history, class_id, into), records)


def add_saved(history: History, file: str, names: Mapping[int, str], colors: Mapping[int, str]) -> Action:
    """Take in the classes of a saved file. One with a known name adds its examples to that class."""
    ids, classes = _adopt(history, names, colors)
    for saved_id, class_id in zip(names, ids, strict=True):
        saved = tuple(dict.fromkeys((*classes[class_id].saved, (file, saved_id))))
        classes[class_id] = classes[class_id].model_copy(update={"saved": saved})
    return Action("Load saved classes", None, records=_changes(history, classes))


def import_labels(
    history: History, scene: int, found: FileLabels, instances: np.ndarray | None = None
) -> Action:
    """Give the scene's unlabelled rows the labels and (N,) instance ids in its file, by class name."""
    marks = history.marks(scene)
    theirs = np.unique(found.labels[found.labels > 0]).tolist()
    if not 0 < len(theirs) <= MOST_IMPORTED_CLASSES:
        raise Refused(
            f"The file's labels hold {len(theirs)} classes; 1 to {MOST_IMPORTED_CLASSES} can be imported."
        )
    names = {key: found.names.get(key, f"class {key}") for key in theirs}
    ours, classes = _adopt(history, names, {})
    rows = np.flatnonzero((found.labels >= 0) & (marks[SOURCE] == Source.NONE))
    labels = np.array([0, *ours])[np.searchsorted([0, *theirs], found.labels[rows])]
    new = labelled(marks, rows, labels, found.sources[rows], classes)
    if instances is not None:
        new[OBJECT] = imported_ids(marks, instances[rows] * (labels > 0))
    change = marks.change_to(scene, rows, new)
    return Action("Import the file's labels", scene, [change], _changes(history, classes))


def _relabel(history: History, old: int, new: int) -> list[RowChange]:
    """Turn one class into another, or into none (0), in every scene."""
    changes = []
    for scene, tally in history.tallies.items():
        if not tally.classes & {old, new}:
            continue
        marks = history.marks(scene)
        not_old, not_new = marks[rejection(old)], marks[rejection(new)]
        rows = np.flatnonzero((marks[LABEL] == old) | not_old | not_new)
        layers = marks.take(rows)
        layers[LABEL][layers[LABEL] == old] = new
        layers[OBJECT][layers[LABEL] == 0] = 0
        layers.pop(rejection(old), None)
        # "Not a chair" may still be a stool, so only rows that are neither stay rejected.
        layers[rejection(new)] = not_old[rows] & not_new[rows]
        said = np.any([values for name, values in layers.items() if name != SOURCE], axis=0)
        layers[SOURCE][~said] = Source.NONE
        changes.append(marks.change_to(scene, rows, layers))
    return changes


def _adopt(
    history: History, names: Mapping[int, str], colors: Mapping[int, str]
) -> tuple[list[int], dict[int, LabelClass]]:
    """Our id for each of a file's classes, and those classes. A new one keeps its id if it can."""
    classes, used, ids = history.classes, history.used_class_ids(), []
    for their_id, name in names.items():
        name = _tidy(name) or f"class {their_id}"
        class_id = _named(classes, name)
        if class_id is None:
            # After the others if possible, so that their digit keys stay as they are.
            candidates = chain([max(used, default=0) + 1], range(1, LARGEST_CLASS_ID))
            free = (key for key in candidates if key not in used and key <= LARGEST_CLASS_ID)
            keeps = 0 < their_id <= LARGEST_CLASS_ID and their_id not in used
            class_id = their_id if keeps else next(free)
            taken = [known.color for known in classes.values()]
            color = colors.get(their_id, "")
            if not re.match(COLOR, color) or color in taken:
                color = min(PALETTE, key=taken.count)
            classes[class_id] = LabelClass(name=name, color=color)
            used.add(class_id)
        ids.append(class_id)
    return ids, {class_id: classes[class_id] for class_id in ids}


def _changes(history: History, classes: Mapping[int, LabelClass | None]) -> list[RecordChange]:
    return [history.set_record("class", key, value) for key, value in classes.items()]


def _find(history: History, class_id: int, *, unlocked: bool = False) -> LabelClass:
    known = history.classes.get(class_id)
    if known is None:
        raise Refused("That class no longer exists.")
    if unlocked and known.locked:
        raise Refused(f"The class “{known.name}” is locked. Unlock it first.")
    return known


def _named(classes: Mapping[int, LabelClass], name: str) -> int | None:
    same = (key for key, known in classes.items() if known.name.casefold() == name.casefold())
    return next(same, None)


def _tidy(name: str) -> str:
    return " ".join(name.split())[:LONGEST_NAME]


def _free_name(history: History, name: str, but: int | None = None) -> str:
    name = _tidy(name)
    if not name:
        raise Refused("A class needs a name.")
    if _named(history.classes, name) not in (None, but):
        raise Refused(f"There is already a class “{name}”.")
    return name
