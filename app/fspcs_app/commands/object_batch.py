"""Finding the objects in files, with the checks and the resuming of any other batch."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

import numpy as np

import coseg
from coseg import LabelError, Scene, Source
from coseg.io import box_files, formats
from fspcs_app.commands.batch import Batch, Found, Job
from fspcs_app.commands.console import Report
from fspcs_app.commands.earlier import Earlier, copy_files, digest, earlier_boxes
from fspcs_app.commands.settings import DetectSettings
from fspcs_app.commands.supports import Labelled

_DETECTOR_SCORE = 0.5


class SplitBatch(Batch):
    """Segments each scene, and splits its classes. The output is the .json; other files go beside it."""

    VERB, EXPORT = "Searched", "labelcloud"
    settings: DetectSettings

    @cached_property
    def _lesson(self) -> str:
        only = tuple(self.settings.only or ())
        return digest([], super()._lesson, only, self.settings.min_score, box_files.VERSION)

    def _files(self, scene: Scene, output: Path) -> list[Path]:
        copy = copy_files(scene, _copy(output, scene)) if self.settings.points else []
        return [output, *filter(None, [self._table(output)]), *copy]

    def _earlier(self, scene: Scene, output: Path) -> Earlier:
        boxes = earlier_boxes(scene, output, self._table(output))
        copy = super()._earlier(scene, _copy(output, scene)) if self.settings.points else boxes
        return Earlier(boxes.run if boxes.run == copy.run else "", copy.labels)

    def _learn(self, report: Report) -> tuple[int, ...]:
        """Get the model ready, and return the classes that are wanted."""
        classes, names = self._load(report), self._supports.names
        spelled = {str(key): key for key in classes}
        spelled |= {names[key].casefold(): key for key in classes if key in names}
        for word in self.settings.only or ():
            if word.casefold() not in spelled:
                known = ", ".join(names.get(key, str(key)) for key in classes)
                raise LabelError(f"--only {word}: there is no such class. Use one of {known}.")
        return tuple(spelled[word.casefold()] for word in self.settings.only or ()) or classes

    def _load(self, report: Report) -> tuple[int, ...]:
        return super()._learn(report)

    def _find(self, scene: Scene, report: Report) -> Found:
        labelled, encoded = self._segment(scene, report)
        known = _given_objects(scene, labelled)
        return labelled, coseg.find_objects(encoded, labelled.labels, labelled.confidence, known=known)

    def _write(self, job: Job, found: Found, earlier: Earlier) -> list[str]:
        scene, (labelled, objects) = job.scene, found
        assert objects is not None
        is_wanted = np.isin(objects.classes, self._classes if self.settings.only else objects.classes)
        objects = objects.where(is_wanted & (objects.scores >= (self.settings.min_score or 0)))
        if self.settings.points:
            earlier.refuse_loss(labelled, copy := _copy(job.output, scene))
            coseg.write_scene(copy, scene, **labelled._asdict(), instances=objects.instances, run=job.run)
        for path in filter(None, [job.output, self._table(job.output)]):
            coseg.write_boxes(path, scene, objects, names=labelled.names, run=job.run)

        counts = zip(*np.unique(objects.classes, return_counts=True), strict=True)
        return [f"{labelled.name(key)}: {count:,}" for key, count in counts] or ["no objects"]

    def _table(self, output: Path) -> Path | None:
        return output.with_suffix(formats.BOX_TABLE) if self.settings.csv else None


class DetectorBatch(SplitBatch):
    """Runs a trained detector. A row belongs to the surest box that holds it."""

    def _check_supports(self) -> None:
        if self.settings.support or self.settings.classes:
            raise coseg.CosegError(
                f"{self.settings.model}: a detector finds the classes it was trained on. "
                "Leave out --support and --classes."
            )

    def _load(self, report: Report) -> tuple[int, ...]:
        from coseg.detector import Detector

        assert self.settings.model
        self._detector = Detector.load(self.settings.model, self.settings.device)
        self._supports.add_names(dict(enumerate(self._detector.names, 1)), self.settings.model)
        return tuple(self._supports.names)

    def _find(self, scene: Scene, report: Report) -> Found:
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
        if self.settings.points:
            return self._supports.over(scene, labels, confidence), objects
        # The scene's own labels need not be numbered like the detector's.
        sources = np.full(len(scene), Source.PREDICTED)
        return Labelled(labels, confidence, sources, self._supports.names), objects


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


def _copy(output: Path, scene: Scene) -> Path:
    return output.with_name(scene.path.resolve().name if scene.path.is_dir() else scene.path.name)
