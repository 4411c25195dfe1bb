"""Tables, desks, cabinets and shelves."""

import numpy as np

from .materials import Material, dimmed
from .model import Ledge, Model
from .shapes import Mesh, box, centres, cylinder, frame, lathe, pad, tube
from .style import Style


def _supports(s: Style, width: float, depth: float, height: float) -> tuple[Mesh, ...]:
    x, y = width / 2 - s.span(0.05, 0.12), depth / 2 - 0.06
    design = s.pick("apron", "apron", "round", "splayed", "trestle", "slab")
    if design == "apron":
        side = s.span(0.045, 0.08)
        return *box(side, side, height, x, y).four(), box(2 * x, 2 * y, 0.08, z=height - 0.08)
    if design == "round":
        return cylinder(s.span(0.02, 0.035), height, x, y).four()
    if design == "splayed":
        return tube(0.024, (x, y, 0), (x - 0.08, y - 0.06, height)).four()
    if design == "trestle":
        return *box(0.06, 0.09, height, x * 0.85).pair(), *box(0.07, 2 * y, 0.04, x * 0.85).pair()
    return *box(0.04, 1.7 * y, height, x).pair(), box(2 * x, 0.03, height * 0.4, z=height * 0.6)


def table(s: Style, width: float, depth: float, height: float = 0.74, kind: str = "table") -> Model:
    surface, thick = s.panel(), s.span(0.025, 0.055)
    slab = pad(width, depth, thick, z=height - thick, outline=s.pick(0.03, 0.03, 0.12, 0.3), profile=0.05)
    model = Model(kind, ledges=[Ledge(width - 0.1, depth - 0.1, height)]).add("top", surface, slab)
    return model.add(
        "legs", s.pick(surface, s.metal()), *_supports(s, width - 0.04, depth - 0.04, height - thick)
    )


def round_table(s: Style, radius: float, height: float = 0.74, kind: str = "table") -> Model:
    surface, under = s.panel(), height - 0.035
    model = Model(kind, ledges=[Ledge(1.4 * radius, 1.4 * radius, height)])
    model.add("top", surface, pad(2 * radius, 2 * radius, 0.035, z=under, outline=1, profile=0.05))
    pedestal = (lathe((radius * 0.55, 0), (0.06, 0.06), (0.04, under / 2), (0.08, under)),)
    legs = tube(0.022, (radius * 0.6, radius * 0.6, 0), (radius * 0.45, radius * 0.45, under)).four()
    return model.add("legs", s.pick(surface, s.metal()), *s.pick(pedestal, legs))


def coffee_table(s: Style) -> Model:
    if s.chance(0.3):
        return round_table(s, s.span(0.25, 0.48), s.span(0.38, 0.55), "coffee_table")
    return table(s, s.span(0.55, 1.25), s.span(0.48, 0.65), s.span(0.36, 0.5), "coffee_table")


def _add_fronts(s: Style, model: Model, part: str, finish: Material, bounds: np.ndarray, rows: int) -> None:
    """Cover the +y face of bounds (2, 3) with one row of doors or several rows of drawers."""
    (left, _, bottom), (right, y, top) = bounds
    columns = max(1, round((right - left) / (0.45 if rows == 1 else 0.7)))
    width, height = (right - left) / columns, (top - bottom) / rows
    framed, knobs, metal = s.chance(0.45), s.chance(0.35), s.metal()
    shadow = Material(dimmed(finish.color, 0.4))
    model.add(
        part,
        shadow,
        box(right - left - 0.02, 0.02, top - bottom - 0.02, (left + right) / 2, y, bottom + 0.01),
    )
    for column, row in np.ndindex(columns, rows):
        x, z = left + (column + 0.5) * width, bottom + row * height
        model.add(part, finish, box(width - 0.014, 0.03, height - 0.014, x, y, z + 0.007))
        if framed:
            model.add(
                part,
                finish,
                *(m.moved(x, y, z + 0.007) for m in frame(width - 0.014, height - 0.014, 0.055, 0.055)),
            )
        grip = (0.035, 0.035) if knobs else (0.02, 0.14) if rows == 1 else (0.15, 0.022)
        if rows == 1:
            x += (width / 2 - 0.05) * (-1) ** column
        lift = 0.5 if rows > 1 or height > 1.1 else 0.08 if model.kind == "wall_cabinet" else 0.72
        model.add("handle", metal, box(grip[0], 0.04, grip[1], x, y + 0.035, z + height * lift))


def desk(s: Style) -> Model:
    width, depth = s.span(1.05, 1.8), s.span(0.58, 0.8)
    model = table(s, width, depth, kind="desk")
    if s.chance(0.6):
        finish = model.pieces[0].material
        x, bottom = (width / 2 - 0.24) * s.pick(-1, 1), s.pick(0.04, 0.04, 0.38)
        model.add("drawers", finish, box(0.42, depth - 0.1, 0.7 - bottom, x, z=bottom))
        face = np.array([(x - 0.21, 0, bottom), (x + 0.21, depth / 2 - 0.05, 0.7)])
        _add_fronts(s, model, "drawers", finish, face, 3 if bottom < 0.1 else 2)
    return model


def carcass(
    s: Style, width: float, depth: float, height: float, rows: int = 1, kind: str = "cabinet"
) -> Model:
    """A closed cabinet with doors (`rows` is 1) or rows of drawers."""
    finish, plinth = s.panel(), s.span(0.05, 0.12) * (kind != "wall_cabinet")
    model = Model(kind, ledges=[Ledge(width, depth, height, headroom=0.45)])
    feet = s.pick(
        (box(width - 0.03, depth - 0.1, plinth),),
        box(0.05, 0.05, plinth, width / 2 - 0.04, depth / 2 - 0.05).four(),
    )
    model.add("body", finish, box(width, depth, height - plinth, z=plinth), *feet)
    face = np.array([(-width / 2, 0, plinth), (width / 2, depth / 2, height - 0.025)])
    _add_fronts(s, model, "front", finish if s.chance(0.85) else s.panel(), face, rows)
    return model


def cabinet(s: Style) -> Model:
    sideboard = (s.span(0.8, 1.8), 0.44, s.span(0.7, 1.05), 1)
    drawers = s.count(2, 4)
    filing = (s.pick(0.42, 0.85), 0.55, 0.34 * drawers, drawers)
    return carcass(s, *s.pick(sideboard, sideboard, filing, (0.9, 0.45, s.span(1.5, 2), 1)))


def wardrobe(s: Style) -> Model:
    return carcass(s, s.span(0.8, 1.9), s.span(0.52, 0.62), s.span(1.8, 2.2), 1, "wardrobe")


def dresser(s: Style) -> Model:
    rows = s.count(3, 5)
    return carcass(s, s.span(0.7, 1.5), s.span(0.42, 0.52), rows * s.span(0.22, 0.27), rows, "dresser")


def nightstand(s: Style) -> Model:
    return carcass(s, s.span(0.38, 0.56), s.span(0.35, 0.45), s.span(0.48, 0.68), s.count(1, 3), "nightstand")


def counter(s: Style, width: float, depth: float) -> Model:
    """A worktop, to be attached at the height of the cabinets under it."""
    surface = s.pick(s.stone, s.stone, s.panel)()
    model = Model("counter", ledges=[Ledge(width, depth - 0.1, 0.04, headroom=0.45)])
    return model.add(
        "top", surface, box(width, depth, 0.04), box(width, 0.025, s.pick(0.04, 0.14), y=0.012 - depth / 2)
    )


def bookshelf(s: Style) -> Model:
    width, depth, pitch, finish = s.span(0.6, 1.6), s.span(0.27, 0.38), s.span(0.31, 0.39), s.panel()
    levels = s.pick(2, 3, 4, 5, 5)
    model = Model("bookshelf").add("body", finish, *frame(width, levels * pitch + 0.08, 0.03, depth))
    if s.chance(0.8):
        model.add("body", finish, box(width, 0.015, levels * pitch + 0.06, y=-depth / 2))
    if width > 1:
        model.add("body", finish, box(0.03, depth, levels * pitch + 0.06))
    _add_boards(model, finish, width - 0.06, depth, levels + 1, pitch)
    return model


def rack(s: Style) -> Model:
    width, depth, pitch, levels = s.span(0.8, 1.4), s.span(0.35, 0.55), s.span(0.4, 0.48), s.count(3, 5)
    finish = s.pick(s.metal, s.wood)()
    posts = box(0.04, 0.04, (levels - 1) * pitch + 0.1, width / 2, depth / 2).four()
    model = Model("shelf").add("body", finish, *posts)
    _add_boards(model, s.pick(finish, s.panel()), width, depth, levels, pitch)
    return model


def wall_shelf(s: Style) -> Model:
    width, levels = s.span(0.6, 1.5), s.count(1, 3)
    rails = [box(0.03, 0.03, levels * 0.34 - 0.25, x, -0.12) for x in centres(width * 1.3, 2)]
    model = Model("shelf").add("body", s.metal(), *rails)
    _add_boards(model, s.panel(), width, 0.26, levels, 0.34)
    return model


def _add_boards(
    model: Model, finish: Material, width: float, depth: float, levels: int, pitch: float
) -> None:
    for level in range(levels):
        model.add("shelves", finish, box(width, depth, 0.028, z=0.05 + level * pitch))
        model.ledges.append(Ledge(width, depth, 0.078 + level * pitch, headroom=pitch - 0.03))
