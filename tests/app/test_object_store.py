"""How a project keeps its objects."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from stage import write_stage

from coseg import FileLabels, Source
from fspcs_app.errors import Conflict, Refused
from fspcs_app.project import Project, classes, edits, objects
from fspcs_app.project.marks import LABEL, OBJECT, SOURCE
from fspcs_app.project.records import Box, Editor

ME, YOU = Editor("me", "my tab", 2**40), Editor("you", "your tab", 2**40)
CHAIR, TABLE = 1, 2


@pytest.fixture
def history(project):
    for name in ("chair", "table"):
        project.history.do(YOU, classes.add, name)
    return project.history


def edit(history, verb, rows, label):
    history.do(ME, edits.edit, 1, verb, np.array(rows), np.full(len(rows), label))


def settle(history, verb, rows, label=CHAIR, by=ME, **options):
    count = len(rows)
    history.do(by, objects.settle, 1, verb, np.array(rows), np.full(count, label), np.zeros(count), **options)


def layer(history, name):
    return history.marks(1)[name][:7].tolist()


def test_accepting_labels_the_proposals_and_spares_paint_and_other_objects(history):
    edit(history, "paint", [0], CHAIR)
    edit(history, "paint", [1], TABLE)
    settle(history, "accept", [3])
    settle(history, "accept", [0, 1, 2, 3])
    assert layer(history, OBJECT) == [2, 0, 2, 1, 0, 0, 0]
    assert layer(history, LABEL)[:4] == [CHAIR, TABLE, CHAIR, CHAIR]
    assert layer(history, SOURCE)[:3] == [Source.PAINTED, Source.PAINTED, Source.ACCEPTED]


def test_a_row_leaves_its_object_only_when_it_leaves_the_class(history):
    settle(history, "accept", range(7))
    for row, (verb, label) in enumerate(
        [("paint", CHAIR), ("accept", TABLE), ("paint", TABLE), ("paint", 0), ("reject", CHAIR), ("erase", 0)]
    ):
        edit(history, verb, [row], label)
    assert layer(history, OBJECT) == [1, 1, 0, 0, 0, 0, 1]
    history.do(ME, classes.merge, CHAIR, TABLE)
    assert layer(history, OBJECT) == [1, 1, 0, 0, 0, 0, 1]
    history.do(ME, classes.delete, TABLE)
    assert not any(layer(history, OBJECT))


def test_an_undone_objects_id_goes_to_no_other_even_after_a_restart(project, history):
    settle(history, "accept", [0])
    history.undo(ME, 1)
    project.close()
    with closing(Project(project.folder)) as reopened:
        settle(reopened.history, "accept", [1], by=YOU)
        reopened.history.redo(ME, 1)
        assert layer(reopened.history, OBJECT)[:2] == [1, 2]


def test_a_locked_class_can_be_split_but_gains_no_points(history):
    edit(history, "paint", [0, 1], CHAIR)
    history.do(ME, classes.update, CHAIR, classes.Settings(locked=True))
    settle(history, "split", [0])
    with pytest.raises(Refused, match="locked"):
        settle(history, "accept", [1, 2])
    assert layer(history, OBJECT)[:3] == [1, 0, 0]


def test_an_adjusted_box_outlasts_strokes_and_holds_in_its_own_frame_alone(project, history):
    def box():
        return (
            objects.settled_objects(history, 1, project.catalog.load(1), history.marks(1)).boxes[0].tolist()
        )

    given = Box(numbers=(1, 2, 3, 4, 5, 6, 0.5), frame=project.catalog.load(1).frame.key)
    stale = Editor("me", "old tab", history.revision)
    settle(history, "adjust", range(7), box=given)
    edit(history, "erase", [0], 0)
    assert box() == list(given.numbers)
    with pytest.raises(Conflict):
        settle(history, "refit", [1], keep=1, by=stale)
    project.catalog.set_frame(1, "mm", None)
    assert max(box()[3:6]) < 0.002
    project.catalog.set_frame(1, None, None)
    assert box() == list(given.numbers)


@pytest.mark.parametrize(("theirs", "ours"), [([7, 0, 300], [7, 0, 300]), ([70_000, 0, 9], [2, 0, 1])])
def test_imported_ids_are_kept_where_they_fit(history, theirs, ours):
    found = FileLabels(np.ones(40, int), np.full(40, Source.IMPORTED), {1: "chair"})
    history.do(ME, classes.import_labels, 1, found, np.resize(theirs, 40))
    assert layer(history, OBJECT)[:3] == ours


def test_a_project_of_format_1_opens_with_its_labels_and_its_undo(tmp_path):
    write_stage(tmp_path / "scene.ply", np.random.default_rng(1).random((40, 3)))
    with closing(sqlite3.connect(tmp_path / "project.sqlite")) as connection:
        connection.executescript(Path(__file__).with_name("format_1.sql").read_text())
    with closing(Project(tmp_path)) as project:
        history = project.history
        assert project.database.read("PRAGMA user_version") == [(2,)]
        assert (len(project.catalog.load(1)), project.status(1)) == (40, "done")
        assert [(known.name, known.countable) for known in history.classes.values()] == [
            ("chair", True),
            ("table", True),
        ]
        assert layer(history, LABEL) == [1, 1, 1, 2, 2, 0, 1]
        assert history.redo(ME, 1) == "Erase"
        settle(history, "accept", [1, 2, 6])
        assert layer(history, OBJECT) == [0, 1, 1, 0, 0, 0, 1]
        titles = [history.undo(ME, 1) for _ in range(5)]
        assert titles[0] == "Accept chair 1" and titles[-1] == "Add class table"
        assert not any(layer(history, LABEL))
