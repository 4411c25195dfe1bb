"""What a batch learns from, and how the labels that people gave win over its predictions."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

import coseg
from coseg import FileError, FileLabels, LabelError, Scene, Source
from coseg.io.labels import own_fields
from fspcs_app.commands.options import split_names
from fspcs_app.commands.settings import Settings


class Labelled(NamedTuple):
    """(N,) labels, confidence and `Source` values, and the classes' names."""

    labels: np.ndarray
    confidence: np.ndarray
    sources: np.ndarray
    names: dict[int, str]

    def name(self, class_id: int) -> str:
        return self.names.get(class_id, f"class {class_id}")


class Supports:
    """The painted scenes with their labels, and the names of the classes. Reading them needs no model."""

    def __init__(self, settings: Settings, scenes: list[Path]) -> None:
        self._settings, among = settings, {path.resolve() for path in scenes}
        paths = coseg.find_scenes(settings.support or [])
        self.painted = [self._read(path, is_scene=path.resolve() in among) for path in paths]
        self.names: dict[int, str] = {}
        for scene, given in self.painted:
            self.add_names(given.names, scene.path)

    @property
    def files(self) -> list[Path]:
        read = [path for scene, _ in self.painted for path in (scene.path, *scene.attachments)]
        return [*read, *filter(None, [self._settings.classes])]

    @property
    def paint(self) -> list[str]:
        """For each painted scene, a text that changes with its points, its labels or their names."""
        return sorted(repr((scene.working_hash, _hash(given), given.names)) for scene, given in self.painted)

    def check(self) -> None:
        """Refuse supports that teach no class."""
        if classes := self._settings.classes:
            if not classes.is_file():
                raise FileError(f"{classes}: missing, or not a file of saved classes. Check the path.")
        elif not self.painted:
            raise coseg.CosegError(
                "There is nothing to learn from. Give --support painted.ply or --classes FILE."
            )
        elif not any((given.labels > 0).any() for _, given in self.painted):
            files = ", ".join(str(scene.path) for scene, _ in self.painted)
            raise LabelError(
                f"{files}: no class is painted. Label some points 1 or more; predictions do not count."
            )

    def add_names(self, names: dict[int, str], path: Path) -> None:
        self.names = _merged(self.names, names, path)

    def over(self, scene: Scene, labels: np.ndarray, confidence: np.ndarray) -> Labelled:
        """(N,) predictions, but for the rows that a person has labelled in the scene or as a support."""
        labels, confidence, names = labels.copy(), confidence.copy(), self.names
        sources = np.where(labels >= 0, np.uint8(Source.PREDICTED), np.uint8(Source.NONE))
        for support, given in self.painted:
            if support.content_hash == scene.content_hash:
                rows = (given.labels >= 0) & (given.labels == labels)
                sources[rows] = given.sources[rows]
        # Another program's labels stay as they are beside ours. Labels in our field keep their rows.
        has_ours = own_fields(scene) or scene.column("scalar_label") is not None
        if has_ours and (own := coseg.read_labels(scene, self._settings.unlabelled)):
            in_use = {key: name for key, name in own.names.items() if (own.labels == key).any()}
            names, rows = _merged(names, in_use, scene.path), own.labels >= 0
            labels[rows], confidence[rows], sources[rows] = own.labels[rows], 1, own.sources[rows]
        return Labelled(labels, confidence, sources, names)

    def _read(self, path: Path, *, is_scene: bool) -> tuple[Scene, FileLabels]:
        settings = self._settings
        try:
            scene = coseg.read_scene(path, columns=split_names(settings.columns))
        except FileError:
            if is_scene or not settings.columns:
                raise
            scene = coseg.read_scene(path)  # the columns are those of the scenes, without a label
        # The scenes' frame need not be the support's, so it applies only where that is not known.
        scene = scene.with_frame(
            units=settings.units if is_scene or scene.frame.units_from == "default" else None,
            up=settings.up if is_scene or scene.frame.up_from == "default" else None,
        )
        given = coseg.read_labels(scene, settings.unlabelled, field=settings.label_field)
        if given is None:
            raise LabelError(
                f"{path}: has no field named label or scalar_label. "
                "Paint it in fspcs-annotate first, or give --label-field."
            )
        return scene, given


def _hash(given: FileLabels) -> str:
    return hashlib.sha256(given.labels.tobytes() + given.sources.tobytes()).hexdigest()


def _merged(names: dict[int, str], more: dict[int, str], path: Path) -> dict[int, str]:
    for key in names.keys() & more.keys():
        if names[key].casefold() != more[key].casefold():
            raise LabelError(
                f"{path}: class {key} is {more[key]!r} here but {names[key]!r} in the support. "
                "Use files from one project, or renumber the classes."
            )
    return more | names
