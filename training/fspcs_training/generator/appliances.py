"""Machines, screens and plumbing."""

import numpy as np

from .materials import Material
from .model import Ledge, Model
from .shapes import Mesh, box, centres, cylinder, frame, lathe, pad, tube
from .style import BLACK, CERAMIC, CHROME, Style


def _housing(s: Style, kind: str, width: float, depth: float, height: float) -> tuple[Model, Material]:
    finish = s.enamel()
    return Model(kind).add("body", finish, pad(width, depth, height, outline=0.08, profile=0.04)), finish


def _dial(radius: float, x: float, y: float, z: float) -> Mesh:
    return cylinder(radius, 0.03).leaned(-np.pi / 2).moved(x, y, z)


def fridge(s: Style) -> Model:
    width, height = s.pick((0.52, 0.85), (0.6, 1.75), (0.75, 1.7), (0.85, 1.8))
    model, finish = _housing(s, "fridge", width, 0.62, height)
    split = height * s.pick(0.36, 0.68)
    for bottom, top in [(0.06, split), (split + 0.02, height)] if height > 1 else [(0.05, height)]:
        model.add("front", finish, pad(width, 0.07, top - bottom, y=0.33, z=bottom, profile=0.05))
        model.add(
            "handle", s.metal(), box(0.03, 0.05, 0.3, width / 2 - 0.07, 0.39, (bottom + top) / 2 - 0.15)
        )
    for _ in range(s.pick(0, 0, 3, 6)):
        note = box(0.12, 0.01, 0.15, s.jitter(width / 3), 0.365, height * s.span(0.55, 0.82))
        model.add("front", s.printed("collage", 0.07), note)
    model.ledges.append(Ledge(width, 0.6, height))
    return model


def stove(s: Style) -> Model:
    width = s.pick(0.6, 0.76)
    model, finish = _housing(s, "stove", width, 0.6, 0.9)
    model.add(
        "top",
        s.pick(finish, BLACK),
        box(width, 0.6, 0.02, z=0.89),
        box(width, 0.07, s.pick(0.03, 0.2), y=-0.27, z=0.9),
    )
    model.add("top", BLACK, *cylinder(0.095, 0.03, width / 4, 0.13, 0.9).four())
    model.add("front", BLACK, box(width - 0.14, 0.02, 0.34, y=0.3, z=0.3))
    dials = [_dial(0.022, x, 0.3, 0.83) for x in centres(width - 0.1, 5)]
    return model.add("handle", s.metal(), box(width - 0.1, 0.04, 0.03, y=0.34, z=0.7), *dials)


def washer(s: Style) -> Model:
    width, height = s.span(0.58, 0.68), s.span(0.85, 0.95)
    model, finish = _housing(s, "washer", width, 0.6, height)
    model.ledges.append(Ledge(width, 0.5, height))
    if s.chance(0.3):
        return model.add(
            "top",
            finish,
            pad(width, 0.13, 0.16, y=-0.23, z=height - 0.02),
            pad(0.45, 0.4, 0.03, y=0.06, z=height - 0.01),
        )
    model.add("front", CHROME, _dial(0.22, 0, 0.3, 0.45)).add("front", BLACK, _dial(0.16, 0, 0.31, 0.45))
    return model.add(
        "handle",
        s.metal(),
        _dial(0.04, 0, 0.3, height - 0.08),
        box(0.16, 0.02, 0.05, 0.17, 0.3, height - 0.1),
    )


def microwave(s: Style) -> Model:
    width, height = s.span(0.44, 0.56), s.span(0.26, 0.32)
    model, _ = _housing(s, "microwave", width, 0.36, height)
    model.add("front", BLACK, box(width * 0.64, 0.02, height - 0.08, width * 0.11, 0.18, 0.04))
    return model.add("handle", CHROME, box(0.02, 0.04, height - 0.08, -width * 0.26, 0.2, 0.04))


def printer(s: Style, standing: bool = False) -> Model:
    width, depth, height = (
        (s.span(0.58, 0.8), 0.6, s.span(0.8, 0.95)) if standing else (0.44, 0.38, s.span(0.14, 0.26))
    )
    shell, trim = s.white(), s.pick(BLACK, Material((0.33, 0.35, 0.39)))
    model = Model("printer").add("body", shell, box(width, depth, height))
    model.add("body", trim, box(width * 0.8, depth * 0.8, 0.09, y=-0.04, z=height))
    model.add("top", s.pick(shell, trim), pad(width, depth * 0.9, 0.1, z=height + 0.08, outline=0.1))
    model.add("handle", trim, box(width * 0.5, 0.14, 0.03).leaned(-0.4).moved(0, depth / 2, height + 0.06))
    return model.add(
        "front",
        trim,
        *(box(width * 0.85, 0.02, 0.025, 0, depth / 2, z) for z in np.arange(0.08, height, 0.17)),
    )


def copier(s: Style) -> Model:
    return printer(s, standing=True)


def radiator(s: Style) -> Model:
    width, height, finish = s.span(0.6, 1.5), s.span(0.4, 0.62), s.white()
    depth = s.pick(0.07, 0.11, 0.17)
    fins = [box(0.04, depth, height, x, z=0.12) for x in centres(width, int(width / s.span(0.055, 0.085)))]
    model = (
        Model("radiator")
        .add("front", finish, *fins)
        .add("body", finish, box(width, 0.03, height - 0.06, z=0.15))
    )
    return model.add("body", finish, *cylinder(0.015, 0.2, width / 2).pair())


def _screen(s: Style, kind: str, width: float, lift: float) -> Model:
    height, bezel = width * s.span(0.56, 0.66), s.pick(BLACK, BLACK, s.metal())
    glass = Material((0.07, 0.08, 0.09), gloss=0.8, dropout=s.span(0, 0.4))
    model = Model(kind).add("frame", bezel, box(width, 0.04, height, z=lift))
    face = box(width - 0.04, 0.01, height - 0.04, y=0.02, z=lift + 0.02)
    model.add("face", glass if s.chance(0.85) else s.printed("collage", 0.15), face)
    if lift:
        model.add("stand", bezel, pad(width * 0.42, 0.19, 0.02), box(0.07, 0.03, lift + 0.1, y=-0.03))
    return model


def tv(s: Style, lift: float = 0) -> Model:
    return _screen(s, "tv", s.span(0.75, 1.45), lift)


def monitor(s: Style) -> Model:
    return _screen(s, "monitor", s.span(0.42, 0.62), s.span(0.08, 0.17))


def laptop(s: Style) -> Model:
    width, shell = s.span(0.3, 0.38), s.metal()
    model = Model("laptop").add("stand", shell, box(width, 0.24, 0.02))
    lid, face = (
        m.leaned(0.3).moved(y=-0.12)
        for m in (box(width, 0.012, 0.24), box(width - 0.02, 0.01, 0.22, y=0.005))
    )
    return model.add("frame", shell, lid).add("face", BLACK, face)


def _bowl(width: float, depth: float, height: float, outline: float, foot: float = 0.6) -> Mesh:
    """A hollow vessel with a flat rim."""
    profile = ((foot, 0), (1, 0.85), (1, 1), (0.84, 1), (0.74, 0.45), (0.45, 0.2), (0, 0.15))
    return lathe(*profile, outline=outline).scaled(width / 2, depth / 2, height)


def _tap(y: float, z: float) -> Mesh:
    return tube(0.016, (0, y, z), (0, y, z + 0.17), (0, y + 0.06, z + 0.21), (0, y + 0.14, z + 0.16))


def basin(s: Style) -> Model:
    """A sink that sits on a counter."""
    height = s.pick(0.04, 0.06, 0.13)
    bowl = _bowl(s.span(0.42, 0.56), 0.42, height, s.pick(0.2, 0.4, 1), 0.85)
    return Model("sink").add("basin", s.pick(CERAMIC, CHROME), bowl).add("tap", CHROME, _tap(-0.21, 0))


def pedestal_sink(s: Style) -> Model:
    bowl = _bowl(s.span(0.48, 0.64), 0.46, 0.2, s.pick(0.25, 0.5, 0.9)).moved(z=0.66)
    model = Model("sink").add("basin", CERAMIC, bowl).add("tap", CHROME, _tap(-0.2, 0.82))
    return model.add(
        "base", CERAMIC, lathe((0.13, 0), (0.08, 0.2), (0.09, 0.55), (0.16, 0.69)).moved(y=-0.04)
    )


def toilet(s: Style) -> Model:
    length = s.span(0.46, 0.54)
    model = Model("toilet").add("base", CERAMIC, pad(0.23, 0.52, 0.3, y=-0.04, outline=0.6, profile=0.2))
    model.add("basin", CERAMIC, _bowl(0.38, length, 0.24, 0.85).moved(0, 0.1, 0.18))
    lid = pad(0.38, length - 0.03, 0.035, y=length / 2, outline=0.8)
    model.add("basin", CERAMIC, lid.leaned(s.pick(0, 0, 1.55)).moved(0, 0.1 - length / 2, 0.42))
    if s.chance(0.8):
        return model.add(
            "tank",
            CERAMIC,
            pad(0.44, 0.19, 0.38, y=-0.26, z=0.38, profile=0.15),
            pad(0.47, 0.22, 0.04, y=-0.26, z=0.75),
        )
    return model.add("tap", CHROME, tube(0.025, (0, -0.24, 0.3), (0, -0.24, 0.7), (0, -0.36, 0.72)))


def bathtub(s: Style) -> Model:
    width, depth, height = s.span(1.45, 1.75), s.span(0.7, 0.8), s.span(0.4, 0.58)
    model = Model("bathtub").add("tap", CHROME, _tap(0.05 - width / 2, height).turned(-np.pi / 2))
    if s.chance(0.25):
        return model.add("basin", CERAMIC, _bowl(width, depth, height, 0.6, 0.75))
    apron = (
        mesh.leaned(-np.pi / 2).moved(0, -depth / 2, height / 2) for mesh in frame(width, depth, 0.04, height)
    )
    return model.add("basin", CERAMIC, _bowl(width, depth, height, 0.2)).add(
        "base", s.pick(CERAMIC, s.tiles(0.2)), *apron
    )
