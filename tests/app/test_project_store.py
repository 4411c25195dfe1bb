"""What edits mean, and how a project keeps its scenes."""

import io
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from stage import POINTS, write_stage

import coseg
from fspcs_app.assist.lessons import LABELLED_SCENES_PER_CLASS, Lesson, example_of_marks, example_of_saved
from fspcs_app.errors import Conflict, Refused
from fspcs_app.outputs import report
from fspcs_app.project import Project, classes, edits, uploads
from fspcs_app.project.facts import Facts
from fspcs_app.project.marks import LABEL
from fspcs_app.project.proposals import Summary
from fspcs_app.project.records import Editor

ME, YOU = Editor("me", "my tab", 2**40), Editor("you", "your tab", 2**40)


def add(project, *names):
    for name in names:
        project.history.do(ME, classes.add, name)


def edit(project, verb, rows, label, scene=1, by=ME):
    project.history.do(by, edits.edit, scene, verb, np.array(rows), np.full(len(rows), label))


def labels(project, scene=1):
    return project.history.marks(scene)[LABEL][:4].tolist()


def test_background_says_nothing_about_a_class_added_later(project):
    add(project, "chair")
    edit(project, "paint", [0], 1)
    edit(project, "paint", [1], 0)
    assert example_of_marks(None, project.history.marks(1), [1]).labels[:3].tolist() == [1, 0, -1]

    add(project, "table")
    edit(project, "paint", [2], 2)
    example = example_of_marks(None, project.history.marks(1), [1, 2])
    assert example.labels[:4].tolist() == [1, -1, 2, -1]
    assert {key: np.flatnonzero(rows).tolist() for key, rows in example.rejected.items()} == {1: [1]}


def test_saved_background_says_nothing_about_the_projects_other_classes():
    example = example_of_saved(coseg.Example(None, np.array([5, 0, -1, 6])), {5: 2}, [1, 2])
    assert example.labels.tolist() == [2, -1, -1, -1]
    assert {key: rows.tolist() for key, rows in example.rejected.items()} == {2: [False, True, False, True]}


def test_accepting_and_rejecting_leave_other_labels_alone(project):
    add(project, "chair", "table")
    edit(project, "paint", [0], 1)
    edit(project, "accept", [0, 1, 2], 2)
    edit(project, "reject", [0, 1], 2)
    assert labels(project) == [1, 0, 2, 0]


def test_merged_classes_reject_only_what_both_rejected(project):
    add(project, "chair", "stool")
    edit(project, "reject", [0, 1], 1)
    edit(project, "reject", [1, 2], 2)
    project.history.do(ME, classes.merge, 2, 1)
    assert np.flatnonzero(project.history.marks(1).background([1])).tolist() == [1]


def test_a_stale_tab_may_edit_other_rows_but_not_the_same(project):
    add(project, "chair", "table")
    stale = Editor("me", "old tab", project.history.revision)
    edit(project, "paint", [0, 1], 1)
    project.history.do(ME, classes.update, 1, classes.Settings(name="seat"))
    with pytest.raises(Conflict):
        edit(project, "paint", [1, 2], 2, by=stale)
    with pytest.raises(Conflict):
        project.history.do(stale, classes.update, 1, classes.Settings(name="stool"))
    edit(project, "paint", [2], 2, by=stale)
    assert labels(project) == [1, 1, 2, 0]


def test_undo_takes_back_only_ones_own_work(project):
    add(project, "chair", "table")
    edit(project, "paint", [0, 1], 1)
    edit(project, "paint", [1, 2], 2, by=YOU)
    assert "except 1" in project.history.undo(ME, 1)
    assert labels(project) == [0, 2, 2, 0]


def test_undo_stays_in_the_open_scene(project):
    add(project, "chair")
    edit(project, "paint", [0], 1)
    add(project, "table")
    edit(project, "paint", [0], 2, scene=2)
    assert project.history.undo(ME, 1) == "Paint chair"
    assert (labels(project), labels(project, 2)) == ([0, 0, 0, 0], [2, 0, 0, 0])


def test_a_new_edit_ends_redo(project):
    add(project, "chair")
    edit(project, "paint", [0], 1)
    project.history.undo(ME, 1)
    edit(project, "paint", [1], 1)
    with pytest.raises(Refused, match="Nothing to redo"):
        project.history.redo(ME, 1)


def test_status_and_order_follow_the_work(project):
    add(project, "chair")
    assert project.status(1) == "new"
    for scene, doubt in ((1, 0.1), (2, 0.3)):
        project.proposals.put(scene, Summary(basis="", proposed={}, doubt=doubt), np.zeros(40), [1])
    assert (project.status(2), project.review_order()) == ("proposed", [2, 1])
    edit(project, "accept", [0], 1, scene=2)
    assert project.status(2) == "in review"
    project.history.do(ME, edits.set_done, 2, True)
    assert (project.status(2), project.review_order()) == ("done", [1, 2])
    add(project, "table")
    assert project.status(2) == "in review"


def test_a_large_project_learns_from_the_latest_scenes_and_the_open_one(project, tmp_path):
    add(project, "chair")
    for seed in range(3, 11):
        project.catalog.add(
            write_stage(tmp_path / f"{seed}.ply", np.random.default_rng(seed).random((40, 3)))
        )
    for scene in range(1, 11):
        edit(project, "paint", [0], 1, scene=scene)
    latest = list(range(11 - LABELLED_SCENES_PER_CLASS, 11))
    assert [scene for scene, *_ in Lesson.of(project, 2).scenes] == [2, *latest]


def test_the_report_scores_the_first_proposal_and_keeps_names_inert(project):
    add(project, "=cmd()<script>")
    for basis, rows, untouched in (("first", 4, [1]), ("after paint", 30, [])):
        summary = Summary(basis=basis, proposed={}, doubt=0)
        project.proposals.put(1, summary, np.arange(40) < rows, untouched)
    edit(project, "accept", [1, 2, 3], 1)
    edit(project, "paint", [4, 5], 1)
    assert report.measure(project) == []
    project.history.do(ME, edits.set_done, 1, True)
    lines = report.measure(project)
    total = report.as_csv(lines).decode("utf-8-sig").splitlines()[1]
    assert total == "'=cmd()<script>,All scenes,0.5000,0.7500,0.6000,4,5,3,2,3,0"
    page = report.as_html(lines, "<script>")
    assert "50.0%" in page and "<script>" not in page


def test_labels_follow_the_content_of_a_file(project, tmp_path):
    add(project, "chair")
    edit(project, "paint", [0], 1)
    path = tmp_path / "scene1.ply"
    moved = shutil.move(path, tmp_path / "moved.ply")
    with pytest.raises(Refused, match="has gone"):
        project.catalog.load(1)
    write_stage(path)
    for attempt in (lambda: project.catalog.load(1), lambda: project.catalog.add(path)):
        with pytest.raises(Refused, match="points have changed"):
            attempt()

    fresh = project.catalog.start_afresh(1)
    assert list(project.catalog.entries) == [2, fresh.id] and labels(project, fresh.id) == [0, 0, 0, 0]
    assert project.catalog.add(moved).id == 1
    assert len(project.catalog.load(1)) == 40 and labels(project) == [1, 0, 0, 0]
    assert len({entry.name for entry in project.catalog.entries.values()}) == 3


@pytest.mark.parametrize("is_added_again", [False, True])
def test_a_file_saved_again_with_labels_offers_them(project, tmp_path, is_added_again):
    path = tmp_path / "scene1.ply"
    write_stage(path, coseg.read_scene(path).coordinates(), label=np.ones(40, "i4"))
    if is_added_again:
        project.catalog.add(path)
    project.catalog.check_files()
    assert project.catalog[1].facts.label_fields == ("label",) and not project.catalog.problems


def test_a_project_folder_can_move_with_its_uploads(project, tmp_path):
    content = io.BytesIO(write_stage(tmp_path / "stage.ply").read_bytes())
    with uploads.kept(project.folder / "uploads", ("../../..\\up:load.ply", content)) as path:
        scene = project.catalog.add(path)
    assert scene.name == "up_load.ply" and path.parent.parent == project.folder / "uploads"
    project.close()
    with closing(Project(shutil.move(project.folder, tmp_path / "new place"))) as reopened:
        assert len(reopened.catalog.load(scene.id)) == len(POINTS)


def test_a_project_is_refused_while_open_or_from_the_future(project):
    with pytest.raises(Refused, match="has this project open"):
        Project(project.folder)
    project.close()
    with closing(sqlite3.connect(project.database.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(Refused, match="format 99"):
        Project(project.folder)


def test_only_a_closed_room_is_sliced_open():
    assert Facts.of(coseg.Scene.from_arrays(POINTS)).ceiling is not None
    assert Facts.of(coseg.Scene.from_arrays(POINTS[POINTS[:, 2] < 2])).ceiling is None
    assert Facts.of(coseg.Scene.from_arrays(np.zeros((1, 3)))).spacing > 0
