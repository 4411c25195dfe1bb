"""Batch runs, exports and saved classes, through the server and with the real model."""

import csv
import io
import shutil
import subprocess
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from driving import COMMAND, Server, wait_until

import coseg
from coseg import Source
from fspcs_app.assist.jobs import Jobs, Priority, patiently
from fspcs_assets import DEMO_SCENES


def run_batch(api):
    assert api.post("batch/start").status_code == 200
    return wait_until(lambda: (run := api.state()["batch"])["state"] != "running" and run)


def paint_chairs(api, chairs):
    _, mask = chairs[0]
    api.edit("paint", np.flatnonzero(mask)[::2], api.add_class("chair"))
    api.edit("paint", np.flatnonzero(~mask)[::20], 0)


@pytest.fixture(scope="module")
def api(tmp_path_factory, encodings, chairs):
    """The demo rooms, with chairs painted in the first, and a fourth scene whose file has gone."""
    folder = tmp_path_factory.mktemp("dataset")
    (gone := folder / "gone.ply").write_bytes(DEMO_SCENES[0].read_bytes()[:-1] + b"\x01")
    with Server(folder / "project", "--demo", gone, *encodings) as server:
        wait_until(lambda: len(server.api.scenes()) == 4)
        gone.unlink()
        assert "Paint a class first" in server.api.post("batch/start").json()["message"]
        paint_chairs(server.api, chairs)
        yield server.api


def test_a_batch_is_cancelled_and_resumed_and_survives_a_bad_scene(api):
    api.post("batch/start")
    api.post("batch/cancel")
    assert api.state()["batch"]["state"] == "cancelled" and api.scenes()[3]["status"] == "new"
    run = run_batch(api)
    assert (run["state"], run["ended"]) == ("finished", 4) and "gone.ply" in run["faults"][0]
    scenes = api.scenes()
    assert [scenes[key]["status"] for key in (1, 2, 3)] == ["in review", "proposed", "proposed"]
    assert scenes[2]["proposed"] == {"1": (api.proposals(2) == 1).sum()}

    version = api.state()["version"]
    run_batch(api)
    assert api.state()["version"] == version


def test_an_export_says_where_each_label_came_from(api, tmp_path):
    proposals = api.proposals(2)
    wait_until(lambda: api.scenes()[2]["status"] == "proposed")
    accepted = np.flatnonzero(proposals)[::2]
    api.edit("accept", accepted, 1, scene=2)
    api.edit("paint", [accepted[0]], 0, scene=2)
    sources = np.zeros(len(proposals), int)
    sources[accepted], sources[accepted[0]] = Source.ACCEPTED, Source.PAINTED

    archive = zipfile.ZipFile(io.BytesIO(api.get("download", proposals=False).content))
    assert "1,chair,#e69f00" in archive.read("classes.csv").decode()
    kept = coseg.read_scene(archive.extract(f"scenes/{DEMO_SCENES[1].name}", tmp_path))
    assert np.array_equal(kept.fields["scalar_source"], sources)
    assert np.array_equal(kept.fields["scalar_label"], np.choose(sources, [-1, 0, 1]))
    assert coseg.read_labels(kept).names == {1: "chair"}

    api.post("scenes/2/done", done=True)
    total, _ = csv.DictReader(io.StringIO(api.get("report.csv").content.decode("utf-8-sig")))
    assert (int(total["proposed"]), int(total["matched"])) == (proposals.sum(), len(accepted) - 1)


def test_saved_classes_work_in_another_project_and_on_the_command_line(api, tmp_path, encodings, chairs):
    saved = api.get("classes/download").content
    assert len(saved) < 10e6
    scene, truth = chairs[2]
    with Server(tmp_path / "project", shutil.copy(scene.path, tmp_path), *encodings) as server:
        server.api.add_class("door")
        assert (
            "broken.fspcs"
            in server.api.post("classes/upload", files={"file": ("broken.fspcs", saved[:99])}).text
        )
        assert server.api.post("classes/upload", files={"file": ("a.fspcs", saved)}).json() == {
            "names": ["chair"]
        }
        found = server.api.proposals()
        wait_until(lambda: server.api.scenes()[1]["status"] == "proposed")
        server.api.post("history/undo")
        server.api.get("scenes/1/proposals")
        assert server.api.scenes()[1]["status"] == "new"
    assert set(found.tolist()) == {0, 2} and truth[found == 2].mean() > 2 * truth.mean()

    (tmp_path / "a.fspcs").write_bytes(saved)
    segment = [
        Path(COMMAND).with_name("fspcs"),
        "segment",
        "--classes",
        "a.fspcs",
        "--out",
        "out",
        scene.path,
    ]
    subprocess.run(segment, cwd=tmp_path, check=True, capture_output=True)
    labels = coseg.read_scene(tmp_path / "out" / scene.path.name).fields["scalar_label"]
    assert ((labels == 1) == (found == 2)).mean() > 0.99


def test_urgent_work_interrupts_other_work_which_then_runs_again():
    jobs, events, started = Jobs(lambda: None), [], threading.Event()

    def slow(progress):
        events.append("slow")
        started.set()
        while "urgent" not in events:
            progress(0.5, "")

    waiting = jobs.need("slow", "Slow", Priority.AHEAD, slow)
    started.wait()
    jobs.need("urgent", "Urgent", Priority.NOW, lambda _: events.append("urgent"))
    waiting.job.ended.wait()
    assert events == ["slow", "urgent", "slow"]


def test_a_failed_job_reports_its_error_until_it_is_tried_again():
    jobs, attempts = Jobs(lambda: None), []

    def fail(_):
        attempts.append(1)
        raise coseg.CosegError("no luck")

    def ask():
        raise jobs.need("key", "Failing", Priority.NOW, fail)

    for expected in (1, 1, 2):
        if expected == 2:
            jobs.forget_failures()
        with pytest.raises(coseg.CosegError, match="no luck"):
            patiently(ask)
        assert len(attempts) == expected
