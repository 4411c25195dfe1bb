"""Loose things: what makes a room look lived in."""

from itertools import pairwise

import numpy as np

from .materials import Material
from .model import Model
from .shapes import box, cylinder, drape, lathe, pad, sheet, tube
from .style import BLACK, Style


def pillow(s: Style, width: float = 0.42, depth: float = 0.4, lean: float = 0) -> Model:
    body = pad(width, depth, s.span(0.12, 0.18), outline=0.35, profile=0.9).crumpled(0.015, 0.15, s.seed())
    return Model("pillow").add("cloth", s.cloth(), body.leaned(lean))


def clothes(s: Style) -> Model:
    model = Model("clothes")
    for layer in range(s.count(1, 3)):
        heap = pad(s.span(0.3, 0.55), s.span(0.22, 0.35), 0.09, z=0.05 * layer, outline=0.7, profile=0.8)
        model.add("cloth", s.cloth(), heap.crumpled(0.05, 0.09, s.seed()).turned(s.jitter(1)))
    return model


def coats(s: Style) -> Model:
    model = Model("clothes")
    for index in range(s.count(1, 4)):
        length = s.span(0.6, 1)
        coat = lathe((0.2, 0), (0.22, 0.3), (0.23, 0.6), (0.2, 0.85), (0.06, 0.97), (0, 1)).scaled(
            1, 0.45, length
        )
        model.add("cloth", s.cloth(), coat.crumpled(0.045, 0.09, s.seed()).moved(0.2 * index, 0, 1 - length))
    return model


def towel(s: Style) -> Model:
    width, length = s.span(0.3, 0.6), s.span(0.4, 0.75)
    model = Model("towel").add("cloth", s.cloth(), drape(width, length, 5, 0.014, s.seed()).moved(y=0.07))
    return model.add("rail", s.metal(), box(width + 0.12, 0.06, 0.02, y=0.03, z=length - 0.02))


def rug(s: Style, width: float, depth: float) -> Model:
    outline, field = s.pick(0.03, 0.03, 0.03, 1), s.cloth()
    model = Model("rug").add(
        "cloth", s.pick(field, s.cloth()), pad(width, depth, 0.012, outline=outline, profile=0.05)
    )
    return model.add("cloth", field, pad(width * 0.86, depth * 0.82, 0.015, outline=outline, profile=0.05))


def lamp(s: Style, height: float = 0.42) -> Model:
    radius = s.span(0.1, 0.16) + 0.04 * height
    stem = s.pick(0.015, 0.07) if height < 1 else 0.016
    stand = lathe(
        (radius * 0.7, 0), (0.02, 0.03), (stem, height * 0.25), (0.015, height * 0.6), (0.015, height - 0.05)
    )
    top, bottom = s.pick((0.6, 1), (1, 1), (0.25, 1), (1, 0.3))
    shade = lathe((radius * bottom, height - radius * 1.4), (radius * top, height))
    linen = s.pick(Material((1, 0.95, 0.8)), s.white(), s.plastic())
    return Model("lamp").add("stand", s.metal(), stand).add("shade", linen, shade)


def floor_lamp(s: Style) -> Model:
    return lamp(s, s.span(1.35, 1.75))


def plant(s: Style, size: float = 0.25) -> Model:
    radius, rim = 0.04 + 0.13 * size, 0.05 + 0.28 * size
    pot = lathe((radius * 0.7, 0), (radius, rim), (radius * 0.85, rim * 0.9), (0, rim * 0.9))
    model, green = Model("plant").add("pot", s.pick(s.plastic, s.white)(), pot), s.foliage()
    along, across = np.linspace(0, 1, 6)[:, None], np.array([-1, 0, 1])
    bushy = s.chance(0.5)
    if bushy:
        model.add("leaves", green, cylinder(0.014, size * 0.8, z=rim))
    for _ in range(int((25 + 45 * size) if bushy else (12 + 14 * size))):
        reach, rise = size * s.span(0.15, 0.42), size * s.span(0.1, 0.25 if bushy else 1)
        blade = across * (0.015 + 0.035 * size) * np.sin(np.pi * along**1.5)
        leaf = sheet(reach * along, blade, rise * np.sin(2 * along) + 0.5 * np.abs(blade))
        model.add(
            "leaves", green, leaf.turned(s.jitter(np.pi)).moved(z=rim + bushy * size * s.span(0.15, 0.85))
        )
    return model


def floor_plant(s: Style) -> Model:
    return plant(s, s.span(0.6, 1.2))


def waste_bin(s: Style) -> Model:
    height, outline, squeeze = s.pick(0.3, 0.36, 0.42, 0.62, 0.8), s.pick(1, 0.3), s.pick(1, 0.72)
    radius, shell = 0.08 + 0.2 * height, s.pick(s.plastic(), s.metal(), Material((0.12, 0.27, 0.6)))
    body = lathe((0, 0.02), (radius * 0.78, 0), (radius, height), (radius * 0.9, height), outline=outline)
    model = Model("bin").add("body", shell, body.scaled(y=squeeze))
    if s.chance(0.35):
        return model.add(
            "lid", shell, pad(2.1 * radius, 2.1 * radius * squeeze, 0.07, z=height - 0.02, outline=outline)
        )
    liner = lathe(
        (radius + 0.005, height - 0.07),
        (radius + 0.01, height + 0.01),
        (radius * 0.8, height - 0.03),
        outline=outline,
    )
    return model.add(
        "body", s.pick(shell, BLACK, s.white()), liner.scaled(y=squeeze).crumpled(0.008, 0.05, s.seed())
    )


def carton(s: Style, size: float = 0.3) -> Model:
    width, depth, height = size * s.span(0.7, 1.3), size * s.span(0.6, 1), size * s.span(0.4, 0.95)
    skin = s.pick(s.cardboard(), s.cardboard(), s.plastic(), s.printed("collage", 0.14))
    model = Model("box").add("body", skin, box(width, depth, height))
    return model.add(
        "lid", s.pick(skin, skin, s.white()), box(width + 0.015, depth + 0.015, 0.04, z=height - 0.03)
    )


def cartons(s: Style) -> Model:
    base = top = carton(s, s.span(0.38, 0.6))
    for _ in range(s.count(0, 2)):
        below, top = top, carton(s, s.span(0.32, 0.45))
        below.attach(top, s.jitter(0.04), s.jitter(0.04), below.bounds[1, 2], s.jitter(0.3))
    return base


def bag(s: Style) -> Model:
    width, depth, height = s.pick(
        (0.33, 0.22, 0.45), (0.55, 0.28, 0.27), (0.38, 0.15, 0.32), (0.42, 0.24, 0.62)
    )
    skin = s.pick(s.plastic(), s.cloth(), BLACK)
    body = pad(width, depth, height, outline=0.5, profile=s.pick(0.3, 0.6))
    pocket = pad(width * 0.7, 0.1, height * 0.5, y=depth / 2, z=0.04, profile=0.6)
    model = Model("bag").add("body", skin, *(mesh.crumpled(0.025, 0.12, s.seed()) for mesh in (body, pocket)))
    strap = tube(
        0.013,
        (-0.09, 0, height - 0.04),
        (-0.05, 0, height + 0.07),
        (0.05, 0, height + 0.07),
        (0.09, 0, height - 0.04),
    )
    return model.add("handle", BLACK, strap)


def book_row(s: Style, width: float, headroom: float) -> Model:
    model, spines = Model("books"), s.printed("spines", 0.035)
    edges = np.linspace(-width / 2, width / 2, int(width / 0.07) + 2)
    for left, right in pairwise(edges):
        height = min(headroom, s.span(0.18, 0.3))
        model.add("body", spines, box(right - left, s.span(0.16, 0.23), height, (left + right) / 2))
    return model


def book_stack(s: Style) -> Model:
    model = Model("books")
    for layer in range(s.count(1, 4)):
        cover = s.pick(s.plastic(), s.printed("collage", 0.1))
        model.add(
            "body",
            cover,
            box(s.span(0.2, 0.28), s.span(0.14, 0.2), 0.03, z=0.03 * layer).turned(s.jitter(0.3)),
        )
    return model


def keyboard(s: Style) -> Model:
    keys = Material(s.metal().color, "tiles", scale=0.025)
    return Model("keyboard").add("body", keys, box(s.span(0.34, 0.45), 0.14, 0.025))


def papers(s: Style) -> Model:
    page = Material((0.9, 0.9, 0.87), "writing", (0.5, 0.5, 0.5), 0.02, s.seed())
    return Model("clutter").add("body", page, box(0.21, 0.3, s.span(0.004, 0.04)))


def vessel(s: Style) -> Model:
    """A bottle, mug, bowl, vase or pot."""
    profile = s.pick(
        ((0.04, 0), (0.04, 0.16), (0.015, 0.21), (0.015, 0.26)),
        ((0.035, 0), (0.045, 0.1), (0, 0.02)),
        ((0.05, 0), (0.12, 0.07), (0, 0.015)),
        ((0.04, 0), (0.08, 0.1), (0.03, 0.2), (0.045, 0.25)),
        ((0.09, 0), (0.09, 0.15), (0, 0.18)),
    )
    size = s.span(0.8, 1.25)
    return Model("clutter").add(
        "body", s.pick(s.plastic, s.white, s.metal)(), lathe(*profile).scaled(size, size, size)
    )


def oddment(s: Style) -> Model:
    """A few lumps that stand for whatever else lies around."""
    model = Model("clutter")
    for _ in range(s.count(1, 3)):
        lump = pad(
            s.span(0.06, 0.24),
            s.span(0.06, 0.14),
            s.span(0.04, 0.2),
            s.jitter(0.06),
            outline=s.pick(0.1, 0.8),
        )
        model.add("body", s.pick(s.plastic(), BLACK, s.printed("collage", 0.06)), lump.turned(s.jitter(1.5)))
    return model
