"""The app in Chromium. It draws in software here, on the model's cores, so its frames are slow."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from inputs import BUILDINGS, MANY, ROOMS, dabs, load
from measuring import Cost, clock, peak_memory, report
from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests" / "app"))
from driving import Server, Tab, launch_chromium, wait_until

STROKES = 10
DRAWN = "viewport.canvas.style.opacity === '1'"
WINDOW = (1280, 800)

# Each script is evaluated before the mouse or key acts, and leaves a promise in `window.timing`.
# Reading a pixel makes the script wait until the frame has really been drawn.
READ_PIXEL = """((x, y) => {
    const gl = viewport.canvas.getContext('webgl2'), pixel = new Uint8Array(4);
    gl.readPixels(x, viewport.canvas.height - y, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    return pixel;
})"""
TIME_PAINT = f"""void (window.timing = new Promise((done) => {{
    viewport.canvas.addEventListener('pointerdown', (event) => requestAnimationFrame(() => {{
        const [red, green, blue] = {READ_PIXEL}(...viewport.place(event));
        done([performance.now() - event.timeStamp, blue === 0 && red > green && green > 0]);
    }}), {{ once: true }});
}}))"""
TIME_PROPOSALS = """void (window.timing = new Promise((done) => {
    let released, saved = Infinity;
    addEventListener('pointerup', (event) => (released = event.timeStamp), { once: true });
    new PerformanceObserver((list, observer) => {
        for (const { name, startTime, responseEnd } of list.getEntries()) {
            if (name.includes('/edits')) saved = responseEnd;
            if (name.includes('/proposals') && startTime >= saved) {
                observer.disconnect();
                done(responseEnd - released);
            }
        }
    }).observe({ type: 'resource' });
}))"""
TIME_OPENING = f"""void (window.timing = new Promise((done) => {{
    addEventListener('keydown', (event) => viewport.addEventListener('draw', () => {{
        {READ_PIXEL}(0, 1);
        done(performance.now() - event.timeStamp);
    }}, {{ once: true }}), {{ once: true }});
}}))"""


def rows(folder):
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for title, name in ROOMS.items():
            for what, cost in _painting(browser, folder, name, Path(scratch, name)).items():
                report(f"App: {what}", title, cost)
        title, name = [*BUILDINGS.items()][-1]
        for what, cost in _opening(browser, folder / f"{name}.ply", Path(scratch, name)).items():
            report(f"App: {what}", title, cost)
        report("App: apply a changed class", f"{MANY} cached rooms", _applying(folder, Path(scratch, "many")))


def _painting(browser, folder, name, project):
    """The first dab comes as soon as the page allows it. Memory is the server's."""
    (scene, chairs), rng, costs = load(folder, name), np.random.default_rng(0), {}

    def aim():
        unpainted = np.flatnonzero(chairs & (server.api.labels() == 0))
        return tab.places(scene.points[rng.choice(tab.in_sight(rng.choice(unpainted, 300)), 1)])[0]

    def reached(what, condition):
        tab.until(condition)
        costs[f"launch to {what}"] = Cost(time.perf_counter() - launched, peak_memory(server.process.pid))

    launched = time.perf_counter()
    with Server(project, scene.path, folder / "other.ply") as server:
        tab = Tab(browser, server.url, size=WINDOW)
        reached("ready to paint", f"state.cloud && {DRAWN}")
        tab.add_class("chair").drag(aim())
        reached("first proposals", "state.model === 'ready'")
        reached("full proposals", "state.model === 'ready' && !state.isDraft")
        painted, proposed = zip(*(_stroke(_rested(tab), aim()) for _ in range(STROKES)), strict=True)
        opened = [_next_scene(_rested(tab)) for _ in range(6)][1::2]
        tab.close()
    timings = {
        "press to paint drawn": painted,
        "release to new proposals": proposed,
        "key to scene drawn": opened,
    }
    return costs | {what: Cost(median(milliseconds) / 1000) for what, milliseconds in timings.items()}


def _stroke(tab, place):
    tab.read(TIME_PAINT)
    tab.drag(place, release=False)
    painted, is_shown = tab.read("window.timing")
    assert is_shown, "the paint was not in the first frame"
    tab.page.mouse.move(*(place + 4))
    tab.read(f"new Promise(requestAnimationFrame).then(() => {READ_PIXEL}(0, 1))")
    tab.read(TIME_PROPOSALS)
    tab.page.mouse.up()
    return painted, tab.read("window.timing")


def _next_scene(tab):
    tab.read(TIME_OPENING)
    tab.page.keyboard.press(".")
    return tab.read("window.timing")


def _rested(tab):
    tab.until("state.model !== 'waiting' && !state.server.job")
    tab.settle()
    time.sleep(0.7)
    return tab


def _opening(browser, path, project):
    launched, costs = time.perf_counter(), {}
    with Server(project, path) as server:
        tab = Tab(browser, server.url, size=WINDOW)
        tab.page.locator("#app").wait_for()
        for what, condition in (("first picture", DRAWN), ("ready to paint", "state.cloud")):
            tab.until(condition)
            costs[f"launch to {what}"] = Cost(time.perf_counter() - launched, peak_memory(server.process.pid))
        tab.close()
    return costs


def _applying(folder, project):
    """Through the route of the dataset view's button, once for a class and again after one more dab."""
    scene, chairs = load(folder, "other")
    with Server(project, "--cache", folder / "cache", scene.path, folder / "many") as server:
        api = server.api

        def apply():
            api.post("batch/start")
            known = api.state()["version"]
            wait_until(lambda: api.get("state", known=known).json()["batch"]["state"] == "finished")

        wait_until(lambda: api.state()["project"]["scenes"][MANY:])
        chair = api.add_class("chair")
        for count in (5, 6):
            api.edit("paint", np.flatnonzero(dabs(scene, chairs, count) > 0), chair)
            seconds = clock(apply)
        return Cost(seconds, peak_memory(server.process.pid))
