"""Scenes with their labels, and classes that can be used elsewhere."""

import zipfile
from pathlib import Path

import numpy as np

import coseg
from coseg import Source
from coseg.io import formats
from fspcs_app.assist.assistant import Assistant, Proposals, Untaught
from fspcs_app.assist.jobs import patiently
from fspcs_app.assist.lessons import Lesson
from fspcs_app.outputs.tables import to_csv
from fspcs_app.project.marks import LABEL, SOURCE


def export_name(name: str, tag: str = "") -> str:
    """A download is one file, so a format that cannot hold both labels and class names becomes a PLY."""
    path = Path(name)
    if formats.BY_SUFFIX.get(path.suffix.lower()) in formats.NOTES_IN_HEADER:
        return f"{path.stem}{tag}{path.suffix}"
    return f"{name}{tag}.ply"


def export_scene(assistant: Assistant, scene: int, path: Path, *, with_proposals: bool) -> None:
    """Write the scene's rows and fields with labels. Rows that nobody settled are predicted, or -1."""
    project = assistant.project
    points, classes = project.catalog.load(scene), project.history.classes
    proposals = _proposals(assistant, scene) if with_proposals else None
    marks = proposals.marks if proposals else project.history.marks(scene)
    settled = (marks[LABEL] > 0) | marks.background(classes)
    labels = np.where(settled, marks[LABEL].astype(np.int32), -1)
    sources = np.where(settled, marks[SOURCE], Source.NONE)
    confidence = settled.astype(np.float32)
    if proposals:
        rest = ~settled & points.valid
        labels[rest], sources[rest] = proposals.labels[rest], Source.PREDICTED
        confidence[rest] = proposals.prediction.confidence[rest]
    names = {key: known.name for key, known in classes.items()}
    coseg.write_scene(path, points, labels=labels, confidence=confidence, sources=sources, names=names)


def export_dataset(assistant: Assistant, path: Path, *, with_proposals: bool) -> None:
    """A zip of every scene that is not new, with a table of the classes and one of the scenes."""
    project = assistant.project
    classes = [(key, known.name, known.color) for key, known in project.history.classes.items()]
    scenes = [("scene", "status", "problem")]
    with zipfile.ZipFile(path, "w") as archive:
        for key, entry in project.catalog.entries.items():
            status, problem = project.status(key), ""
            try:
                if status != "new":
                    scratch = path.with_name(export_name(entry.name))
                    export_scene(assistant, key, scratch, with_proposals=with_proposals)
                    archive.write(scratch, f"scenes/{scratch.name}")
                    scratch.unlink()
            except coseg.CosegError as error:
                problem = str(error)
            scenes.append((entry.name, status, problem))
        archive.writestr("classes.csv", to_csv([("id", "name", "color"), *classes]))
        archive.writestr("scenes.csv", to_csv(scenes))


def export_classes(assistant: Assistant, path: Path) -> None:
    """Save what the model learns from, for `fspcs segment --classes` or another project."""
    lesson = Lesson.of(assistant.project)
    if not lesson.classes:
        raise Untaught
    classes = {key: assistant.project.history.classes[key] for key in lesson.classes}
    coseg.save_classes(
        path,
        patiently(assistant.encodings.model),
        patiently(lambda: assistant.examples(lesson)),
        names={key: known.name for key, known in classes.items()},
        colors={key: known.color for key, known in classes.items()},
    )


def _proposals(assistant: Assistant, scene: int) -> Proposals | None:
    try:
        return patiently(lambda: assistant.propose(scene))
    except (Untaught, coseg.ImageModelError):
        return None  # No proposals are on the screen either, and work by hand must still get out.
