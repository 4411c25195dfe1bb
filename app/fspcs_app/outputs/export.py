"""Scenes with their labels, and classes that can be used elsewhere."""

import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import BaseModel

import coseg
from coseg import Source
from coseg.io.export import OBJECT_EXPORTS, export_names
from coseg.io.table import spreadsheet
from fspcs_app.assist.assistant import Assistant, Proposals, Untaught
from fspcs_app.assist.jobs import patiently
from fspcs_app.assist.lessons import Lesson
from fspcs_app.assist.objects import all_objects
from fspcs_app.project.marks import LABEL, SOURCE, Marks
from fspcs_app.project.objects import settled_objects


class Wanted(BaseModel):
    """A key of `coseg.EXPORTS`, and whether open proposals and proposed objects go with what is settled."""

    to: str = "same"
    proposals: bool = True
    objects: bool = False


def export_scene(assistant: Assistant, scene: int, folder: Path, wanted: Wanted) -> Path:
    """One file to send, made in `folder`: a zip if the export takes several."""
    name = Path(coseg.export_name(assistant.project.catalog[scene].name, wanted.to))
    files = _write(assistant, scene, folder / "scene" / name, wanted)
    if len(files) == 1 and wanted.to in OBJECT_EXPORTS:
        return files[0]  # labelCloud looks for the scene's own name.
    if len(files) == 1:
        return files[0].rename(folder / f"{name.stem}.labelled{name.suffix}")
    return Path(shutil.make_archive(str(folder / f"{name.stem}.labelled"), "zip", folder / "scene"))


def _write(assistant: Assistant, scene: int, path: Path, wanted: Wanted) -> list[Path]:
    """Export into an empty folder and list its files. Rows that nobody settled are predicted, or -1."""
    project = assistant.project
    points, classes = project.catalog.load(scene), project.history.classes
    proposals = _proposals(assistant, scene) if wanted.proposals else None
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
    values = {"labels": labels, "confidence": confidence, "sources": sources}
    objects = _objects(assistant, scene, marks, proposals, wanted)
    coseg.export_scene(path, points, wanted.to, **values, objects=objects, names=names)
    return [file for file in sorted(path.parent.rglob("*")) if file.is_file()]


def export_dataset(assistant: Assistant, folder: Path, wanted: Wanted) -> Path:
    """A zip of every scene that is not new, with a table of the classes and one of the scenes."""
    project = assistant.project
    classes = [(key, known.name, known.color) for key, known in project.history.classes.items()]
    scenes, scratch, taken = [("scene", "status", "problem")], folder / "scene", set[str]()
    path = folder / f"{project.folder.name}.zip"
    entries = project.catalog.entries
    outputs = export_names((Path(entry.name) for entry in entries.values()), wanted.to)
    with zipfile.ZipFile(path, "w") as archive:
        for key, entry in entries.items():
            status, problem, files = project.status(key), "", []
            try:
                if status != "new":
                    files = _write(assistant, key, scratch / outputs[Path(entry.name)], wanted)
            except coseg.CosegError as error:
                problem = str(error)
            names = [file.relative_to(scratch).as_posix() for file in files]
            # A mesh names its own textures, and another may name its alike.
            place = "scenes" if taken.isdisjoint(map(str.lower, names)) else f"scenes/{key}"
            taken.update(map(str.lower, names))
            for file, name in zip(files, names, strict=True):
                archive.write(file, f"{place}/{name}")
            shutil.rmtree(scratch, ignore_errors=True)
            scenes.append((entry.name, status, problem))
        archive.writestr("classes.csv", spreadsheet([("id", "name", "color"), *classes]))
        archive.writestr("scenes.csv", spreadsheet(scenes))
    return path


def export_classes(assistant: Assistant, folder: Path) -> Path:
    """Save what the model learns from, for `fspcs segment --classes` or another project."""
    path = folder / f"{assistant.project.folder.name}.fspcs"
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
    return path


def _objects(
    assistant: Assistant, scene: int, marks: Marks, proposals: Proposals | None, wanted: Wanted
) -> "coseg.Objects | None":
    """None where nobody has worked on objects, which leaves any instance ids in the file as they are."""
    project = assistant.project
    if wanted.objects:
        with suppress(coseg.ImageModelError):  # As for proposals.
            return patiently(lambda: all_objects(assistant, scene, marks, proposals))
    if marks.last_object:
        return settled_objects(project.history, scene, project.catalog.load(scene), marks)
    return None


def _proposals(assistant: Assistant, scene: int) -> Proposals | None:
    try:
        return patiently(lambda: assistant.propose(scene))
    except (Untaught, coseg.ImageModelError):
        return None  # No proposals are on the screen either, and work by hand must still get out.
