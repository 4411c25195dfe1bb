"""Segmenting files into a folder, without losing or overwriting anyone's labels."""

import os
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

import coseg
from coseg import FileError, LabelError, Scene, Source

Report = Callable[[float, str], None]


def plan_outputs(given: list[Path], out: Path) -> dict[Path, Path]:
    """Each scene's output: `out/<name>`, or where names clash, as much of its folders as tells them apart."""
    if out.exists() and not out.is_dir():
        raise FileError(f"{out}: is a file. Give --out a folder.")
    scenes: list[Path] = []
    for path in given:
        found = coseg.find_scenes([path])
        if path.is_dir() and path.resolve() in out.resolve().parents:  # not an earlier run's results
            found = [file for file in found if out.resolve() not in file.resolve().parents]
        scenes += found or [path]  # an empty folder is reported in its turn, like any bad scene

    scenes, namesakes = (
        coseg.find_scenes(scenes) + [path for path in scenes if path.is_dir()],
        defaultdict(list),
    )
    for path in scenes:
        namesakes[path.name.casefold()].append(Path(os.path.abspath(path)).parent)
    return {
        path: out
        / Path(os.path.abspath(path)).relative_to(os.path.commonpath(namesakes[path.name.casefold()]))
        for path in scenes
    }


class Batch:
    """One support applied to many scenes. Files are checked first, since loading the model takes seconds."""

    def __init__(
        self,
        supports: list[Path],
        classes: Path | None,
        scenes: list[Path],
        *,
        unlabelled: int,
        image_model: str | None,
        device: str | None,
    ) -> None:
        self._classes, self._unlabelled = classes, unlabelled
        self._image_model, self._device = image_model, device
        self._inputs = {
            _identity(path) for path in [*supports, *scenes, *filter(None, [classes])] if path.exists()
        }
        self._painted = [self._read_support(path) for path in supports]
        if not classes and not any((painted.labels > 0).any() for _, painted in self._painted):
            files = ", ".join(map(str, supports))
            raise LabelError(
                f"{files}: no class is painted. Label some points 1 or more; predictions do not count."
            )
        self._names: dict[int, str] = {}
        for scene, painted in self._painted:
            self._names = _merge_names(self._names, painted.names, scene.path)
        self._support: coseg.Support | None = None

    def open(self, path: Path, output: Path) -> Scene:
        """Read a scene, and refuse it if writing `output` would destroy anything."""
        if path.is_dir():
            raise FileError(
                f"{path}: the folder holds no {' or '.join(coseg.SUFFIXES)} file. Check the path."
            )
        if output.exists() and _identity(output) in self._inputs:
            raise FileError(f"{output}: the output would overwrite an input. Give --out another folder.")
        return coseg.read_scene(path)

    def learn(self, report: Report) -> None:
        """Load the model and learn the classes, unless that is done."""
        if self._support:
            return
        report(0, "Loading the model")
        self._model = coseg.Segmenter(image_model=self._image_model, device=self._device)
        examples: list[tuple] = []
        if self._classes:
            saved = coseg.load_classes(self._classes, self._model)
            self._names = _merge_names(self._names, saved.names, self._classes)
            examples += saved.examples
        self._model.image_model.load()
        examples += [(self._encode(scene, report), painted.labels) for scene, painted in self._painted]
        self._support = self._model.learn(examples)

    def segment(self, scene: Scene, output: Path, report: Report) -> str:
        """Write the scene with its labels, and return a summary."""
        assert self._support, "call learn first"
        start = time.perf_counter()
        # A field named `label` stays as it is beside ours. Labels in `scalar_label` keep their rows.
        own = coseg.read_labels(scene, self._unlabelled) if scene.column("scalar_label") is not None else None
        names = _merge_names(self._names, _names_in_use(own), scene.path) if own else self._names
        shot = self._support.shots.get(scene.content_hash)
        prediction = self._model.segment(
            shot.example.encoded if shot else self._encode(scene, report), self._support
        )

        labels, confidence = prediction.labels.copy(), prediction.confidence.copy()
        sources = np.where(labels >= 0, Source.PREDICTED, Source.NONE)
        given = [painted for support, painted in self._painted if support.content_hash == scene.content_hash]
        for known in given:
            rows = (known.labels >= 0) & (known.labels == labels)
            sources[rows] = known.sources[rows]
        if own:
            rows = own.labels >= 0
            labels[rows], confidence[rows], sources[rows] = own.labels[rows], 1, own.sources[rows]
        _check_replaceable(output, scene, labels, sources)
        coseg.write_scene(output, scene, labels=labels, confidence=confidence, sources=sources, names=names)

        parts = [f"{len(scene):,} points"]
        for key in self._support.classes:
            rows = labels == key
            found = (
                f"{rows.sum():,} ({rows.mean():.1%}, confidence {confidence[rows].mean():.2f})"
                if rows.any()
                else "none"
            )
            parts.append(f"{_printable(names.get(key, f'class {key}'))}: {found}")
        if kept := np.count_nonzero((labels >= 0) & (sources != Source.PREDICTED)):
            parts.append(f"{kept:,} kept their labels")
        if invalid := np.count_nonzero(~scene.valid):
            parts.append(f"{invalid:,} have no coordinates")
        return f"{output}: {'; '.join(parts)}; {time.perf_counter() - start:.1f} s"

    def _encode(self, scene: Scene, report: Report) -> "coseg.EncodedScene":
        return self._model.encode(
            scene, progress=lambda done, stage: report(done, f"{scene.path.name}: {stage}")
        )

    def _read_support(self, path: Path) -> tuple[Scene, coseg.FileLabels]:
        scene = coseg.read_scene(path)
        painted = coseg.read_labels(scene, self._unlabelled)
        if painted is None:
            raise LabelError(
                f"{path}: has no field named label or scalar_label. Paint it in fspcs-annotate first."
            )
        return scene, painted


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name of one file: links, and other spellings."""
    return path.stat().st_dev, path.stat().st_ino


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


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


def _check_replaceable(output: Path, scene: Scene, labels: np.ndarray, sources: np.ndarray) -> None:
    """An earlier result for this scene may be replaced, unless it holds labels that the new one lacks."""
    if not output.exists():
        return
    earlier = coseg.read_scene(output)
    stored = coseg.read_labels(earlier) if earlier.column("scalar_source") is not None else None
    if stored is None or earlier.content_hash != scene.content_hash:
        raise FileError(
            f"{output}: exists, and is no earlier result for this scene. Move it, or change --out."
        )
    if ((stored.labels >= 0) & ((stored.labels != labels) | (sources == Source.PREDICTED))).any():
        raise FileError(f"{output}: holds painted labels that would be lost. Move it, or change --out.")
