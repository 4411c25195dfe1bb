import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from format_samples import contents, labelling, sample, write_back
from plyfile import PlyData, PlyElement

import coseg
from coseg import Source
from coseg.encoders.views.image_model import ImageModel
from fspcs_app.commands.batch import Batch
from fspcs_app.commands.naming import plan_outputs
from fspcs_app.commands.settings import Settings


def spawn(folder, *arguments):
    command = [Path(sys.executable).with_name("fspcs"), "segment", *arguments]
    return psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def save(path, scene, **fields):
    columns = {name: scene.fields[name] for name in scene.fields.dtype.names} | fields
    path.parent.mkdir(exist_ok=True)
    PlyData(
        [PlyElement.describe(np.rec.fromarrays(list(columns.values()), names=list(columns)), "vertex")]
    ).write(path)


@pytest.fixture
def folder(tmp_path, meeting_room):
    small = meeting_room.scene.take(np.arange(0, 3000))
    save(tmp_path / "scan.ply", small)
    save(tmp_path / "painted.ply", small, label=(np.arange(3000) < 100).astype("i4"))
    save(tmp_path / "blank.ply", small, label=np.zeros(3000, "i4"))
    (tmp_path / "empty.ply").touch()
    (tmp_path / "no scans").mkdir()
    return tmp_path


@pytest.fixture
def cached(tmp_path, meeting_room, dining_room):
    """The option for a cache that holds both rooms."""
    for room in (meeting_room, dining_room):
        coseg.EncodingCache(tmp_path / "cache").put(room.encoded)
    return "--cache", tmp_path / "cache"


@pytest.mark.parametrize("most_rows", [10**7, 1], ids=["overlapped", "one at a time"])
def test_a_batch_goes_on_past_a_bad_scene_and_keeps_existing_labels(
    fspcs, tmp_path, monkeypatch, cached, meeting_room, dining_room, most_rows
):
    monkeypatch.setattr("fspcs_app.commands.running._MOST_ROWS_TO_OVERLAP", most_rows)
    paint = meeting_room.dabs(chair=4).astype("i4")
    own = np.where(np.arange(len(dining_room.scene)) < 50, 9, -1).astype("f4")
    save(tmp_path / "a" / "salle é.ply", meeting_room.scene, label=paint)
    save(tmp_path / "b" / "salle é.ply", dining_room.scene, scalar_label=own)
    (tmp_path / "a" / "cut.ply").write_bytes(dining_room.scene.path.read_bytes()[:5000])

    status, said, complaint = fspcs(
        "segment", *cached, "--support", "a/salle é.ply", "--out", "out", "a", "b"
    )
    assert (status, len(complaint.splitlines())) == (1, 1)
    assert "cut.ply: it is cut off" in complaint
    assert said.count("class 4: ") == 2

    first, second = (PlyData.read(tmp_path / "out" / name / "salle é.ply")["vertex"] for name in "ab")
    np.testing.assert_array_equal(first["label"], paint)
    np.testing.assert_array_equal(first["scalar_source"] != Source.PREDICTED, paint >= 0)
    np.testing.assert_array_equal(second["scalar_label"] == 9, own == 9)
    np.testing.assert_array_equal(second["x"], dining_room.scene.fields["x"])
    assert dining_room.iou(second["scalar_label"] == 4, "chair") > 0.5


def test_a_second_run_replaces_predictions_but_nothing_else(fspcs, folder, segmenter, meeting_room):
    example = meeting_room.encoded, meeting_room.dabs(chair=2)
    coseg.save_classes(folder / "a.fspcs", segmenter, [example], names={2: "chair"})
    scene, ones = coseg.read_scene(folder / "scan.ply"), np.ones(3000)
    for name, source in [("scan.ply", Source.PREDICTED), ("painted.ply", Source.PAINTED)]:
        coseg.write_scene(folder / "out" / name, scene, labels=ones, confidence=ones, sources=ones * source)
    shutil.copy(meeting_room.scene.path, folder / "out" / "blank.ply")
    before = {name: (folder / "out" / name).read_bytes() for name in ("painted.ply", "blank.ply")}

    status, _, complaint = fspcs("segment", "--classes", "a.fspcs", "--out", "out", "scan.ply", *before)
    assert status == 1
    assert "would be lost" in complaint
    assert "no earlier result" in complaint
    assert all((folder / "out" / name).read_bytes() == content for name, content in before.items())
    assert coseg.read_labels(coseg.read_scene(folder / "out" / "scan.ply")).names == {2: "chair"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--support", "gone.ply", "--out", "out", "scan.ply"], "gone.ply: cannot be read"),
        (["--support", "scan.ply", "--out", "out", "scan.ply"], "scan.ply: has no field named label"),
        (["--support", "blank.ply", "--out", "out", "scan.ply"], "blank.ply: no class is painted"),
        (
            ["--support", "painted.ply", "--unlabelled", "1", "--out", "out", "scan.ply"],
            "no class is painted",
        ),
        (["--support", "painted.ply", "--out", "out", "empty.ply"], "empty.ply: the file is empty"),
        (["--support", "painted.ply", "--out", "out", "no scans"], "no scans: the folder holds no"),
        (["--support", "painted.ply", "--out", ".", "scan.ply"], "would overwrite an input"),
        (["--support", "painted.ply", "--out", "blank.ply", "scan.ply"], "blank.ply: is a file"),
        (
            ["--support", "painted.ply", "--image-model", "no scans", "--out", "out", "scan.ply"],
            "--image-model FOLDER",
        ),
        (["--support", "painted.ply", "--cache", "blank.ply", "--out", "out", "scan.ply"], "Give --cache a"),
        (
            ["--support", "painted.ply", "--up", "w", "--out", "out", "scan.ply", "blank.ply"],
            "'w' is not known",
        ),
        (["--out", "out", "scan.ply"], "nothing to learn from"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(fspcs, folder, arguments, message):
    before = {path: path.read_bytes() for path in folder.rglob("*.ply")}
    status, _, complaint = fspcs("segment", *arguments)
    assert (status, len(complaint.splitlines())) == (1, 1)
    assert message in complaint
    assert {path: path.read_bytes() for path in folder.rglob("*.ply")} == before


def test_a_changed_support_needs_no_image_model_for_cached_scenes(
    fspcs, tmp_path, cached, monkeypatch, meeting_room, dining_room
):
    monkeypatch.setattr(ImageModel, "load", lambda self: pytest.fail("the image model was loaded"))
    for name in ("chair", "table"):
        save(tmp_path / "painted.ply", meeting_room.scene, label=meeting_room.rows(name).astype("i4"))
        assert (
            fspcs("segment", *cached, "--support", "painted.ply", "--out", "out", dining_room.scene.path)[0]
            == 0
        )
        labels = coseg.read_scene(tmp_path / "out" / dining_room.scene.path.name).column("scalar_label")
        assert dining_room.iou(labels == 1, name) > 0.5


def test_a_missing_image_model_stops_the_batch_at_the_first_scene_that_needs_it(
    fspcs, folder, cached, monkeypatch, meeting_room
):
    def refuse(self):
        raise coseg.ImageModelError("It is offline.")

    monkeypatch.setattr(ImageModel, "load", refuse)
    save(folder / "room.ply", meeting_room.scene, label=meeting_room.dabs(chair=1).astype("i4"))
    scenes = "room.ply", "scan.ply", "blank.ply"
    status, _, complaint = fspcs("segment", *cached, "--support", "room.ply", "--out", "out", *scenes)
    assert (status, complaint) == (1, "fspcs: It is offline.\n")
    assert [path.name for path in (folder / "out").iterdir()] == ["room.ply"]


def test_paint_that_is_saved_while_the_model_works_is_not_overwritten(
    tmp_path, cached, meeting_room, dining_room
):
    save(tmp_path / "painted.ply", meeting_room.scene, label=meeting_room.dabs(chair=1).astype("i4"))
    scene, output, ones = dining_room.scene, tmp_path / "out.ply", np.ones(len(dining_room.scene))
    batch = Batch(Settings([scene.path], tmp_path, [tmp_path / "painted.ply"], cache=cached[1]), [scene.path])
    finish = batch.label(batch.read(scene.path, output))
    coseg.write_scene(output, scene, labels=ones, confidence=ones, sources=ones * Source.PAINTED)
    assert "would be lost" in finish().text
    assert (coseg.read_labels(coseg.read_scene(output)).labels == 1).all()


def test_ctrl_c_leaves_no_partial_file(tmp_path, cached, meeting_room, dining_room):
    save(tmp_path / "painted.ply", meeting_room.scene, label=meeting_room.dabs(chair=1).astype("i4"))
    (tmp_path / "scans").mkdir()
    for index in range(30):
        shutil.copy(dining_room.scene.path, tmp_path / "scans" / f"{index}.ply")
    with spawn(tmp_path, *cached, "--support", "painted.ply", "--out", "out", "scans") as run:
        run.stdout.readline()
        run.send_signal(signal.SIGINT)
        said, complaint = run.stdout.read(), run.stderr.read()
    assert (run.returncode, complaint.strip()) == (130, "")
    written = list((tmp_path / "out").iterdir())
    assert len(written) < 30 and "Segmented" not in said
    assert {coseg.read_scene(path).content_hash for path in written} == {dining_room.scene.content_hash}


def test_outputs_mirror_folders_only_where_names_clash(tmp_path):
    for name in ("x/a/room.ply", "x/b/c/ROOM.PLY", "x/hall.ply", "x/out/hall.ply"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    outputs = plan_outputs([tmp_path / "x", tmp_path / "x/a/../hall.ply"], tmp_path / "x/out")
    assert sorted(str(path.relative_to(tmp_path / "x/out")) for path in outputs.values()) == [
        "a/room.ply",
        "b/c/ROOM.PLY",
        "hall.ply",
    ]


def test_every_kind_of_output_is_skipped_until_its_support_or_its_scene_changes(tmp_path):
    names = ["a.laz", "a.e57", "a.csv", "pointcept"]
    scenes = [sample(tmp_path / "in", name) for name in names]
    support = write_back(coseg.read_scene(scenes[0]), tmp_path / "support").path

    def statuses():
        batch = Batch(Settings(scenes, tmp_path / "out", [support], cache=tmp_path / "cache"), scenes)
        return [batch.label(batch.read(path, tmp_path / "out" / path.name))().status for path in scenes]

    assert statuses() == ["written"] * 4
    before = contents(tmp_path)
    assert statuses() == ["skipped"] * 4
    assert contents(tmp_path) == before
    for name in names:
        found = coseg.read_labels(coseg.read_scene(tmp_path / "out" / name), predicted=True)
        assert set(found.labels) <= {0, 1, 300}
        assert Source.PREDICTED in found.sources

    scenes[2].write_text(scenes[2].read_text().replace("r,g,b", "red,green,blue"))
    assert statuses() == ["skipped", "skipped", "written", "skipped"]
    scene = coseg.read_scene(scenes[0])
    coseg.write_scene(support, scene, **labelling(scene) | {"names": {1: "renamed"}})
    del scenes[1:]
    assert statuses() == ["written"]


def test_a_ray_worker_that_is_killed_midway_costs_no_scene(fspcs, folder, meeting_room):
    pytest.importorskip("ray")
    for index in range(3):
        save(folder / "scans" / f"{index}.ply", meeting_room.scene.take(np.arange(index, 2000, 3)))
    (folder / "scans" / "cut.ply").write_bytes((folder / "scan.ply").read_bytes()[:900])
    arguments = ["--support", "painted.ply", "--out", "out", "--workers", "1", "--ray", "scans"]
    with spawn(folder, *arguments) as run:
        first = run.stdout.readline()
        assert "0.ply" in first, run.stderr.read()
        [worker] = [
            child for child in run.children(recursive=True) if "ray::Worker" in " ".join(child.cmdline())
        ]
        links = [c for child in run.children(recursive=True) for c in child.net_connections() if c.raddr]
        worker.kill()
        unfinished = not (folder / "out" / "2.ply").exists()
        rest, errors = run.stdout.read(), run.stderr.read()
    assert unfinished
    assert all(connection.raddr.ip.endswith(("127.0.0.1", "::1")) for connection in links)
    assert (run.returncode, rest.splitlines()[-1]) == (1, "Segmented 3 of 4 scenes; 1 failed.")
    assert re.fullmatch(r"fspcs: scans/cut\.ply: it is cut off[^\n]*\n", errors)
    assert "3 already done" in fspcs("segment", "--support", "painted.ply", "--out", "out", "scans")[1]
