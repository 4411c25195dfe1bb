"""Segmenting files into a folder, without losing or overwriting anyone's labels."""

import filecmp
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

import coseg
from coseg import FileError, LabelError, Scene, Source
from coseg.io import formats
from coseg.io.instances import OWN_FIELDS
from coseg.io.labels import own_fields
from fspcs_app.commands.naming import Inputs
from fspcs_assets import DEFAULT_WEIGHTS

Report = Callable[[float, str], None]


class Outcome(NamedTuple):
    """What became of one scene, and the line that says so."""

    status: Literal["written", "skipped", "failed"]
    text: str


class Labelled(NamedTuple):
    """(N,) labels, confidence and `Source` values, and the classes' names."""

    labels: np.ndarray
    confidence: np.ndarray
    sources: np.ndarray
    names: dict[int, str]

    def name(self, class_id: int) -> str:
        return self.names.get(class_id, f"class {class_id}")


class Earlier(NamedTuple):
    """The run that wrote an output, and its (N,) labels but for predictions."""

    run: str
    labels: np.ndarray | None


@dataclass(frozen=True)
class Settings:
    """The options of `fspcs segment`: all that a worker needs to make a `Batch` of its own."""

    supports: list[Path]
    classes: Path | None
    scenes: list[Path]
    unlabelled: int = -1
    label_field: str | None = None
    units: str | None = None
    up: str | None = None
    columns: list[str] | None = None
    model: Path | None = None
    image_model: str | None = None
    quality: str | None = None
    device: str | None = None
    redo: bool = False


class Batch:
    """One support applied to many scenes. Files are checked first, since loading the model takes seconds."""

    VERB = "Segmented"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        if settings.classes and not settings.classes.is_file():
            raise FileError(f"{settings.classes}: missing, or not a file of saved classes. Check the path.")
        self._painted = [self._read_support(path) for path in settings.supports]
        self._check_teachers()
        attached = [path for scene, _ in self._painted for path in scene.attachments]
        self._inputs = Inputs(
            [*settings.supports, *attached, *settings.scenes, *filter(None, [settings.classes])]
        )
        self._names: dict[int, str] = {}
        for scene, painted in self._painted:
            self._names = _merge_names(self._names, painted.names, scene.path)
        self._support: coseg.Support | None = None

    def process(self, path: Path, output: Path, report: Report = lambda fraction, stage: None) -> Outcome:
        """Segment one scene unless that is done. Only a fault that would stop every scene is raised."""
        settings = self.settings
        try:
            self._inputs.protect(output)
            scene = coseg.read_scene(path, units=settings.units, up=settings.up, columns=settings.columns)
            run = digest([scene.path, *scene.attachments], self._lesson, scene.working_hash)
            earlier = self._earlier_result(scene, output)
        except coseg.CosegError as error:
            return Outcome("failed", str(error))
        if earlier.run == run and output.exists() and not settings.redo:
            return Outcome("skipped", f"{output}: already done with this support")
        self._learn(lambda fraction, stage: report(0, stage))
        try:
            return Outcome("written", self._produce(scene, output, earlier, run, report))
        except coseg.CosegError as error:
            return Outcome("failed", str(error))

    def _check_teachers(self) -> None:
        settings = self.settings
        if not settings.supports and not settings.classes:
            raise coseg.CosegError(
                "There is nothing to learn from. Give --support painted.ply or --classes FILE."
            )
        if not settings.classes and not any((painted.labels > 0).any() for _, painted in self._painted):
            files = ", ".join(map(str, settings.supports))
            raise LabelError(
                f"{files}: no class is painted. Label some points 1 or more; predictions do not count."
            )

    @cached_property
    def _lesson(self) -> str:
        """A digest of all that decides the labels, apart from the scene itself."""
        files = [self.settings.model or Path(DEFAULT_WEIGHTS), *filter(None, [self.settings.classes])]
        paint = [
            (
                scene.working_hash,
                hashlib.sha256(p.labels.tobytes() + p.sources.tobytes()).hexdigest(),
                p.names,
            )
            for scene, p in self._painted
        ]
        options = self.settings.unlabelled, self.settings.image_model, self.settings.quality
        return digest(files, sorted(map(repr, paint)), *options)

    def _earlier_result(self, scene: Scene, output: Path) -> Earlier:
        """Refuses any file at `output` that is not one."""
        refusal = stranger(output)
        if not formats.has_room(scene.format):
            copy, output = output, formats.companion(output)
            self._inputs.protect(output)
            if copy.exists() and not output.exists() and not filecmp.cmp(copy, scene.path, shallow=False):
                raise refusal
        if not output.exists():
            return Earlier("", None)
        earlier = coseg.read_scene(output, columns=None if scene.format == "text" else self.settings.columns)
        stored = coseg.read_labels(earlier) if own_fields(earlier) else None
        if stored is None or earlier.content_hash != scene.content_hash:
            raise refusal
        if not earlier.notes.run and earlier.column(*OWN_FIELDS) is not None:  # reviewed objects
            raise refusal
        return Earlier(earlier.notes.run, stored.labels)

    def _learn(self, report: Report) -> None:
        """Load the model and learn the classes, unless that is done."""
        if self._support:
            return
        report(0, "Loading the model")
        self._model = coseg.Segmenter(
            self.settings.model,
            image_model=self.settings.image_model,
            quality=self.settings.quality,
            device=self.settings.device,
        )
        examples: list[tuple] = []
        if classes := self.settings.classes:
            saved = coseg.load_classes(classes, self._model)
            self._names = _merge_names(self._names, saved.names, classes)
            examples += saved.examples
        self._model.model.load()
        examples += [(self._encode(scene, report), painted.labels) for scene, painted in self._painted]
        self._support = self._model.learn(examples)

    def _produce(self, scene: Scene, output: Path, earlier: Earlier, run: str, report: Report) -> str:
        """Write the scene's result, and return a summary."""
        assert self._support
        start = time.perf_counter()
        prediction = self._predict(scene, report)
        labelled = self._with_given(scene, prediction.labels, prediction.confidence)
        self._write(scene, output, labelled, earlier, run)

        labels, confidence, sources, _ = labelled
        parts = []
        for key in self._support.classes:
            rows = labels == key
            found = (
                f"{rows.sum():,} ({rows.mean():.1%}, confidence {confidence[rows].mean():.2f})"
                if rows.any()
                else "none"
            )
            parts.append(f"{labelled.name(key)}: {found}")
        if kept := np.count_nonzero((labels >= 0) & (sources != Source.PREDICTED)):
            parts.append(f"{kept:,} kept their labels")
        if invalid := np.count_nonzero(~scene.valid):
            parts.append(f"{invalid:,} have no coordinates")
        if not formats.has_room(scene.format):
            parts.append(f"labels are in {formats.companion(output).name}")
        return self._summary(scene, output, parts, start)

    def _predict(self, scene: Scene, report: Report) -> "coseg.Prediction":
        assert self._support
        shot = self._support.shots.get(scene.content_hash)
        return self._model.segment(
            shot.example.encoded if shot else self._encode(scene, report), self._support
        )

    def _with_given(self, scene: Scene, labels: np.ndarray, confidence: np.ndarray) -> Labelled:
        """(N,) predictions, but for the rows that a person has labelled in the scene or as a support."""
        # Another program's labels stay as they are beside ours. Labels in our field keep their rows.
        has_ours = own_fields(scene) or scene.column("scalar_label") is not None
        own = coseg.read_labels(scene, self.settings.unlabelled) if has_ours else None
        names = _merge_names(self._names, _names_in_use(own), scene.path) if own else self._names
        labels, confidence = labels.copy(), confidence.copy()
        sources = np.where(labels >= 0, np.uint8(Source.PREDICTED), np.uint8(Source.NONE))
        given = [painted for support, painted in self._painted if support.content_hash == scene.content_hash]
        for known in given:
            rows = (known.labels >= 0) & (known.labels == labels)
            sources[rows] = known.sources[rows]
        if own:
            rows = own.labels >= 0
            labels[rows], confidence[rows], sources[rows] = own.labels[rows], 1, own.sources[rows]
        return Labelled(labels, confidence, sources, names)

    def _write(
        self,
        scene: Scene,
        output: Path,
        labelled: Labelled,
        earlier: Earlier,
        run: str,
        instances: np.ndarray | None = None,
    ) -> None:
        old, is_predicted = earlier.labels, labelled.sources == Source.PREDICTED
        if old is not None and ((old >= 0) & ((old != labelled.labels) | is_predicted)).any():
            raise FileError(f"{output}: holds painted labels that would be lost. Move it, or change --out.")
        coseg.write_scene(output, scene, **labelled._asdict(), instances=instances, run=run)

    def _summary(self, scene: Scene, output: Path, parts: list[str], start: float) -> str:
        frame = [str(scene.frame)] if scene.frame.key != coseg.Frame().key else []
        parts = [f"{len(scene):,} points", *frame, *parts, f"{time.perf_counter() - start:.1f} s."]
        return " ".join([f"{output}: {'; '.join(parts)}", *scene.remarks])

    def _encode(self, scene: Scene, report: Report) -> "coseg.EncodedScene":
        return self._model.encode(
            scene, progress=lambda done, stage: report(done, f"{scene.path.name}: {stage}")
        )

    def _read_support(self, path: Path) -> tuple[Scene, coseg.FileLabels]:
        settings = self.settings
        is_scene = path.resolve() in map(Path.resolve, settings.scenes)
        try:
            scene = coseg.read_scene(path, columns=settings.columns)
        except FileError:
            if is_scene or not settings.columns:
                raise
            scene = coseg.read_scene(path)  # the columns are those of the scenes, without a label
        # The scenes' frame need not be the support's, so it applies only where that is not known.
        scene = scene.with_frame(
            units=settings.units if is_scene or scene.frame.units_from == "default" else None,
            up=settings.up if is_scene or scene.frame.up_from == "default" else None,
        )
        painted = coseg.read_labels(scene, settings.unlabelled, field=settings.label_field)
        if painted is None:
            raise LabelError(
                f"{path}: has no field named label or scalar_label. "
                "Paint it in fspcs-annotate first, or give --label-field."
            )
        return scene, painted


def stranger(output: Path) -> FileError:
    return FileError(f"{output}: exists, and is no earlier result for this scene. Move it, or change --out.")


def digest(files: list[Path], *values: object) -> str:
    total = hashlib.sha256(repr(values).encode(errors="replace"))
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:32]


def _names_in_use(labels: coseg.FileLabels) -> dict[int, str]:
    return {key: name for key, name in labels.names.items() if (labels.labels == key).any()}


def _merge_names(names: dict[int, str], more: dict[int, str], path: Path) -> dict[int, str]:
    for key in names.keys() & more.keys():
        if names[key].casefold() != more[key].casefold():
            raise LabelError(
                f"{path}: class {key} is {more[key]!r} here but {names[key]!r} in the support. "
                "Use files from one project, or renumber the classes."
            )
    return more | names
