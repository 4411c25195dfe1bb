"""`fspcs detect`, with the real model."""

import json
from functools import partial

import numpy as np
import pytest
from detector_samples import TOYS, tiny_detector, toy_room
from format_samples import contents

import coseg
from coseg import Source
from coseg.io import box_files


@pytest.fixture
def rooms(tmp_path, meeting_room, dining_room):
    """painted.ply and scans/dining.ply, whose encodings the command finds ready."""
    cache = coseg.EncodingCache(tmp_path / "cache")
    labels = np.select([meeting_room.rows("chair"), meeting_room.rows("table")], [1, 2])
    for name, room, given in (
        ("painted.ply", meeting_room, labels),
        ("scans/dining.ply", dining_room, np.full(len(dining_room.scene), -1)),
    ):
        cache.put(room.encoded)
        values = {"labels": given, "confidence": given >= 0, "sources": (given >= 0) * Source.PAINTED}
        coseg.write_scene(tmp_path / name, room.scene, **values, names={1: "chair", 2: "table"})


@pytest.fixture
def detect(fspcs, rooms):
    return partial(fspcs, "detect", "--support", "painted.ply", "--cache", "cache", "--out", "out")


def boxes(path):
    return json.loads(path.read_text())["objects"]


def test_boxes_table_and_points_agree_and_a_second_run_skips(detect, fspcs, tmp_path, dining_room):
    (tmp_path / "scans" / "cut.ply").write_bytes(dining_room.scene.path.read_bytes()[:5000])
    status, said, complaint = detect("--csv", "--points", "scans")
    assert status == 1 and "cut.ply" in complaint and "chair: " in said
    found, labelled = (
        boxes(tmp_path / "out" / "dining.json"),
        coseg.read_scene(tmp_path / "out" / "dining.ply"),
    )
    assert [each["score"] for each in found] == sorted((each["score"] for each in found), reverse=True)
    assert len((tmp_path / "out" / "dining.boxes.csv").read_text().splitlines()) == 1 + len(found)
    for each in found:
        rows = labelled.column("scalar_instance") == each["instance"]
        assert (
            rows.sum() == each["points"] and (labelled.column("scalar_label")[rows] == each["class_id"]).all()
        )
    chairs = [each for each in found if each["name"] == "chair"]
    assert dining_room.rows("chair")[labelled.column("scalar_instance") == chairs[0]["instance"]].mean() > 0.8

    assert "already done" in detect("--csv", "--points", "scans/dining.ply")[1]
    fspcs("export", "--format", "labelcloud", "--out", "again", "out/dining.ply")
    assert [each["centroid"] for each in boxes(tmp_path / "again" / "dining.json")] == [
        each["centroid"] for each in found
    ]


def test_no_object_gives_an_empty_list_and_an_unknown_class_a_message(detect, tmp_path):
    status, said, _ = detect("--min-score", 1, "scans")
    assert (status, boxes(tmp_path / "out" / "dining.json")) == (0, []) and "no objects" in said
    assert detect("--only", "Table", "scans")[0] == 0
    assert {each["name"] for each in boxes(tmp_path / "out" / "dining.json")} == {"table"}
    assert detect("--only", "sofa", "scans")[::2] == (
        1,
        "fspcs: --only sofa: there is no such class. Use one of chair, table.\n",
    )


@pytest.mark.parametrize("edited", ["dining.json", "dining.boxes.csv"])
def test_boxes_that_someone_has_edited_are_not_overwritten(detect, tmp_path, dining_room, edited):
    scene, output = dining_room.scene, tmp_path / "out" / "dining.json"
    objects = coseg.Objects.fit(scene, *[dining_room.rows("chair").astype(int)] * 2)
    for path in (output, output.with_suffix(".boxes.csv")):
        coseg.write_boxes(path, scene, objects, names={1: "chair"}, run="earlier")
    assert box_files.run_of(output, scene) == "earlier"
    path = output.with_name(edited)
    path.write_bytes(path.read_bytes().replace(b"chair", b"stool"))
    before = contents(tmp_path / "out")
    status, _, complaint = detect("--csv", "--redo", "scans")
    assert status == 1 and f"{edited}: exists" in complaint and contents(tmp_path / "out") == before


def test_the_objects_that_a_scene_has_stay_as_they_are(detect, tmp_path, dining_room):
    given = np.where(dining_room.rows("chair"), 1, -1)
    values = {"labels": given, "confidence": given > 0, "sources": (given > 0) * Source.PAINTED}
    coseg.write_scene(tmp_path / "own.ply", dining_room.scene, **values, instances=40 * (given > 0))
    assert detect("own.ply")[0] == 0
    first, *others = boxes(tmp_path / "out" / "own.json")
    assert (first["instance"], first["points"], first["score"]) == (40, (given > 0).sum(), 1)
    assert others[0]["instance"] == 41


def test_a_detector_needs_no_support_and_takes_none(fspcs, tmp_path):
    tiny_detector().checkpoint().save(tmp_path / "detector.safetensors")
    np.save(tmp_path / "room.npy", toy_room(0).points)
    arguments = "detect", "--model", "detector.safetensors", "--min-score", 0, "--points", "--out", "out"
    assert fspcs(*arguments, "room.npy")[0] == 0
    found, labelled = boxes(tmp_path / "out" / "room.json"), coseg.read_scene(tmp_path / "out" / "room.npy")
    assert found and {each["name"] for each in found} <= set(TOYS.names)
    assert sum(each["points"] for each in found) == np.count_nonzero(labelled.column("scalar_instance"))
    assert "already done" in fspcs(*arguments, "room.npy")[1]
    assert "Leave out --support" in fspcs(*arguments, "--classes", "a.fspcs", "room.npy")[2]
