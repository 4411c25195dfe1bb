"""Laws that hold for any run of actions."""

import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from stage import write_stage

from coseg import FileLabels, Source
from fspcs_app.errors import Refused
from fspcs_app.project import Project, classes, edits, objects
from fspcs_app.project.marks import LABEL, OBJECT, SOURCE
from fspcs_app.project.records import Box, Editor

ROWS = 12
ME, YOU = Editor("me", "my tab", 2**40), Editor("you", "your tab", 2**40)

class_ids = st.integers(1, 4)
per_row = st.lists(st.integers(-1, 3), min_size=ROWS, max_size=ROWS).map(np.array)
names = st.sampled_from(["chair", "table", "door", "lamp", "class 1"])


def row_edits(scenes):
    def plan(scene, verb, labels):
        return edits.edit, scene, verb, np.flatnonzero(labels >= 0), labels[labels >= 0]

    return st.builds(plan, scenes, st.sampled_from(["paint", "accept", "reject", "erase"]), per_row)


def settle(history, scene, verb, groups, label, keep):
    rows = np.flatnonzero(groups >= 0)
    box = Box(numbers=(0, 0, 0, 1, 1, label, 0), frame="") if verb == "adjust" else None
    return objects.settle(
        history, scene, verb, rows, np.full(len(rows), label), groups[rows], keep=keep, box=box
    )


def actions(scenes):
    verbs = st.sampled_from(get_args(objects.Verb))
    on_objects = st.tuples(
        st.just(settle), scenes, verbs, per_row, st.integers(1, 3), st.sampled_from([0, 0, 1])
    )
    files = per_row.map(
        lambda labels: FileLabels(labels, np.where(labels < 0, 0, Source.IMPORTED), {2: "table"})
    )
    changes = st.one_of(
        st.builds(classes.Settings, name=names),
        st.builds(classes.Settings, color=st.just("#102030"), threshold=st.floats(0, 1)),
    )
    others = st.one_of(
        st.tuples(st.just(classes.add), names),
        st.tuples(st.just(classes.update), class_ids, changes),
        st.tuples(st.just(classes.merge), class_ids, class_ids),
        st.tuples(st.just(classes.delete), class_ids),
        st.tuples(st.just(classes.import_labels), scenes, files, per_row.map(abs)),
        st.tuples(
            st.just(classes.add_saved), st.just("a.fspcs"), st.dictionaries(class_ids, names), st.just({})
        ),
        st.tuples(st.sampled_from([edits.set_done, edits.set_removed]), scenes, st.booleans()),
    )
    return st.sampled_from([row_edits(scenes), on_objects, others]).flatmap(lambda plans: plans)


locks = st.tuples(st.just(classes.update), class_ids, st.builds(classes.Settings, locked=st.booleans()))
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@contextmanager
def new_project():
    """Two scenes, three classes, and labels in both scenes."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        for name in ("chair", "table", "door"):
            project.history.do(YOU, classes.add, name)
        for seed in (1, 2):
            rng = np.random.default_rng(seed)
            scene = project.catalog.add(write_stage(Path(folder, f"{seed}.ply"), rng.random((ROWS, 3)))).id
            project.history.do(YOU, edits.edit, scene, "paint", np.arange(8), np.arange(8) % 4)
        yield project
        project.close()


def snapshot(project):
    history = project.history
    marks = [
        {name: layer.tolist() for name, layer in history.marks(scene).layers.items() if layer.any()}
        for scene in (1, 2)
    ]
    tallies = [history.tally(scene).model_dump(exclude={"revision"}) for scene in (1, 2)]
    boxes = [history.box(1, key) for key in range(1, 60)]
    return marks, tallies, boxes, history.classes, [history.review(scene) for scene in (1, 2)]


def restarted(project):
    project.close()
    return Project(project.folder)


@quick
@given(st.lists(actions(st.just(1)) | locks, min_size=3, max_size=14))
def test_undo_inverts_every_action_and_redo_repeats_it_across_restarts(plans):
    with new_project() as project:
        states = [snapshot(project)]
        for plan in plans:
            revision = project.history.revision
            with suppress(Refused):
                project.history.do(ME, *plan)
            if project.history.revision > revision:
                states.append(snapshot(project))
            assert snapshot(project) == states[-1]

        project = restarted(project)
        for state in reversed(states[:-1]):
            project.history.undo(ME, 1)
            assert snapshot(project) == state
        project = restarted(project)
        for state in states[1:]:
            project.history.redo(ME, 1)
            assert snapshot(project) == state
        project.close()


scenes = st.integers(1, 2)
steps = st.tuples(
    st.sampled_from([ME, YOU]), actions(scenes) | st.tuples(st.sampled_from(["undo", "redo"]), scenes)
)


def attempt(history, editor, plan):
    with suppress(Refused):
        if isinstance(plan[0], str):
            getattr(history, plan[0])(editor, plan[1])
        else:
            history.do(editor, *plan)


@quick
@given(st.lists(steps, max_size=5), st.lists(steps, min_size=3, max_size=12))
def test_locked_points_never_change_whoever_does_or_undoes_what(before, after):
    def locked_rows():
        found = [history.marks(scene) for scene in (1, 2)]
        return [np.where(marks[LABEL] == locked, marks[SOURCE], 0).tolist() for marks in found]

    with new_project() as project:
        history = project.history
        for step in before:
            attempt(history, *step)
        owner = Editor("owner", "a third tab", 2**40)
        locked = min(history.classes, default=None) or history.do(owner, classes.add, "sofa").records[0].key
        history.do(owner, classes.update, locked, classes.Settings(locked=True))
        rows = locked_rows()
        for step in after:
            attempt(history, *step)
            assert locked_rows() == rows


@quick
@given(st.lists(steps, min_size=3, max_size=16))
def test_marks_stay_consistent_when_two_people_interleave(run):
    with new_project() as project:
        for step in run:
            attempt(project.history, *step)
        for scene in (1, 2):
            marks = project.history.marks(scene)
            said = np.any([marks[LABEL], *marks.rejections.values()], axis=0)
            assert np.array_equal(said, marks[SOURCE] != Source.NONE)
            assert marks[LABEL][marks[OBJECT] > 0].all()
            assert set(marks[LABEL].tolist()) <= {0, *project.history.classes}
            assert not any((mask & (marks[LABEL] == key)).any() for key, mask in marks.rejections.items())
        state = snapshot(project)
        project = restarted(project)
        assert snapshot(project) == state
        project.close()
