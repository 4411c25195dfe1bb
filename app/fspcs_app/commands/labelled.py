"""The labelled scenes that a command trains on: a folder of files, or an annotation project."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

import coseg
from fspcs_app.errors import Refused
from fspcs_app.project import Project
from fspcs_app.project.marks import LABEL
from fspcs_training.datasets.labelled import LabelledScene, from_files


def labelled_scenes(
    source: Path,
    *,
    unlabelled: int = -1,
    label_field: str | None = None,
    units: str | None = None,
    up: str | None = None,
    columns: list[str] | None = None,
) -> Iterator[LabelledScene]:
    """Read them one at a time. The options are for files: a project knows its own scenes."""
    if is_project(source):
        return _finished_scenes(source)
    read = partial(coseg.read_scene, units=units, up=up, columns=columns)
    return from_files(source, read, unlabelled=unlabelled, field=label_field)


def is_project(source: Path) -> bool:
    return (source / "project.sqlite").is_file()


def _finished_scenes(folder: Path) -> Iterator[LabelledScene]:
    """In a scene that is done, whatever has no class is background."""
    try:
        project = Project(folder)
    except Refused as error:
        remedy = "Close the app, or use a copy of the project."
        raise Refused(str(error).replace("Choose another folder with --project.", remedy)) from error
    with closing(project):
        done = [entry for key, entry in project.catalog.entries.items() if project.status(key) == "done"]
        if not done:
            raise Refused(f"{folder}: no scene is done. Accept some in fspcs-annotate, or press Shift+D.")
        names = {key: known.name for key, known in project.history.classes.items()}
        for entry in done:
            scene = project.catalog.load(entry.id)
            labels = np.where(scene.valid, project.history.marks(entry.id)[LABEL].astype(np.int32), -1)
            yield LabelledScene(entry.name, scene, labels, names)
