"""From a project's marks to proposals for any of its scenes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import coseg
from fspcs_app.assist.encodings import Encodings
from fspcs_app.assist.jobs import Jobs, Priority
from fspcs_app.assist.lessons import Lesson, example_of_marks, example_of_saved
from fspcs_app.errors import Refused
from fspcs_app.project import Project
from fspcs_app.project.marks import LABEL, Marks, count_labels
from fspcs_app.project.proposals import Summary
from fspcs_app.recent import Recent

if TYPE_CHECKING:
    from coseg import EncodedScene, Example, Prediction, Segmenter, Support


class Untaught(Refused):
    def __init__(self) -> None:
        super().__init__("Paint a class first: the model has nothing to learn from.")


@dataclass(frozen=True)
class Proposals:
    """A prediction as the app shows it.

    Attributes:
        labels: (N,) uint16 class ids; 0 on rows that have a label or have rejected that class.
        doubt: (N,) float32, 0..1; 0 on rows that a person has settled.
        draft: Whether they rest on a rough encoding, of this scene or of a painted one.
    """

    scene: int
    labels: np.ndarray
    doubt: np.ndarray
    marks: Marks
    lesson: Lesson
    basis: str
    prediction: Prediction
    draft: bool

    @property
    def shown(self) -> np.ndarray:
        """(N,) uint16: each row's label, or else its proposal."""
        return np.maximum(self.marks[LABEL], self.labels)


class Assistant:
    """Methods raise `Pending` while a scene that they need is being encoded."""

    def __init__(self, project: Project, open_model: Callable[[], Segmenter]) -> None:
        self.project = project
        # Each thread that runs torch keeps a pool of its own, and with two pools a stroke takes far longer.
        self._thinker = ThreadPoolExecutor(1, "thinker")
        # Encoding takes every core, so it pauses while a stroke is being answered.
        self.jobs = Jobs(give_way=lambda: self._thinker.submit(lambda: None).result())
        self.encodings = Encodings(project, self.jobs, open_model)
        self._supports: Recent[Lesson, Support] = Recent(2)
        self._examples: Recent[tuple[int, int, str, tuple[int, ...]], Example] = Recent(1)
        self._predictions: Recent[tuple[str, Lesson], Prediction] = Recent(4)

    @property
    def thresholds(self) -> dict[int, float]:
        return {key: known.threshold for key, known in self.project.history.classes.items()}

    def is_up_to_date(self, scene: int) -> bool:
        summary = self.project.proposals.summaries.get(scene)
        shape = self.project.catalog[scene].facts.working_hash
        basis = Lesson.of(self.project, scene).digest(shape, self.thresholds)
        return summary is not None and summary.basis == basis

    def propose(
        self,
        scene: int,
        trial: Mapping[int, float] | None = None,
        priority: Priority = Priority.NOW,
        *,
        or_draft: bool = False,
    ) -> Proposals:
        """`trial` stands in for the thresholds of some classes, while a slider is being dragged.

        With `or_draft`, rough encodings will do for the time being.
        """
        with self.project.database.lock:
            lesson, marks = Lesson.of(self.project, scene), self.project.history.marks(scene)
        if not lesson.classes:
            raise Untaught
        encoded = self.encodings.of_scene(scene, priority, or_draft=or_draft)
        shape = self.project.catalog[scene].facts.working_hash
        thresholds = self.thresholds | dict(trial or {})
        prediction, draft = self._predictions.get((shape, lesson)), False
        if prediction is None:
            prediction, draft = self._thinker.submit(
                self._predict, encoded, lesson, priority, or_draft
            ).result()
            if not draft:
                self._predictions.put((shape, lesson), prediction)
        prediction = prediction.with_thresholds({k: v for k, v in thresholds.items() if k in lesson.classes})

        unsettled = (marks[LABEL] == 0) & ~marks.background(lesson.classes)
        labels = (prediction.labels.clip(0) * unsettled).astype(np.uint16)
        for class_id, rejected in marks.rejections.items():
            labels[rejected & (labels == class_id)] = 0
        doubt = prediction.uncertainty * unsettled
        return Proposals(
            scene, labels, doubt, marks, lesson, lesson.digest(shape, thresholds), prediction, draft
        )

    def remember(self, proposals: Proposals) -> None:
        """Keep proposals for the dataset view and the quality report."""
        summary = Summary(
            basis=proposals.basis,
            proposed=count_labels(proposals.labels),
            doubt=float((proposals.doubt > 0.5).mean()),
        )
        with self.project.database.lock:
            marked = self.project.history.tally(proposals.scene).classes
            reviewed = self.project.history.review(proposals.scene).done or ()
            untouched = set(proposals.lesson.classes) - marked - set(reviewed)
            self.project.proposals.put(proposals.scene, summary, proposals.labels, untouched)

    def segment_points(self, points: coseg.Scene, name: str, scene: int) -> np.ndarray:
        """(n,) labels for a cloud of its own, from the support that serves `scene`."""
        lesson = Lesson.of(self.project, scene)
        if not lesson.classes:
            raise Untaught
        encoded = self.encodings.of(points, name, Priority.PREVIEW)
        thresholds = {key: value for key, value in self.thresholds.items() if key in lesson.classes}
        prediction, _ = self._thinker.submit(self._predict, encoded, lesson, Priority.NOW, False).result()
        return prediction.with_thresholds(thresholds).labels

    def examples(
        self, lesson: Lesson, priority: Priority = Priority.NOW, *, or_draft: bool = False
    ) -> list[Example]:
        self.encodings.make_room(len(lesson.scenes))
        self._examples.size = len(lesson.scenes) + 2
        examples = []
        for scene, revision, shape in lesson.scenes:
            key = (scene, revision, shape, lesson.classes)
            example = self._examples.get(key)
            if example is None or example.encoded.is_draft:
                encoded = self.encodings.of_scene(scene, priority, or_draft=or_draft)
                example = example_of_marks(encoded, self.project.history.marks(scene), lesson.classes)
            examples.append(self._examples.put(key, example))
        for file in sorted({file for file, _, _ in lesson.saved}):
            ids = {theirs: ours for name, theirs, ours in lesson.saved if name == file}
            saved = self.encodings.saved_classes(file).examples
            examples += [example_of_saved(example, ids, lesson.classes) for example in saved]
        return examples

    def _predict(
        self, encoded: EncodedScene, lesson: Lesson, priority: Priority, or_draft: bool
    ) -> tuple[Prediction, bool]:
        """The prediction, and whether it rests on a draft."""
        model, support = self.encodings.model(), self._supports.get(lesson)
        if support is None or support.is_draft:
            support = self._supports.put(
                lesson, model.learn(self.examples(lesson, priority, or_draft=or_draft))
            )
        return model.segment(encoded, support), encoded.is_draft or support.is_draft
