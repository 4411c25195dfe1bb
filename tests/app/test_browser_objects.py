"""The review of objects, driven by mouse and keys."""

import json

import numpy as np
import pytest
from driving import Server, Tab
from playwright.sync_api import expect

import coseg
from coseg.objects import box_corners
from fspcs_assets import DEMO_SCENES


@pytest.fixture(scope="module")
def server(tmp_path_factory, encodings, chairs):
    with Server(tmp_path_factory.mktemp("objects"), DEMO_SCENES[0], *encodings) as server:
        mask = chairs[0][1]
        server.api.edit("paint", np.flatnonzero(mask)[::10], server.api.add_class("chair"))
        server.api.edit("paint", np.flatnonzero(~mask)[::10], 0)
        server.api.add_class("stool")
        yield server


@pytest.fixture(scope="module")
def shared_tab(chromium, server):
    tab = Tab(chromium, server.url, size=(1000, 760), reduced_motion="reduce")
    tab.until_proposed()
    yield tab
    tab.close()


@pytest.fixture
def tab(shared_tab, server):
    """The Objects tool with the first object chosen, from above. Each test undoes all that it does."""
    before = server.api.objects()
    yield act(act(shared_tab, "w", "t", "Escape"), "Tab")
    after = server.api.objects()
    assert before["list"] == after["list"] and np.array_equal(before["objects"], after["objects"])


def act(tab, *keys):
    tab.press(*keys).read("import('/viewer/objects/list.js').then((list) => list.fetchObjects())")
    return tab.settle()


def chosen(tab):
    """The chosen object, with its (N,) mask."""
    thing = tab.read("state.objects[state.chosen[0] - 1]")
    return thing | {"rows": tab.layer("objects") == thing["place"]}


def settled(server):
    found = server.api.objects()
    return [
        each | {"rows": found["objects"] == place}
        for place, each in enumerate(found["list"], 1)
        if each["id"]
    ]


def test_keys_step_accept_and_reject_and_what_is_accepted_stays(tab, server, chairs):
    first, count = chosen(tab), len(server.api.objects()["list"])
    expect(tab.page.locator("#objects li")).to_have_count(count)
    assert chairs[0][1][first["rows"]].mean() > 0.9
    assert tab.read("viewport.camera.pose.target") == pytest.approx(first["box"][:3])
    assert chosen(act(tab, "Tab"))["place"] == 2 and chosen(act(tab, "Shift+Tab"))["place"] == 1

    second = chosen(act(tab, "Enter"))
    assert not second["id"] and not (second["rows"] & first["rows"]).any()
    act(tab, "Backspace")
    assert server.api.marks(current=1)["rejected"][second["rows"]].all()
    server.api.edit("paint", np.flatnonzero(first["rows"])[:50], 1)
    [kept] = settled(server)
    assert np.array_equal(kept["rows"], first["rows"]) and server.api.labels()[kept["rows"]].all()
    expect(tab.page.locator("#object-count")).to_contain_text("1 accepted")
    act(act(tab), "Control+z", "Control+z", "Control+z")


def test_objects_are_merged_and_split_by_key_or_by_lasso(tab, server, chairs):
    points, first = chairs[0][0].points, chosen(tab)
    second = tab.layer("objects") == 2
    tab.page.locator("#objects li").nth(1).click(modifiers=["Shift"])
    act(tab, "Shift+y")
    [both] = settled(server)
    assert np.array_equal(both["rows"], first["rows"] | second)

    act(tab, "y")
    assert {each["rows"].sum() for each in settled(server)} == {first["rows"].sum(), second.sum()}
    act(tab, "Control+z", "Control+z")

    whole = chosen(act(act(tab, "Escape"), "Tab"))
    (x, y), reach = tab.places([whole["box"][:3]])[0], 150
    act(tab.drag((x, y - reach), (x + reach, y - reach), (x + reach, y + reach), (x, y + reach)))
    west, east = settled(server)
    assert np.array_equal(west["rows"] | east["rows"], whole["rows"])
    assert points[west["rows"], 0].max() - 0.01 < whole["box"][0] < points[east["rows"], 0].min() + 0.01
    act(tab, "Control+z")


def test_points_are_taken_from_an_object_and_added_to_it(tab, server):
    whole = chosen(tab)
    square = tab.places([whole["box"][:3]])[0] + np.array([(-30, -30), (30, -30), (30, 30), (-30, 30)])
    before = server.api.marks(current=1)["rejected"]
    act(tab.drag(*square, hold="Control"))
    removed = server.api.marks(current=1)["rejected"] > before
    assert whole["rows"][removed].all()
    assert 0 < removed.sum() < whole["rows"].sum()
    act(act(tab, "c").drag(*square, hold="Shift"), "c")
    [grown] = settled(server)
    assert grown["rows"][removed].all()
    act(tab, "Control+z", "Control+z")


def test_a_box_is_adjusted_by_its_handles_and_fields_and_downloaded(tab, server, chairs):
    box = np.array(chosen(tab)["box"])
    along = np.array([np.cos(box[6]), np.sin(box[6]), 0])
    act(tab.drag(*tab.places([box[:3] + along * box[3] / 2, box[:3] + along * (box[3] / 2 + 0.2)])))
    box[:4] += [*(0.1 * along), 0.2]
    assert settled(server)[0]["box"] == pytest.approx(box, abs=0.01)
    act(tab.drag(*tab.places([box[:3], box[:3] + np.array([0.1, -0.2, 0])])))
    box[:2] += [0.1, -0.2]
    for name, value in (("Height", "1.5"), ("Turn", "30")):
        tab.page.locator("#box").get_by_label(name).fill(value)
        act(tab, "Enter")
    box[5:] = 1.5, np.radians(30)
    tab.page.get_by_label("Class of the object").select_option("2")
    [thing] = settled(act(tab) and server)
    assert (thing["label"], thing["box"]) == (2, pytest.approx(box, abs=0.01))

    tab.press("Control+s").page.get_by_label("Format").select_option("labelcloud")
    tab.page.get_by_label("Include proposed objects").uncheck()
    name, path = tab.download("This scene")
    [saved] = json.loads(path.read_text())["objects"]
    assert (name, saved["name"], saved["rotations"]["z"]) == ("1-office.json", "stool", 30)
    assert list(saved["centroid"].values()) == pytest.approx(box[:3] + chairs[0][0].origin, abs=0.01)

    tab.click("Fit to the points")
    assert settled(act(tab) and server)[0]["box"][5] < 1.4
    act(tab, *["Control+z"] * 6)


def test_accepted_objects_are_exported_and_come_back_in_a_project_without_a_model(
    tab, server, tmp_path, no_model
):
    proposed = server.api.objects()["objects"]
    path = tmp_path / "room.ply"
    path.write_bytes(server.api.get("scenes/1/download", objects=True).content)
    assert np.array_equal(coseg.read_scene(path).column("scalar_instance") > 0, proposed > 0)
    ours = settled(act(tab, "Shift+Enter") and server)
    assert len(ours) == proposed.max()
    path.write_bytes(server.api.get("scenes/1/download", proposals=False).content)
    act(tab, "Control+z")

    with Server(tmp_path / "project", path, *no_model) as other:
        other.api.post("scenes/1/import")
        for one, same in zip(ours, settled(other), strict=True):
            assert one["id"] == same["id"] and np.array_equal(one["rows"], same["rows"])
            np.testing.assert_allclose(*(box_corners(np.array(each["box"])) for each in (one, same)))
