"""Files, classes, and more than one tab, in the browser."""

import re
import resource
import shutil
import signal
import sys
from contextlib import closing

import numpy as np
import pytest
from driving import Server
from playwright.sync_api import expect
from stage import POINTS, TABLE, write_stage

from coseg import Source
from fspcs_app.project import Project

MIDDLE = (410, 390)
MARKUP = "<img src=x onerror=alert(1)>"


def upload(tab, *files):
    tab.click("Open")
    with tab.page.expect_file_chooser() as chooser:
        tab.page.get_by_text("Choose files to upload").click()
    chooser.value.set_files(files)


def test_uploads_imports_and_classes(tmp_path, open_tab, no_model):
    good = write_stage(tmp_path / "=1+1 & <b>.ply", label=(7 * TABLE).astype("i4"))
    (bad := tmp_path / "cut.ply").write_bytes(good.read_bytes()[:900])
    with Server(tmp_path / "project", *no_model) as server:
        tab = open_tab(server)
        expect(tab.page.get_by_text("Open a point cloud")).to_be_visible()
        upload(tab, bad, good)
        expect(tab.page.locator(".toast.fault")).to_contain_text("cut.ply")
        expect(tab.settle().page.locator("#scene")).to_have_text("=1+1 & _b_.ply")

        tab.until("state.model === 'failed'")
        tab.click("Dismiss")
        tab.click("Import labels")
        tab.page.get_by_role("button", name="Not annotated").click()
        expect(tab.page.locator("#classes")).to_contain_text("class 7")
        assert np.array_equal(tab.settle().layer("labels"), 7 * TABLE)
        assert np.array_equal(tab.layer("sources"), Source.IMPORTED * TABLE)

        tab.add_class(MARKUP).press("F2")
        tab.page.get_by_label("Colour", exact=True).fill("#123456")
        tab.click("Save")
        tab.press("1", "F2")
        tab.page.get_by_label("Name", exact=True).fill("desk")
        tab.press("Enter").press("F2")
        tab.click("Merge")
        [merged] = tab.settle().read("state.project.classes")
        assert (merged["name"], merged["color"]) == (MARKUP, "#123456")
        assert np.array_equal(server.api.labels(), merged["id"] * TABLE)

        tab.click("Dataset")
        expect(tab.page.locator(".card li")).to_have_text(f"{MARKUP}{TABLE.sum()}")
        expect(tab.page.locator(".card img")).to_have_js_property("naturalWidth", 360)
        assert tab.page.locator("img[src=x]").count() == 0

        tab.click("Annotate")
        tab.press("F2").click("Delete class")
        assert not tab.settle().layer("labels").any()
        tab.press("Control+z").press("Control+z")
        assert np.array_equal(tab.layer("labels"), 7 * TABLE)
        expect(tab.page.locator("#classes")).to_contain_text("desk")


def test_a_stroke_over_another_tabs_unseen_work_is_refused_aloud(stage_server, open_tab):
    api = stage_server.api
    api.add_class("mine")
    tab = open_tab(stage_server).settle()
    tab.drag(MIDDLE, release=False)
    api.edit("paint", np.arange(len(POINTS)), api.add_class("theirs"))
    expect(tab.page.get_by_text("Another tab changed this scene")).to_be_visible()
    tab.page.mouse.up()
    expect(tab.page.locator(".toast.fault")).to_contain_text("Not applied")
    assert (api.labels() == 2).all() and (tab.settle().layer("labels") == 2).all()
    tab.drag(MIDDLE)
    assert (api.labels() == 1).any()


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files with prlimit")
def test_strokes_wait_out_a_full_disk_and_a_dead_server(tmp_path, stage_server, open_tab, no_model):
    def stroke_that_waits(place, message):
        tab.drag(place, release=False).page.mouse.up()
        expect(tab.page.locator("#alarm")).to_contain_text(message)
        expect(tab.page.locator("#saved")).to_have_text("Not saved")
        return tab.layer("labels")

    stage_server.api.add_class("table")
    tab = open_tab(stage_server).settle()
    resource.prlimit(stage_server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    first = stroke_that_waits(MIDDLE, "Free some space")
    assert first.any() and not stage_server.api.labels().any()
    resource.prlimit(stage_server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    expect(tab.page.locator("#saved")).to_have_text("Saved")

    stage_server.stop(signal.SIGKILL)
    second = stroke_that_waits(np.add(MIDDLE, 90), "cannot be reached")
    with Server(tmp_path / "project", *no_model, port=stage_server.port) as server:
        expect(tab.page.locator("#saved")).to_have_text("Saved")
        assert second.sum() > first.sum() and np.array_equal(server.api.labels(), second)


def test_the_scene_that_the_command_names_opens_first(tmp_path, open_tab, no_model):
    (folder := tmp_path / "scans d'été").mkdir()
    with closing(Project(folder / "mon projet")) as project:
        project.catalog.add(write_stage(folder / "hier.ply", POINTS[:500]))
    with Server(project.folder, write_stage(folder / "pièce 2.ply"), *no_model) as server:
        tab = open_tab(server).settle()
        expect(tab.page).to_have_title("pièce 2.ply · mon projet · fspcs")


def test_a_changed_scene_is_refused_and_a_moved_one_is_found(tmp_path, open_tab, no_model):
    path = write_stage(tmp_path / "room.ply")
    with Server(tmp_path / "project", path, *no_model) as server:
        server.api.edit("paint", np.flatnonzero(TABLE), server.api.add_class("table"))
        moved = shutil.move(path, tmp_path / "elsewhere.ply")
        write_stage(path, POINTS[::-1])
        tab = open_tab(server)
        expect(tab.page.locator("#placeholder")).to_contain_text(
            re.compile("room.ply: the points have changed")
        )
        tab.click("Find the file…")
        tab.page.get_by_label("Path").fill(str(moved))
        assert np.array_equal(tab.press("Enter").layer("labels"), TABLE)
