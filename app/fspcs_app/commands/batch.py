"""The steps that take a scene from its file to a labelled copy: read, label, write."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

import coseg
from coseg import Scene, Source
from fspcs_app.commands.console import Outcome, Report
from fspcs_app.commands.earlier import Earlier, copy_files, digest, earlier_copy, stamps
from fspcs_app.commands.naming import Inputs
from fspcs_app.commands.options import split_names
from fspcs_app.commands.settings import Settings
from fspcs_app.commands.supports import Labelled, Supports
from fspcs_app.imports import collector_paused
from fspcs_assets import DEFAULT_WEIGHTS

Found = tuple[Labelled, "coseg.Objects | None"]


@dataclass(frozen=True)
class Job:
    """A scene that is still to do. `earlier` is what its outputs held when they had these `stamps`."""

    scene: Scene
    output: Path
    run: str
    earlier: Earlier
    stamps: list[tuple[int, ...]]


class Batch:
    """One support applied to many scenes. Files are checked first, since loading the model takes seconds.

    Each step may have a thread of its own. A fault of one scene becomes its outcome; only one that would
    stop every scene is raised.
    """

    VERB, EXPORT = "Segmented", "same"

    def __init__(self, settings: Settings, scenes: list[Path]) -> None:
        if settings.cache and settings.cache.is_file():
            raise coseg.FileError(f"{settings.cache}: is a file. Give --cache a folder.")
        self.settings, self._columns = settings, split_names(settings.columns)
        self._supports = Supports(settings, scenes)
        self._check_supports()
        self._inputs = Inputs([*self._supports.files, *scenes])
        self._classes: tuple[int, ...] = ()

    def read(self, path: Path, output: Path) -> Job | Outcome:
        """The scene with what is known of its outputs, unless it is done already or cannot be."""
        settings = self.settings
        try:
            self._inputs.protect(output)
            scene = coseg.read_scene(path, units=settings.units, up=settings.up, columns=self._columns)
            run = digest([scene.path, *scene.attachments], self._lesson, scene.working_hash)
            files = self._files(scene, output)
            self._inputs.protect(*files)
            before, earlier = stamps(files), self._earlier(scene, output)
        except coseg.CosegError as error:
            return Outcome("failed", str(error))
        if earlier.run == run and not settings.redo:
            return Outcome("skipped", f"{output}: already done with this support")
        return Job(scene, output, run, earlier, before)

    def label(
        self, job: Job | Outcome, report: Report = lambda fraction, stage: None
    ) -> Callable[[], Outcome]:
        """Do the model's work on what `read` gave, and return the step that writes the result."""
        if isinstance(job, Outcome):
            return lambda: job
        if not self._classes:
            report(0, "Loading the model")
            self._classes = self._learn(lambda fraction, stage: report(0, stage))
        start = time.perf_counter()
        try:
            return partial(self._finish, job, self._find(job.scene, report), start)
        except coseg.ImageModelError:
            raise
        except coseg.CosegError as error:
            return partial(Outcome, "failed", str(error))

    def _finish(self, job: Job, found: Found, start: float) -> Outcome:
        scene, output, earlier = job.scene, job.output, job.earlier
        try:
            # A person, or the scene before this one, may have written there while the model worked.
            if stamps(self._files(scene, output)) != job.stamps:
                earlier = self._earlier(scene, output)
            parts = self._write(job, found, earlier)
        except coseg.CosegError as error:
            return Outcome("failed", str(error))
        frame = [str(scene.frame)] if scene.frame.key != coseg.Frame().key else []
        parts = [f"{len(scene):,} points", *frame, *parts, f"{time.perf_counter() - start:.1f} s."]
        return Outcome("written", " ".join([f"{output}: {'; '.join(parts)}", *scene.remarks]))

    # What follows is particular to segmenting. Other batches replace it.

    def _check_supports(self) -> None:
        self._supports.check()

    @cached_property
    def _lesson(self) -> str:
        """A digest of all that decides the result, apart from the scene itself."""
        settings = self.settings
        files = [settings.model or DEFAULT_WEIGHTS, *filter(None, [settings.classes])]
        return digest(
            files, self._supports.paint, settings.unlabelled, settings.image_model, settings.quality
        )

    def _files(self, scene: Scene, output: Path) -> list[Path]:
        return copy_files(scene, output)

    def _earlier(self, scene: Scene, output: Path) -> Earlier:
        return earlier_copy(scene, output, self._columns)

    def _learn(self, report: Report) -> tuple[int, ...]:
        """Get the model ready, and return its classes."""
        settings = self.settings
        with collector_paused():
            self._model = coseg.Segmenter(
                settings.model,
                image_model=settings.image_model,
                quality=settings.quality,
                device=settings.device,
                # With a limit, a batch larger than the cache would evict each scene just before its turn.
                cache=coseg.EncodingCache(settings.cache, max_bytes=None) if settings.cache else None,
            )
        examples: list[tuple] = []
        if settings.classes:
            saved = coseg.load_classes(settings.classes, self._model)
            self._supports.add_names(saved.names, settings.classes)
            examples += saved.examples
        examples += [(self._encode(scene, report), given.labels) for scene, given in self._supports.painted]
        self._support = self._model.learn(examples)
        return self._support.classes

    def _find(self, scene: Scene, report: Report) -> Found:
        return self._segment(scene, report)[0], None

    def _segment(self, scene: Scene, report: Report) -> tuple[Labelled, coseg.EncodedScene]:
        shot = self._support.shots.get(scene.content_hash)
        encoded = shot.example.encoded if shot else self._encode(scene, report)
        prediction = self._model.segment(encoded, self._support)
        return self._supports.over(scene, prediction.labels, prediction.confidence), encoded

    def _encode(self, scene: Scene, report: Report) -> coseg.EncodedScene:
        name = scene.path.name
        return self._model.encode(scene, progress=lambda done, stage: report(done, f"{name}: {stage}"))

    def _write(self, job: Job, found: Found, earlier: Earlier) -> list[str]:
        """Write the result, and return the parts of its summary."""
        scene, (labelled, _) = job.scene, found
        earlier.refuse_loss(labelled, job.output)
        coseg.write_scene(job.output, scene, **labelled._asdict(), run=job.run)

        parts = [f"{labelled.name(key)}: {_share(labelled, key)}" for key in self._classes]
        if kept := np.count_nonzero((labelled.labels >= 0) & (labelled.sources != Source.PREDICTED)):
            parts.append(f"{kept:,} kept their labels")
        if invalid := np.count_nonzero(~scene.valid):
            parts.append(f"{invalid:,} have no coordinates")
        return parts + [f"labels are in {file.name}" for file in copy_files(scene, job.output)[1:]]


def _share(labelled: Labelled, class_id: int) -> str:
    sure = labelled.confidence[labelled.labels == class_id]
    share = len(sure) / len(labelled.labels)
    return f"{len(sure):,} ({share:.1%}, confidence {sure.mean():.2f})" if len(sure) else "none"
