"""Take the manual's pictures, by doing its walk-through on the demo rooms in Chromium.

    python benchmarks/pictures.py

The strokes are aimed by the generator's labels. The proposals are the shipped model's, unretouched.
"""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy.spatial import KDTree

import coseg
from fspcs_assets import DEMO_SCENES, demo_truth

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests" / "app"))
from driving import Server, Tab, launch_chromium  # noqa: E402

PICTURES = ROOT / "assets" / "fspcs_assets" / "pictures"
CLASSES = {"chair": ["chair"], "table": ["table", "desk"], "door": ["door"]}


def inner_place(tab: Tab, points: np.ndarray, wanted: np.ndarray, allowed: np.ndarray) -> np.ndarray | None:
    """A place on the screen amid the `wanted` rows and clear of those not `allowed`; both are (N,) bool."""
    rows, others = (tab.in_sight(np.flatnonzero(mask)) for mask in (wanted, ~allowed))
    if len(rows) < 30:
        return None
    places = tab.places(points[rows])
    clear = KDTree(tab.places(points[others])).query(places)[0] > tab.read("state.brushSize") + 1
    company = KDTree(places).query_ball_point(places, 16, return_length=True)
    return places[(clear * company).argmax()] if clear.any() else None


def correct(tab: Tab, name: str) -> None:
    """One dab in the first room, where the class is most wrong."""
    kinds, names = demo_truth(DEMO_SCENES[0])
    truth = np.isin(kinds, [names.index(kind) for kind in CLASSES[name]])
    class_id = 1 + list(CLASSES).index(name)
    shown = np.maximum(tab.layer("labels"), tab.layer("proposals")) == class_id
    adds = (truth & ~shown).sum() >= (shown & ~truth).sum()
    allowed = truth == adds
    place = inner_place(tab, coseg.read_scene(DEMO_SCENES[0]).points, allowed & (shown != truth), allowed)
    if place is not None:
        tab.press(str(class_id)).drag(place, hold=None if adds else "Shift")
        tab.until_proposed()


def shoot(tab: Tab, name: str, height: int | None = None) -> None:
    tab.page.mouse.move(400, 5)
    tab.until("!state.server.job")
    expect(tab.page.locator(".toast")).to_have_count(0)
    picture = Image.open(io.BytesIO(tab.settle().page.screenshot())).convert("RGB")
    picture.crop((0, 0, picture.width, height or picture.height)).save(
        PICTURES / f"{name}.png", optimize=True
    )


def walk_through(tab: Tab) -> None:
    tab.add_class("chair").click("Dismiss")
    tab.press("[", "[", "[", "+")
    correct(tab, "chair")
    tab.click("Dismiss")
    for _ in range(3):
        correct(tab, "chair")
    shoot(tab, "annotate")

    tab.add_class("table").add_class("door")
    for name in ["table", "door", "table", *CLASSES, *CLASSES]:
        correct(tab, name)
    tab.press("Shift+Enter").press("Control+Enter").until("state.server.batch?.state === 'finished'")
    tab.press("d")
    expect(tab.page.locator(".card img").last).to_have_js_property("complete", True)
    shoot(tab, "dataset", height=580)

    tab.press("j").until_proposed()
    proposed = tab.press("Shift+t", "a", "1").layer("proposals") == 1
    points = coseg.read_scene(DEMO_SCENES[tab.read("state.scene") - 1]).points
    tab.drag(inner_place(tab, points, proposed, proposed)).until("state.cloud.layers.labels.includes(1)")
    shoot(tab, "review")

    tab.press("Shift+t").click("Sampling")
    expect(tab.page.locator("#samples")).to_have_attribute("aria-busy", "false")
    shoot(tab, "sampling")


def main() -> None:
    PICTURES.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        sync_playwright() as playwright,
        Server(Path(folder, "fspcs-demo"), "--demo") as server,
    ):
        tab = Tab(launch_chromium(playwright), server.url, size=(1360, 850), color_scheme="dark")
        walk_through(tab.settle())
        tab.close()
    print(f"{sum(path.stat().st_size for path in PICTURES.iterdir()) / 1e6:.2f} MB in {PICTURES}")


if __name__ == "__main__":
    main()
