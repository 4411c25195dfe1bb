"""The tools and views that rest on the model, driven by mouse and keys."""

import re

import numpy as np
import pytest
from driving import Server, Tab, unpack
from playwright.sync_api import expect

from coseg import Source
from fspcs_app.web.wire import packet
from fspcs_assets import DEMO_SCENES, demo_truth


@pytest.fixture(scope="module")
def server(tmp_path_factory, encodings):
    with Server(tmp_path_factory.mktemp("review"), DEMO_SCENES[0], *encodings) as server:
        kinds, names = demo_truth(DEMO_SCENES[0])
        for name in ("chair", "floor"):
            rows = np.flatnonzero(kinds == names.index(name))
            server.api.edit("paint", rows[:: len(rows) // 30], server.api.add_class(name))
        yield server


@pytest.fixture(scope="module")
def shared_tab(chromium, server):
    tab = Tab(chromium, server.url)
    tab.until_proposed()
    yield tab
    tab.close()


@pytest.fixture
def tab(shared_tab, server):
    """The room with some points of two classes painted. Each test takes its edits back."""
    before = server.api.marks()
    shared_tab.click("Annotate")
    yield shared_tab.press("1", "b", "Home")
    after = server.api.marks()
    assert all(np.array_equal(before[name], after[name]) for name in ("labels", "sources", "rejected"))


@pytest.fixture
def points(chairs):
    return chairs[0][0].points


def click_piece(tab, server, points, key, route="piece"):
    """Click on a proposed chair with a tool. Returns the shown rows that belong with that place."""
    row, place = tab.aim(points, tab.layer("proposals") == 1)
    piece = np.zeros(len(points), bool)
    piece[unpack(server.api.get(f"scenes/1/{route}", row=row))["rows"]] = True
    revision = tab.read("state.project.revision")
    tab.press(*key).drag(place).until(f"state.project.revision > {revision}")
    return piece & (tab.settle().layer("shown") == 1)


@pytest.mark.parametrize(("key", "route"), [("s", "superpoint"), ("p", "piece")])
def test_one_click_paints_a_superpoint_or_a_piece(tab, server, points, key, route):
    before = server.api.labels()
    rows = click_piece(tab, server, points, [key, "2"], route)
    assert 1 < rows.sum() < len(rows) / 4
    assert np.array_equal(server.api.labels(), np.where(rows, 2, before))
    tab.press("Control+z")


def test_accepting_a_piece_keeps_it_and_says_how(tab, server, points):
    before = server.api.labels()
    rows = click_piece(tab, server, points, ["a"]) & (before == 0)
    marks = server.api.marks()
    assert np.array_equal(marks["labels"], np.where(rows, 1, before))
    assert np.array_equal(marks["sources"] == Source.ACCEPTED, rows)
    tab.press("Control+z")


def test_a_click_accepts_no_proposal_that_came_after_it(tab, server, points):
    seen, before, held = tab.layer("proposals"), server.api.labels(), []
    tab.page.route("**/piece?*", lambda route: held.append(route), times=1)
    tab.press("a").drag(tab.aim(points, seen == 1)[1])
    server.api.post("classes/1/settings", json={"threshold": 0.02})
    shown = tab.settle().layer("shown")
    revision = tab.read("state.project.revision")
    assert (shown * (tab.layer("proposals") != seen)).any()
    everything = packet({}, rows=np.arange(len(points), dtype=np.uint32))
    held[0].fulfill(body=everything.body, content_type=everything.media_type)
    tab.until(f"state.project.revision > {revision}")
    assert np.array_equal(tab.settle().layer("labels"), before + seen * shown)
    tab.press("Control+z", "Control+z")


def test_a_draft_shows_at_once_and_gives_way_when_its_job_ends(tab):
    """The real job is over too soon to look at, so the server's answers are made to say that it runs."""

    def running(route):
        route.fulfill(json=route.fetch().json() | {"job": {"title": "Studying", "fraction": 0.4}})

    def as_draft(route):
        answer = route.fetch()
        route.fulfill(response=answer, body=answer.body().replace(b'"draft": false', b'"draft":  true'))

    tab.page.route("**/state?*", running)
    tab.page.route("**/proposals", as_draft)
    tab.settle()
    expect(tab.page.locator("#proposed")).to_contain_text(re.compile(r"First look: [1-9]"))
    expect(tab.page.locator("#job")).to_have_text("Studying 40%")
    expect(tab.page.locator("#first-look")).to_be_visible()
    tab.page.keyboard.press("Shift+Enter")
    expect(tab.page.get_by_text("This is only a first look")).to_be_visible()
    tab.page.unroute_all(behavior="wait")
    expect(tab.page.locator("#first-look")).to_be_hidden()


def test_rejecting_a_piece_counts_against_that_class_alone(tab, server, points):
    rows = click_piece(tab, server, points, ["x"]) & (server.api.labels() == 0)
    assert np.array_equal(server.api.marks(current=1)["rejected"], rows)
    assert not server.api.marks(current=2)["rejected"].any()
    assert not (tab.layer("proposals")[rows] == 1).any()
    tab.press("Control+z")


def test_accepting_by_lasso_takes_only_proposals(tab, server, points):
    proposals, before = tab.layer("proposals"), server.api.labels()
    _, place = tab.aim(points, proposals == 1)
    tab.press("a").drag(*(place + np.array([(-30, -30), (30, -30), (30, 30), (-30, 30)])))
    changed = server.api.labels() != before
    assert changed.any() and np.array_equal(server.api.labels()[changed], proposals[changed])
    tab.press("Control+z")


def test_a_class_is_accepted_or_rejected_as_shown(tab, server):
    rows, before = (tab.layer("proposals") == 1) & (tab.layer("shown") == 1), server.api.labels()
    tab.press("Enter")
    assert rows.any() and np.array_equal(server.api.labels(), np.where(rows, 1, before))
    tab.press("Control+z").press("Backspace")
    assert np.array_equal(server.api.marks(current=1)["rejected"], rows)
    tab.press("Control+z")


def test_a_scene_is_accepted_or_rejected(tab, server):
    proposals, before = tab.press("Shift+i").layer("proposals"), server.api.labels()
    tab.press("Shift+Enter")
    marks = server.api.marks()
    assert np.array_equal(marks["labels"], before + proposals)
    assert np.array_equal(marks["rejected"], marks["labels"] == 0)
    expect(tab.page.locator("#scene-status")).to_have_text("done")
    tab.press("Control+z").press("Shift+Backspace")
    expect(tab.page.locator("#scene-status")).to_have_text("in review")
    for class_id in (1, 2):
        assert np.array_equal(server.api.marks(current=class_id)["rejected"], proposals == class_id)
    tab.press("Control+z")


def test_the_threshold_acts_while_it_is_dragged_and_is_one_step_of_undo(tab, server):
    start = (tab.layer("proposals") == 1).sum()
    box = tab.page.locator("#threshold").bounding_box()
    y = box["y"] + box["height"] / 2
    tab.drag((box["x"] + box["width"] / 2, y), (box["x"] + 30, y), (box["x"] + 3, y), release=False)
    tab.until(f"state.cloud.layers.proposals.filter((label) => label === 1).length > {start}")
    assert server.api.state()["project"]["classes"][0]["threshold"] == 0.5
    tab.page.mouse.up()
    tab.until("state.project.classes[0].threshold < 0.1")
    assert (tab.press("Control+z").layer("proposals") == 1).sum() == start


def test_unsure_flies_to_a_doubtful_unpainted_place(tab, server, points):
    row = server.api.get("scenes/1/unsure").json()["row"]
    tab.page.keyboard.press("u")
    expect(tab.page.locator("#marker")).to_be_visible()
    assert tab.settle().read("viewport.camera.pose.target") == pytest.approx(points[row])
    assert tab.layer("doubt")[row] > 64 and not server.api.labels()[row] and tab.layer("shown")[row]


def test_sampling_previews_show_the_leak(tab):
    def figures():
        expect(tab.page.locator("#samples")).to_have_attribute("aria-busy", "false")
        cells = tab.page.locator("#samples dd").all_inner_texts()
        return np.array([float(cell[:-1]) for cell in cells]).reshape(2, 2, 3)

    def pictures():
        return [canvas.screenshot() for canvas in tab.page.locator("#samples canvas").all()]

    tab.click("Sampling")
    whole = figures()
    (share, density, _), (biased_share, biased_density, _) = whole[1]
    assert density == pytest.approx(1, abs=0.2) and biased_density > 1.7 and biased_share > 1.5 * share
    assert (whole[:, 1, 2] > whole[:, 0, 2]).all()

    before = pictures()
    tab.drag((150, 200), (220, 220))
    assert all(old != new for old, new in zip(before, pictures(), strict=True))

    tab.click("1 m block")
    assert not np.array_equal(figures(), whole)
    source = tab.page.locator("#sampled-from").inner_text()
    tab.page.locator("#plan").click()
    expect(tab.page.locator("#sampled-from")).not_to_have_text(source)
    tab.page.get_by_label("Show the model's segmentation").check()
    expect(tab.page.locator("#samples header").first).to_contain_text("as segmented by the model")
    tab.page.get_by_label("Show the model's segmentation").uncheck()
