"""Which of a project's marks the model learns from, and in what form."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import coseg
from fspcs_app.project import Project
from fspcs_app.project.marks import LABEL, Marks

if TYPE_CHECKING:
    from coseg import EncodedScene, Example

# More would slow every stroke in a large project, and the latest corrections matter most.
LABELLED_SCENES_PER_CLASS = 6
REJECTED_SCENES_PER_CLASS = 3


@dataclass(frozen=True)
class Lesson:
    """Names everything that a support is made from, so equal lessons give equal supports.

    Attributes:
        scenes: Each scene, the revision of its marks, and the hash of its working copy.
        saved: Each saved file, the id of a class in it, and the project's class for that id.
        classes: The classes that have an example.
    """

    scenes: tuple[tuple[int, int, str], ...]
    saved: tuple[tuple[str, int, int], ...]
    classes: tuple[int, ...]

    @classmethod
    def of(cls, project: Project, scene: int | None = None) -> Lesson:
        """The latest marks of each class, and always those of `scene`, the one to be segmented."""
        history, classes = project.history, project.history.classes
        usable = project.catalog.entries.keys() - project.catalog.problems.keys()
        tallies = {key: tally for key, tally in history.tallies.items() if key in usable}
        latest = sorted(tallies, key=lambda key: -tallies[key].revision)
        chosen = {scene} if scene in tallies and tallies[scene].classes else set()
        for class_id in classes:
            labelled = [key for key in latest if class_id in tallies[key].labelled]
            rejected = [key for key in latest if class_id in tallies[key].rejected]
            chosen.update(labelled[:LABELLED_SCENES_PER_CLASS], rejected[:REJECTED_SCENES_PER_CLASS])
        saved = tuple((*origin, key) for key, known in classes.items() for origin in known.saved)
        taught = {key for *_, key in saved}.union(*(tallies[key].labelled for key in chosen))
        scenes = tuple(
            (key, tallies[key].revision, project.catalog[key].facts.working_hash) for key in sorted(chosen)
        )
        return cls(scenes, saved, tuple(sorted(taught)))

    def digest(self, working_hash: str, thresholds: Mapping[int, float]) -> str:
        return hashlib.sha256(repr((self, working_hash, sorted(thresholds.items()))).encode()).hexdigest()[
            :16
        ]


def example_of_marks(encoded: EncodedScene, marks: Marks, classes: Collection[int]) -> Example:
    return _example(encoded, marks[LABEL].astype(np.int32), marks.rejections, classes)


def example_of_saved(saved: Example, ids: Mapping[int, int], classes: Collection[int]) -> Example:
    """A saved example in the project's ids. Its background speaks only of the file's classes."""
    labels = np.zeros(len(saved.labels), np.int32)
    rejected: dict[int, np.ndarray] = {}
    for theirs, ours in ids.items():
        labels[saved.labels == theirs] = ours
    for theirs, ours in ids.items():
        denied = (labels == 0) & ((saved.labels >= 0) | saved.rejected.get(theirs, False))
        # Where two saved classes were merged, a row must be neither.
        rejected[ours] = rejected.get(ours, True) & denied
    return _example(saved.encoded, labels, rejected, classes)


def _example(
    encoded: EncodedScene, labels: np.ndarray, rejected: Mapping[int, np.ndarray], classes: Collection[int]
) -> Example:
    """From (N,) labels with 0 for unlabelled to the library's, where 0 is none of `classes`."""
    unlabelled = labels == 0
    rejected = {key: mask & unlabelled for key, mask in rejected.items() if key in classes}
    background = unlabelled.copy()
    for class_id in classes:
        background &= rejected.get(class_id, False)
    labels[unlabelled & ~background] = -1
    partly = {key: rest for key, mask in rejected.items() if (rest := mask & ~background).any()}
    return coseg.Example(encoded, labels, partly)
