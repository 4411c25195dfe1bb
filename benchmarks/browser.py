"""How quickly the app answers, measured in Chromium on a generated room.

    python benchmarks/browser.py [--points 250000] [--strokes 20] [--large 10000000]

Chromium draws in software here, on the same cores as the model, so frames are far slower than on a GPU.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright
from plyfile import PlyData, PlyElement
from scale import building

import coseg
from fspcs_assets import DEMO_SCENES, demo_truth

sys.path.append(str(Path(__file__).parents[1] / "tests" / "app"))
from driving import Server, Tab, launch_chromium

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
                done([saved - released, responseEnd - released]);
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


def write_room(source: Path, path: Path, count: int) -> np.ndarray:
    """A demo room, thickened to `count` points. Returns its (count,) mask of chairs."""
    rng, scene, (kinds, names) = np.random.default_rng(0), coseg.read_scene(source), demo_truth(source)
    rows = np.resize(rng.permutation(len(scene)), count)
    fields = scene.fields[rows]
    for axis in "xyz":
        fields[axis] += rng.normal(0, 0.005, count)
    PlyData([PlyElement.describe(fields, "vertex")]).write(path)
    return kinds[rows] == names.index("chair")


def rest(tab: Tab) -> None:
    tab.until("state.model !== 'waiting' && !state.server.job")
    tab.settle()
    time.sleep(0.7)


def measure(browser: Browser, folder: Path, count: int, strokes: int) -> dict[str, list[float]]:
    rooms = [folder / source.name for source in DEMO_SCENES[:2]]
    chairs, _ = (write_room(source, room, count) for source, room in zip(DEMO_SCENES, rooms, strict=False))
    points, rng = coseg.read_scene(rooms[0]).points, np.random.default_rng(0)
    launched = time.perf_counter()
    with Server(folder / "project", *rooms) as server:
        tab = Tab(browser, server.url, size=WINDOW)
        tab.until("state.cloud && viewport.canvas.style.opacity === '1'")
        ready = 1000 * (time.perf_counter() - launched)
        rest(tab.add_class("chair"))
        rest(tab)

        paint, saved, proposed, opened = [], [], [], []
        for _ in range(strokes):
            unpainted = tab.in_sight(np.flatnonzero(chairs & (server.api.labels() == 0)))
            [place] = tab.places(points[rng.choice(unpainted, 1)])
            tab.read(TIME_PAINT)
            tab.drag(place, release=False)
            paint.append(tab.read("window.timing"))
            tab.page.mouse.move(*(place + 4))
            tab.read(f"new Promise(requestAnimationFrame).then(() => {READ_PIXEL}(0, 1))")
            tab.read(TIME_PROPOSALS)
            tab.page.mouse.up()
            for values, value in zip((saved, proposed), tab.read("window.timing"), strict=True):
                values.append(value)
            rest(tab)
        for _ in range(6):
            tab.read(TIME_OPENING)
            tab.page.keyboard.press(".")
            opened.append(tab.read("window.timing"))
            rest(tab)
        tab.close()
    print(f"Paint was in the first frame after {sum(shown for _, shown in paint)} of {strokes} presses.")
    return {
        "launch to first picture": [ready],
        "press to paint drawn": [delay for delay, _ in paint],
        "release to edit saved": saved,
        "release to new proposals": proposed,
        "key to cached scene drawn": opened,
    }


def measure_large(browser: Browser, folder: Path, count: int) -> dict[str, list[float]]:
    scene, _ = building(count)
    PlyData([PlyElement.describe(scene.fields, "vertex")]).write(folder / "building.ply")
    launched, timings = time.perf_counter(), {}
    with Server(folder / "large project", folder / "building.ply") as server:
        tab = Tab(browser, server.url, size=WINDOW)
        for name, test in (("drawn", "viewport.canvas.style.opacity === '1'"), ("editable", "state.cloud")):
            tab.page.locator("#app").wait_for()
            tab.until(test)
            timings[f"launch to {count / 1e6:g} million {name}"] = [1000 * (time.perf_counter() - launched)]
        tab.close()
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=250_000)
    parser.add_argument("--strokes", type=int, default=20)
    parser.add_argument("--large", type=int, default=10_000_000, help="points of a building; 0 for none")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        timings = measure(browser, Path(folder), options.points, options.strokes)
        if options.large:
            timings |= measure_large(browser, Path(folder), options.large)
    print(f"{f'{options.points:,} points':32}{'median ms':>10}{'worst ms':>10}")
    for name, values in timings.items():
        print(f"{name:32}{np.median(values):10.0f}{max(values):10.0f}")


if __name__ == "__main__":
    main()
