"""Finding the objects in files, with the checks and the resuming of any other batch."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import coseg
from coseg import LabelError, Scene, Source
from coseg.io import box_files, formats
from fspcs_app.commands.batch import Batch, Earlier, Labelled, Report, Settings, digest, stranger

if TYPE_CHECKING:
    from coseg.detector import Detector

_DETECTOR_SCORE = 0.5


@dataclass(frozen=True)
class DetectSettings(Settings):
    only: tuple[str, ...] = ()
    min_score: float | None = None
    csv: bool = False
    points: bool = False


class SplitBatch(Batch):
    """Segments each scene, and splits its classes. The output is the .json; other files go beside it."""

    VERB = "Searched"
    settings: DetectSettings

    @cached_property
    def _lesson(self) -> str:
        return digest([], super()._lesson, self.settings.only, self.settings.min_score, box_files.VERSION)

    def _earlier_result(self, scene: Scene, output: Path) -> Earlier:
        run, table = box_files.run_of(output, scene) if output.exists() else "", _table(output)
        if run is None:
            raise stranger(output)
        if self.settings.csv and table.exists() and not (run and box_files.is_table_of(table, output)):
            raise stranger(table)
        if self.settings.csv and not table.exists():
            run = ""
        if not self.settings.points:
            return Earlier(run, None)
        self._inputs.protect(copy := _copy(output, scene))
        earlier = super()._earlier_result(scene, copy)
        return Earlier(run if run == earlier.run else "", earlier.labels)

    def _produce(self, scene: Scene, output: Path, earlier: Earlier, run: str, report: Report) -> str:
        start = time.perf_counter()
        labelled, objects = self._find(scene, report)
        is_wanted = np.isin(objects.classes, self._wanted or objects.classes)
        objects = objects.where(is_wanted & (objects.scores >= (self.settings.min_score or 0)))
        if self.settings.points:
            self._write(scene, _copy(output, scene), labelled, earlier, run, objects.instances)
        coseg.write_boxes(output, scene, objects, names=labelled.names, run=run)
        if self.settings.csv:
            coseg.write_boxes(_table(output), scene, objects, names=labelled.names)

        classes, counts = np.unique(objects.classes, return_counts=True)
        parts = [f"{labelled.name(key)}: {count:,}" for key, count in zip(classes, counts, strict=True)]
        return self._summary(scene, output, parts or ["no objects"], start)

    def _learn(self, report: Report) -> None:
        classes = self._load(report)
        spelled = {str(key): key for key in classes}
        spelled |= {self._names[key].casefold(): key for key in classes if key in self._names}
        for word in self.settings.only:
            if word.casefold() not in spelled:
                known = ", ".join(self._names.get(key, str(key)) for key in classes)
                raise LabelError(f"--only {word}: there is no such class. Use one of {known}.")
        self._wanted = [spelled[word.casefold()] for word in self.settings.only]

    def _load(self, report: Report) -> tuple[int, ...]:
        """Get the model ready, unless it is, and return its classes."""
        super()._learn(report)
        assert self._support
        return self._support.classes

    def _find(self, scene: Scene, report: Report) -> tuple[Labelled, coseg.Objects]:
        prediction = self._predict(scene, report)
        labelled = self._with_given(scene, prediction.labels, prediction.confidence)
        known = _given_objects(scene, labelled)
        return labelled, coseg.find_objects(
            prediction.encoded, labelled.labels, labelled.confidence, known=known
        )


class DetectorBatch(SplitBatch):
    """Runs a trained detector. A row belongs to the surest box that holds it."""

    def _check_teachers(self) -> None:
        if self.settings.supports or self.settings.classes:
            raise coseg.CosegError(
                f"{self.settings.model}: a detector finds the classes it was trained on. "
                "Leave out --support and --classes."
            )

    @cached_property
    def _detector(self) -> Detector:
        from coseg.detector import Detector

        assert self.settings.model
        return Detector.load(self.settings.model, self.settings.device)

    def _load(self, report: Report) -> tuple[int, ...]:
        self._names = dict(enumerate(self._detector.names, 1))
        return tuple(self._names)

    def _find(self, scene: Scene, report: Report) -> tuple[Labelled, coseg.Objects]:
        report(0, f"{scene.path.name}: Detecting")
        least = _DETECTOR_SCORE if self.settings.min_score is None else self.settings.min_score
        found = self._detector.detect(scene, min_score=least)
        objects = coseg.Objects.in_boxes(
            scene,
            np.array([each.class_index + 1 for each in found], np.int32),
            np.array([each.box for each in found]).reshape(-1, 7),
            np.array([each.score for each in found]),
        )
        labels = np.where(scene.valid, np.append(objects.classes, 0)[objects.places()], -1)
        confidence = np.append(objects.scores, 0)[objects.places()]
        if not self.settings.points:  # the scene's own labels need not be numbered like the detector's
            return Labelled(labels, confidence, np.full(len(scene), Source.PREDICTED), self._names), objects
        return self._with_given(scene, labels, confidence), objects


def batch_for(model: Path | None) -> type[SplitBatch]:
    if model is None:
        return SplitBatch
    from coseg.checkpoint import configuration_of
    from coseg.detector import CONFIGURATION

    return DetectorBatch if configuration_of(model) == CONFIGURATION else SplitBatch


def _given_objects(scene: Scene, labelled: Labelled) -> coseg.Objects | None:
    """The objects that the file has on rows that keep their labels."""
    labels = np.where(labelled.sources == Source.PREDICTED, -1, labelled.labels)
    instances = coseg.read_instances(scene, labels)
    return None if instances is None else coseg.Objects.fit(scene, labels, instances)


def _table(output: Path) -> Path:
    return output.with_suffix(formats.BOX_TABLE)


def _copy(output: Path, scene: Scene) -> Path:
    return output.with_name(scene.path.resolve().name if scene.path.is_dir() else scene.path.name)
