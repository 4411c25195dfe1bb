"""The small values that a project keeps beside the rows, and the actions that change them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from fspcs_app.project.marks import LABEL, Marks, RowChange, count_labels

LARGEST_CLASS_ID = LARGEST_OBJECT_ID = 65535

Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Size = Annotated[Number, Field(gt=0)]


class LabelClass(BaseModel, frozen=True):
    name: str
    color: str
    threshold: float = 0.5
    locked: bool = False
    countable: bool = True
    """Whether the model splits it into objects, which makes no sense for a floor."""
    saved: tuple[tuple[str, int], ...] = ()
    """Examples from saved classes: a file in the project's `classes/`, and the id in that file."""
    merged: tuple[int, ...] = ()
    """The classes that were merged into this one."""


class Review(BaseModel, frozen=True):
    done: tuple[int, ...] | None = None
    """The classes that existed when the scene was marked as done."""
    removed: bool = False


class Box(BaseModel, frozen=True):
    """An object's box as someone set it, laid out as in `coseg.objects`."""

    numbers: tuple[Number, Number, Number, Size, Size, Size, Number]
    frame: str
    """The units and up axis under which those numbers hold."""


def box_key(scene: int, object_id: int) -> int:
    return scene * (LARGEST_OBJECT_ID + 1) + object_id


class Tally(BaseModel, frozen=True):
    """Rows per class in one scene, so that an overview need not load any labels."""

    revision: int = 0
    labelled: dict[int, int] = {}
    rejected: dict[int, int] = {}

    @classmethod
    def of(cls, marks: Marks, revision: int) -> Tally:
        rejected = {key: int(mask.sum()) for key, mask in marks.rejections.items() if mask.any()}
        return cls(revision=revision, labelled=count_labels(marks[LABEL]), rejected=rejected)

    @property
    def classes(self) -> set[int]:
        return {*self.labelled, *self.rejected}


RECORD_KINDS: dict[str, type[BaseModel]] = {"class": LabelClass, "review": Review, "box": Box}


@dataclass(frozen=True)
class RecordChange:
    """One record before and after. None means that it does not exist."""

    kind: str
    key: int
    before: BaseModel | None
    after: BaseModel | None

    def reversed(self) -> RecordChange:
        return RecordChange(self.kind, self.key, self.after, self.before)

    def to_columns(self) -> tuple[object, ...]:
        sides = (side and side.model_dump_json() for side in (self.before, self.after))
        return self.kind, self.key, *sides

    @classmethod
    def from_columns(cls, kind: str, key: int, *sides: str | None) -> RecordChange:
        parse = RECORD_KINDS[kind].model_validate_json
        before, after = (parse(side) if side else None for side in sides)
        return cls(kind, key, before, after)


@dataclass(frozen=True)
class Action:
    """One step of undo. `scene` is None for an action on the whole project."""

    title: str
    scene: int | None
    rows: Sequence[RowChange] = ()
    records: Sequence[RecordChange] = ()


@dataclass(frozen=True)
class Editor:
    """Who acts, from which browser tab, and the last revision that this tab has shown them."""

    author: str
    tab: str
    seen: int
