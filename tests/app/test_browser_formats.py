"""Other formats, frames and sizes in the app."""

import csv
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from driving import Server, unpack, wait_until
from PIL import Image
from playwright.sync_api import expect
from stage import POINTS, TABLE, write_stage

import coseg

REAL_FILES = Path(__file__).parents[3] / "shared" / "scans" / "files"
MESH = "mtllib {}\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"


def write_mesh(folder):
    (folder / "tile.obj").write_text(MESH.format("look.mtl"))
    (folder / "look.mtl").write_text("newmtl a\nmap_Kd look.png\n")
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (4, 4, 3), np.uint8)).save(folder / "look.png")
    return [folder / name for name in ("look.mtl", "tile.obj", "look.png")]


def test_a_mesh_goes_up_and_comes_down_with_its_side_files(tmp_path, stage_server, open_tab):
    tab = open_tab(stage_server).settle()
    tab.click("Open")
    with tab.page.expect_file_chooser() as chooser:
        tab.page.get_by_text("Choose files to upload").click()
    chooser.value.set_files(write_mesh(tmp_path))
    tab.until("state.scene === 2 && state.cloud?.shape.colors !== undefined")
    stage_server.api.edit("paint", [1], stage_server.api.add_class("tip"), scene=2)

    tab.click("Download")
    name, path = tab.download(re.compile("This scene"))
    zipfile.ZipFile(path).extractall(tmp_path / "out")
    found = coseg.read_labels(coseg.read_scene(tmp_path / "out" / "tile.obj"))
    assert (name, found.labels.tolist(), found.names) == ("tile.labelled.zip", [-1, 1, -1], {1: "tip"})

    tab.click("Download")
    tab.page.get_by_label("Format").select_option("kitti")
    archive = zipfile.ZipFile(tab.download(re.compile("All scenes"))[1])
    assert np.frombuffer(archive.read("scenes/tile.label"), "<u4").tolist() == [0, 1, 0]


def test_an_upload_cannot_borrow_the_servers_files(tmp_path, stage_server):
    material, _, _ = write_mesh(tmp_path)
    stage_server.api.post("upload", files={"file": ("tile.obj", MESH.format(material).encode())})
    answer = stage_server.api.get("scenes/2/points")
    assert answer.status_code == 400 or "colors" not in unpack(answer)


def test_the_frame_is_shown_overruled_and_kept(tmp_path, open_tab, no_model):
    def size(server):
        return np.ptp(unpack(server.api.get("scenes/1/points"))["points"].reshape(-1, 3)[TABLE], axis=0)

    path = write_stage(tmp_path / "room.ply", POINTS[:, [0, 2, 1]] * (100, 100, -100))
    with Server(tmp_path / "project", path, "--units", "mm", "--up", "y", *no_model) as server:
        server.api.edit("paint", np.flatnonzero(TABLE), server.api.add_class("table"))
        tab = open_tab(server).settle()
        expect(tab.page.locator("#frame-text")).to_have_text("mm (as given), y up (as given)")
        assert size(server) == pytest.approx((0.1, 0.1, 0), abs=1e-4)
        tab.page.get_by_label("Units", exact=True).select_option("cm")
        tab.until("state.cloud?.shape.high[0] > 1")
        assert np.array_equal(tab.layer("labels"), TABLE)
    with Server(tmp_path / "project", path, *no_model) as server:
        assert size(server) == pytest.approx((1, 1, 0), abs=1e-4)


def test_a_large_scene_shows_a_sketch_first_and_edits_reach_every_row(tmp_path, open_tab, no_model):
    points = np.random.default_rng(0).random((1_000_001, 3)) * (8, 8, 0.01)
    with Server(tmp_path / "project", write_stage(tmp_path / "large.ply", points), *no_model) as server:
        server.api.add_class("ground")
        held = []
        tab = open_tab(server, before=lambda page: page.route("**/points", lambda route: held.append(route)))
        expect(tab.page.locator("#streaming")).to_be_visible()
        tab.until("viewport.canvas.style.opacity === '1' && viewport.cloud.count < 250000 && !state.cloud")
        wait_until(lambda: tab.read("1") and held)[0].continue_()
        box = tab.settle().press("r", "c").page.locator("#canvas").bounding_box()
        tab.drag((box["x"] + box["width"] - 2, box["y"] + box["height"] - 2), (box["x"] + 2, box["y"] + 2))
        assert server.api.labels().all()


@pytest.mark.skipif(not REAL_FILES.exists(), reason="needs the shared sample files")
def test_files_of_real_tools_open_and_come_back_labelled(tmp_path, no_model):
    with Server(tmp_path / "project", *no_model) as server:
        api = server.api
        assert api.post("open", json={"path": str(REAL_FILES)}).json()["faults"] == []
        marked, scenes = api.add_class("marked"), api.scenes()
        for key in scenes:
            assert api.get(f"scenes/{key}/thumbnail").status_code == 200
            api.edit("paint", [0], marked, scene=key)
        survey = next(scene for scene in scenes.values() if scene["name"] == "autzen_trim.laz")
        assert api.post(f"scenes/{survey['id']}/import", field=survey["labelFields"][0]).json()["changed"] > 0
        assert "ground" in [known["name"] for known in api.state()["project"]["classes"]]
        archive = zipfile.ZipFile(io.BytesIO(api.get("download", proposals=False).content))
    archive.extractall(tmp_path / "out")
    assert not any(row["problem"] for row in csv.DictReader(io.StringIO(archive.read("scenes.csv").decode())))
    for scene in scenes.values():
        result = coseg.read_scene(tmp_path / "out" / "scenes" / scene["name"])
        assert len(result) == scene["rows"] and coseg.read_labels(result).labels[0] == marked
