"""Each tool that needs no model, driven by mouse and keys. The server's rows are the judge."""

import io

import numpy as np
import pytest
from driving import Server, Tab
from PIL import Image
from playwright.sync_api import expect
from stage import CEILING, FLOOR, POINTS, TABLE, within

import coseg


@pytest.fixture(scope="module")
def server(tmp_path_factory, stage_file, no_model):
    with Server(tmp_path_factory.mktemp("tools"), stage_file, *no_model) as server:
        server.api.add_class("table")
        server.api.add_class("rug")
        yield server


@pytest.fixture(scope="module")
def shared_tab(chromium, server):
    tab = Tab(chromium, server.url, reduced_motion="reduce").settle()
    yield tab
    tab.close()


@pytest.fixture
def tab(shared_tab, server):
    """The stage from above with its ceiling sliced off, unlabelled, with the brush and the first class."""
    server.api.edit("erase", np.arange(len(POINTS)), 0)
    shared_tab.read("""import('/viewer/store.js').then(({ update }) => update({
        tool: 'brush', current: 1, through: false, depth: 0, brushSize: 18, hidden: [], solo: null,
        colorBy: 'rgb', clip: [[0, 1], [0, 1], [0, 0.8]] }))""")
    return shared_tab.press("t")


@pytest.fixture(scope="module")
def at(stage_file):
    """Where on a tab's screen some file coordinates are."""
    origin = coseg.read_scene(stage_file).origin
    return lambda tab, *points: tab.places([np.append(point, 0)[:3] - origin for point in points])


def screenshot(tab):
    return np.asarray(Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB")).astype(int)


def color_at(tab, place):
    return screenshot(tab)[int(place[1]), int(place[0])]


def test_without_the_image_model_one_line_says_so(tab):
    expect(tab.page.locator("#advice")).to_contain_text("painting by hand still works")
    expect(tab.page.locator("#advice")).to_contain_text("not-a-model")
    tab.click("Dismiss")
    expect(tab.page.locator("#advice")).to_contain_text("Paint one example")


def test_brush_takes_the_visible_points_under_its_circle(tab, server, at):
    centre, metre = at(tab, (0.1, 0.1), (1.1, 0.1))
    gaps = np.linalg.norm(POINTS[:, :2] - 0.1, axis=1) * (metre[0] - centre[0])
    for keys, radius in (([], 18), (["]", "]"], 29)):
        tab.press(*keys).drag(centre)
        painted = server.api.labels() == 1
        assert painted[TABLE & (gaps < radius - 1)].all()
        assert not painted[~TABLE | (gaps > radius + 1)].any()
    assert tab.press("[").read("state.brushSize") == 23


def test_a_fast_stroke_leaves_no_gaps(tab, server, at):
    tab.drag(*at(tab, (-1.5, -1.2), (1.5, -1.2)))
    assert (server.api.labels()[FLOOR & within(-1.5, 1.5, -1.3, -1.1)] == 1).all()


def test_a_brush_that_overhangs_an_edge_spares_the_floor(tab, server, at):
    tab.drag(*at(tab, (0.45, 0)))
    painted = server.api.labels() == 1
    assert painted[TABLE].any() and not painted[FLOOR].any()


@pytest.mark.parametrize(("keys", "reaches"), [(["}"] * 6, False), (["}"] * 7, True), (["c"], True)])
def test_depth_and_cut_through_reach_the_floor_under_the_table(tab, server, at, keys, reaches):
    tab.press(*keys).drag(*at(tab, (0, 0)))
    painted = server.api.labels() == 1
    assert painted[TABLE].any() and painted[FLOOR].any() == reaches and not painted[CEILING].any()


def test_rectangle_takes_exactly_the_visible_rows_inside(tab, server, at):
    tab.press("r", "2").drag(*at(tab, (-0.4, -0.4), (0.2, 0.4)))
    assert np.array_equal(server.api.labels(), 2 * (TABLE & within(-0.4, 0.2, -0.4, 0.4)))


def test_lasso_takes_exactly_the_rows_inside_a_concave_outline(tab, server, at):
    corners = (0.8, -1.6), (1.6, -1.6), (1.6, 0), (1.2, 0), (1.2, -1.2), (0.8, -1.2)
    tab.press("l").drag(*at(tab, *corners))
    inside = within(0.8, 1.6, -1.6, -1.2) | within(1.2, 1.6, -1.6, 0)
    assert np.array_equal(server.api.labels(), FLOOR & inside)


def test_points_too_small_to_be_drawn_are_taken_too(tab, server, at):
    corners = at(tab.press(*["-"] * 16, "r"), (-2.5, -2.5), (2.5, -0.96))
    assert np.abs(corners[1] - corners[0]).prod() < 0.6 * (FLOOR & within(-2, 2, -2, -1.04)).sum()
    tab.drag(*corners)
    assert server.api.labels()[FLOOR & within(-2, 2, -2, -1.04)].all()


def test_eraser_and_ctrl_erase(tab, server, at):
    server.api.edit("paint", np.flatnonzero(FLOOR), 1)
    tab.settle().press("e").drag(*at(tab, (1, 1)))
    tab.press("r").drag(*at(tab, (-1.6, -1.6), (-1.2, -1.2)), hold="Control")
    erased = FLOOR & (server.api.labels() == 0)
    assert erased[FLOOR & (within(0.92, 1.08, 0.92, 1.08) | within(-1.6, -1.2, -1.6, -1.2))].all()
    assert not erased[~(within(0.8, 1.2, 0.8, 1.2) | within(-1.6, -1.2, -1.6, -1.2))].any()


def test_shift_rejects_one_class_and_background_rejects_all(tab, server, at):
    tab.press("r").drag(*at(tab, (0.8, -1.2), (1.2, -0.8)), hold="Shift")
    tab.press("0").drag(*at(tab, (-1.2, -1.2), (-0.8, -0.8)))
    one, both = FLOOR & within(0.8, 1.2, -1.2, -0.8), FLOOR & within(-1.2, -0.8, -1.2, -0.8)
    assert np.array_equal(server.api.marks(current=1)["rejected"], one | both)
    assert np.array_equal(server.api.marks(current=2)["rejected"], both)


def test_paint_shows_before_the_server_hears_of_it_and_escape_drops_it(tab, server, at):
    [place] = at(tab, (1, -1))
    before = color_at(tab, place)
    tab.drag(place, release=False)
    red, _, blue = color_at(tab, place)
    assert red > 200 and blue < 40 and not server.api.labels().any()
    tab.page.keyboard.press("Escape")
    tab.page.mouse.up()
    assert not tab.settle().layer("labels").any() and not server.api.labels().any()
    assert np.array_equal(color_at(tab, place), before)


def test_undo_and_redo(tab, server, at):
    tab.drag(*at(tab, (1, -1)))
    first = server.api.labels()
    tab.press("2").drag(*at(tab, (1.1, -1)))
    second = server.api.labels()
    assert first.any() and not np.array_equal(first, second)
    for key, labels in (("Control+z", first), ("Control+Shift+z", second)):
        assert np.array_equal(tab.press(key).layer("labels"), labels)
        assert np.array_equal(server.api.labels(), labels)


@pytest.mark.parametrize("key", ["k", "h"], ids=["locked", "hidden"])
def test_locked_and_hidden_points_do_not_change(tab, server, at, key):
    server.api.edit("paint", np.flatnonzero(TABLE), 1)
    tab.settle().press(key, "2", "r", "c").drag(*at(tab, (-0.8, -0.8), (0.8, 0.8)))
    assert np.array_equal(server.api.labels(), TABLE + 2 * (FLOOR & within(-0.8, 0.8, -0.8, 0.8)))
    tab.press("1", key)


def test_solo_leaves_only_that_class_to_edit(tab, server, at):
    server.api.edit("paint", np.flatnonzero(TABLE), 1)
    tab.settle().press("o", "2", "r", "c").drag(*at(tab, (-0.8, -0.8), (0.8, 0.8)))
    assert np.array_equal(server.api.labels(), 2 * TABLE)


def test_one_drag_of_the_slice_takes_the_ceiling_off(tab, server, at):
    patch = at(tab.press("Shift+i", "r"), (-0.32, -0.32), (0.32, 0.32))
    tab.drag(*patch)
    assert np.array_equal(server.api.labels(), CEILING & within(-0.32, 0.32, -0.32, 0.32))
    track = tab.page.locator("#slice .upright").bounding_box()
    x = track["x"] + track["width"] / 2
    tab.drag((x, track["y"] + 7), (x, track["y"] + track["height"] / 2))
    tab.press("2").drag(*patch)
    assert np.array_equal(server.api.labels(), (CEILING + 2 * TABLE) * within(-0.32, 0.32, -0.32, 0.32))


def test_points_outside_the_clip_box_do_not_change(tab, server, at):
    tab.press("i").drag(*at(tab, (0.8, -1.6), (1.6, -0.8)))
    tab.press("r", "c").drag(*at(tab, (-1, -1.9), (1.9, 0.5)))
    painted = server.api.labels() == 1
    assert painted[FLOOR & within(0.8, 1.6, -1.6, -0.8)].all()
    assert not painted[~within(0.7, 1.7, -1.7, -0.7)].any()


def test_nothing_behind_the_camera_is_taken(tab, server, stage_file):
    # One step of orbit turns the front view into a perspective, and zooming carries it into the room.
    tab.press("Shift+i", "f").press("ArrowUp", *["+"] * 12, "r", "c")
    lens, box = tab.read("viewport.lens"), tab.page.locator("#canvas").bounding_box()
    tab.drag((box["x"] + 2, box["y"] + box["height"] - 2), (box["x"] + box["width"] - 2, box["y"] + 2))
    behind = (coseg.read_scene(stage_file).points - lens["eye"]) @ lens["forward"] < 0
    painted = server.api.labels() == 1
    assert behind.sum() > 1000 and painted.sum() > 100 and not painted[behind].any()


def test_navigating_keeps_the_tool_and_paints_nothing(tab, server, at):
    def pose():
        return tab.read("viewport.camera.pose")

    start = pose()
    tab.drag((400, 400), (450, 350), button="right")
    orbited = pose()
    tab.drag((400, 400), (450, 400), hold="Space")
    assert start["yaw"] > orbited["yaw"] > pose()["yaw"] and pose()["target"] == start["target"]
    tab.drag((400, 400), (450, 400), button="middle")
    assert pose()["target"] != start["target"]
    tab.page.mouse.wheel(0, -200)
    tab.until(f"viewport.camera.pose.distance < {start['distance']}")
    assert tab.read("state.tool") == "brush" and not server.api.labels().any()


@pytest.mark.parametrize(("key", "button"), [("v", "left"), ("b", "right")])
def test_a_double_click_sets_the_pivot(tab, at, stage_file, key, button):
    [(x, y)] = at(tab.press(key), (0.3, -0.3))
    tab.page.mouse.dblclick(x, y, button=button)
    pivot = tab.settle().read("viewport.camera.pose.target") + coseg.read_scene(stage_file).origin
    assert pivot == pytest.approx((0.3, -0.3, 0.75), abs=0.04)


def test_each_colouring_theme_and_setting_changes_the_picture(tab, server):
    def picture():
        return screenshot(tab)[200:650, 150:650].tobytes()

    server.api.edit("paint", np.flatnonzero(TABLE), 1)
    tab.press("Home")
    pictures = [picture()]
    for mode in ("height", "uncertainty", "label"):
        tab.page.locator("#color-by").select_option(mode)
        pictures.append(picture())
    tab.page.locator("#shading").click()
    pictures.append(picture())
    tab.page.locator("#point-size").click(position={"x": 3, "y": 9})
    pictures.append(picture())
    tab.press("Shift+t")
    assert len({*pictures, picture()}) == 7
    tab.page.locator("#point-size").fill("1")
    tab.page.locator("#shading").click()


def test_the_status_bar_says_what_is_under_the_pointer(tab, server, at):
    server.api.edit("paint", np.flatnonzero(TABLE), 1)
    tab.page.mouse.move(*at(tab.settle(), (0.1, -0.3))[0])
    expect(tab.page.locator("#hover")).to_have_text("table, painted · 0.10, -0.30, 0.75")


def test_help_lists_the_keys(tab):
    tab.page.keyboard.press("?")
    expect(tab.page.get_by_role("dialog").get_by_text("LassoL", exact=True)).to_be_visible()
    tab.page.keyboard.press("Escape")
    expect(tab.page.get_by_role("dialog")).to_have_count(0)


@pytest.mark.parametrize("density", [1.5, 2])
def test_selection_is_exact_on_a_dense_screen(tab, open_tab, server, density):
    """The rectangle is aimed by the pixels on the screen, not by the viewer's own arithmetic."""
    dense = open_tab(server, device_scale_factor=density, reduced_motion="reduce").settle().press("t", "r")
    red, green, _ = screenshot(dense).transpose(2, 0, 1)
    ys, xs = np.nonzero((red > 150) & (green < 20))
    dense.drag(np.array([xs.min(), ys.min()]) / density, np.array([xs.max(), ys.max()]) / density)
    painted = server.api.labels() == 1
    assert painted[TABLE].all() and not painted[~TABLE & ~(FLOOR & within(-0.56, 0.56, -0.56, 0.56))].any()
    assert dense.read("viewport.canvas.width / viewport.canvas.clientWidth") == pytest.approx(
        density, abs=0.01
    )
