"""What is set into a wall or hung on it. The wall's inner face is the plane y = 0."""

import numpy as np

from .materials import Material
from .model import Ledge, Model
from .shapes import box, centres, drape, frame
from .style import BLACK, Style


def door(s: Style, width: float, height: float, swing: float) -> Model:
    """A door whose leaf is turned `swing` radians into the room, or out of it if negative."""
    finish, metal = s.panel(), s.metal()
    casing, recess, hinge = s.pick(finish, s.white(), metal), s.pick(-0.015, -0.02, -0.06), s.pick(-1, 1)
    bar = s.span(0.04, 0.09)
    model = Model("door").add("frame", casing, box(width + 2 * bar, 0.16, bar, 0, -0.06, height - 0.01))
    model.add("frame", casing, *box(bar, 0.16, height, (width + bar) / 2 - 0.01, -0.06).pair())
    leaf = [("panel", finish, box(width - 0.03, 0.04, height - 0.02))]
    design = s.pick("flush", "flush", "panelled", "panelled", "glazed")
    if design == "panelled":
        bars = [*frame(width - 0.03, height - 0.02, 0.12, 0.07), box(0.1, 0.07, height - 0.02)]
        bars += [box(width - 0.03, 0.07, 0.13, z=z) for z in s.pick((0.85,), (0.8, 1.55))]
        leaf += [("panel", finish, mesh) for mesh in bars]
    if design == "glazed":
        pane = Material((0.3, 0.33, 0.34), gloss=0.9, dropout=0.6)
        leaf.append(("panel", pane, box(s.pick(0.15, 0.5), 0.045, 0.75, z=1.05)))
    if s.chance(0.2):
        leaf.append(("panel", s.printed("writing", 0.02), box(0.22, 0.075, 0.3, z=1.4)))
    grip = width / 2 - 0.09
    leaf += [
        ("handle", metal, box(0.13, 0.16, 0.025, grip - 0.04, z=1)),
        ("handle", metal, box(0.05, 0.08, 0.16, grip, z=0.92)),
    ]
    for part, material, mesh in leaf:
        model.add(part, material, mesh.moved(width / 2).turned(swing).moved(-width / 2, recess).scaled(hinge))
    return model


def window(s: Style, width: float, height: float) -> Model:
    finish = s.pick(s.white, s.white, s.wood, s.metal)()
    model = Model("window", ledges=[Ledge(width, 0.16, 0.01, -0.02)])
    model.add(
        "frame",
        finish,
        *frame(width, height, 0.06, 0.06, -0.09),
        box(width + 0.1, 0.18, 0.035, y=-0.03, z=-0.025),
    )
    panes = max(1, round(width / s.span(0.5, 1.1)))
    model.add(
        "frame", finish, *(box(0.06, 0.05, height, width * (i / panes - 0.5), -0.09) for i in range(1, panes))
    )
    if s.chance(0.6):
        model.add("frame", finish, box(width, 0.05, 0.05, 0, -0.09, height * s.pick(0.5, 0.7)))
    if s.chance(0.4):
        model.add(
            "frame", finish, *(m.moved(z=-0.07) for m in frame(width + 0.14, height + 0.14, 0.07, 0.04))
        )
    view = s.pick(Material((0.95, 0.98, 1)), Material((0.12, 0.14, 0.17)))
    glass = Material(view.color, "mottle", (0.5, 0.56, 0.52), 0.4, gloss=0.8, dropout=s.pick(0.3, 0.7, 1, 1))
    model.add("panel", glass, box(width, 0.01, height, y=-0.11))
    drop, shade = height * s.pick(0.3, 0.6, 1, 1), s.white()
    design = s.pick("none", "none", "slats", "roller", "vertical")
    if design == "slats":
        slat = box(width - 0.04, 0.004, 0.055).leaned(s.span(0.3, 0.9))
        model.add("blind", shade, *(slat.moved(0, -0.01, height - z) for z in np.arange(0.06, drop, 0.055)))
    elif design == "roller":
        model.add("blind", s.pick(shade, s.cloth()), box(width - 0.04, 0.01, drop, 0, -0.03, height - drop))
    elif design == "vertical":
        strip = box(0.1, 0.004, height - 0.04, z=0.03).turned(s.span(0.3, 0.8))
        model.add("blind", shade, *(strip.moved(x, -0.01) for x in centres(width, int(width / 0.09))))
    return model


def curtain(s: Style, width: float, height: float) -> Model:
    cloth, cover = s.cloth(), s.pick(0.15, 0.2, 0.25, 0.35, 0.5)
    panel = drape(width * cover, height, s.span(4, 8), s.span(0.025, 0.05), s.seed())
    model = Model("curtain").add("cloth", cloth, *panel.moved(width * (1 - cover) / 2).pair())
    return model.add("rail", s.metal(), box(width, 0.025, 0.025, z=height))


def _framed(kind: str, width: float, height: float, face: Material, edge: Material, bar: float) -> Model:
    model = Model(kind).add("face", face, box(width, 0.012, height))
    return model.add("frame", edge, *frame(width, height, bar, 0.012 + bar / 2, bar / 4)) if bar else model


def picture(s: Style) -> Model:
    width = s.span(0.28, 1.1)
    height = min(0.95, width * s.span(0.6, 1.4))
    art = s.printed(s.pick("painting", "painting", "collage"), width / 5)
    model = _framed("picture", width, height, art, s.pick(s.wood(), BLACK, s.white()), s.pick(0, 0.025, 0.05))
    if s.chance(0.35):
        model.add("face", s.white(), *frame(width, height, width / 7, 0.016))
    return model


def whiteboard(s: Style) -> Model:
    width = s.span(1, 2.8)
    slate = s.pick((0.92, 0.93, 0.93), (0.9, 0.9, 0.88), (0.88, 0.9, 0.92), (0.15, 0.22, 0.19))
    face = Material(slate, "writing", s.pick((0.2, 0.3, 0.55), (0.4, 0.4, 0.4)), 0.06, s.seed(), 0.7)
    edge = s.pick(Material((0.6, 0.6, 0.6)), s.wood())
    return _framed("whiteboard", width, s.span(0.8, 1.25), face, edge, 0.03).add(
        "frame", edge, box(width, 0.07, 0.02, y=0.035)
    )


def mirror(s: Style) -> Model:
    reflection = Material(
        (0.68, 0.68, 0.66), "mottle", (0.25, 0.23, 0.2), 0.35, s.seed(), 1, s.span(0.35, 0.85)
    )
    return _framed("mirror", s.span(0.45, 1.1), s.span(0.6, 1), reflection, s.panel(), s.pick(0.015, 0.06))


def wall_fixture(s: Style) -> Model:
    """A switch, notice, thermostat or dispenser."""
    size = s.pick((0.08, 0.015, 0.12), (0.21, 0.005, 0.3), (0.13, 0.04, 0.1), (0.28, 0.13, 0.35))
    return Model("clutter").add("body", s.pick(s.white(), s.metal(), s.printed("writing", 0.02)), box(*size))
