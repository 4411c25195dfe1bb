"""Furniture that belongs together, as one model with the rest attached."""

from copy import deepcopy

import numpy as np

from . import appliances, casework, fittings, props, seating
from .model import Model, Pose
from .shapes import centres
from .style import Builder, Style

_FREE_STANDING = {"fridge": appliances.fridge, "stove": appliances.stove, "washer": appliances.washer}


def _draw_up(s: Style, table: Model, seat: Model, edge: Pose, disorder: float) -> None:
    """Attach a seat at a point of a table's edge, whose y axis points at the table."""
    pulled = s.chance(0.22 * disorder)
    distance, turn = (s.span(0.25, 0.5), s.jitter(0.9)) if pulled else (s.span(-0.1, 0.2), s.jitter(0.18))
    table.attach(seat, *edge.compose(Pose(s.jitter(0.04), -distance, 0, turn)))


def seated_table(s: Style, chair: Builder, width: float, depth: float, *, both_sides: bool = True) -> Model:
    table = s.make(casework.table, width, depth)
    pitch, disorder = s.make(chair).size[0] + s.span(0.03, 0.25), s.span(0.2, 1.3)
    places = centres(width - 0.1, max(1, int((width - 0.1) / pitch)))
    edges = [Pose(x, depth / 2, 0, np.pi) for x in places]
    if both_sides:
        edges += [Pose(x, -depth / 2) for x in places]
        edges += [Pose(side * width / 2, 0, 0, side * np.pi / 2) for side in (-1, 1) if s.chance(0.5)]
    for edge in edges:
        if s.chance(0.92):
            _draw_up(s, table, s.make(chair), edge, disorder)
    return table


def seated_round_table(s: Style, chair: Builder) -> Model:
    radius = s.span(0.4, 0.68)
    table = s.make(casework.round_table, radius)
    for angle in centres(2 * np.pi, int(radius * s.span(6, 8.5))):
        _draw_up(s, table, s.make(chair), Pose(yaw=angle).compose(Pose(y=-radius - 0.05)), 0.6)
    return table


def dining_set(s: Style) -> Model:
    if s.chance(0.35):
        return seated_round_table(s, seating.side_chair)
    return seated_table(s, seating.side_chair, s.span(1.1, 2), s.span(0.75, 1))


def workplace(s: Style) -> Model:
    desk = s.make(casework.desk)
    width, depth, height = desk.size
    screens = s.pick(0, 1, 1, 2 if width > 1.25 else 1)
    for x in centres(0.6 * screens, screens):
        desk.attach(s.make(appliances.monitor), x, 0.17 - depth / 2, height, x * 0.7 + s.jitter(0.15))
    if screens:
        desk.attach(s.make(props.keyboard), s.jitter(0.1), depth / 2 - 0.16, height, s.jitter(0.15))
    chair = s.make(seating.office_chair if s.chance(0.8) else seating.side_chair)
    _draw_up(s, desk, chair, Pose(s.jitter(0.1), depth / 2 + 0.08, 0, np.pi), 2)
    return desk


def facing_workplaces(s: Style) -> Model:
    first, second = workplace(s), workplace(s)
    return first.attach(second, y=first.bounds[0, 1] + second.bounds[0, 1], yaw=np.pi)


def sitting_area(s: Style) -> Model:
    sofa = s.make(seating.sofa)
    front = sofa.bounds[1, 1]
    if s.chance(0.85):
        sofa.attach(
            s.make(casework.coffee_table), s.jitter(0.2), front + s.span(0.55, 0.75), 0, s.jitter(0.1)
        )
    if s.chance(0.4):
        sofa.attach(props.rug(s, sofa.size[0], s.span(1.1, 1.5)), 0, front + 0.5)
    for side in (-1, 1):
        if s.chance(0.3):
            x = side * max(sofa.size[0] / 2 + 0.25, 1.35)
            sofa.attach(s.make(seating.armchair), x, front + 0.6, 0, side * s.span(1.2, 1.9))
    if s.chance(0.4):
        sofa.attach(fittings.picture(s), s.jitter(0.4), sofa.bounds[0, 1], 1.25)
    return sofa


def sleeping_area(s: Style) -> Model:
    bed = s.make(seating.bed)
    for side in (-1, 1):
        if s.chance(0.65):
            stand = s.make(casework.nightstand)
            if s.chance(0.6):
                stand.attach(s.make(props.lamp), z=stand.size[2])
            bed.attach(stand, side * (bed.size[0] + stand.size[0]) / 2, bed.bounds[0, 1] + 0.25)
    return bed


def media_unit(s: Style) -> Model:
    unit = casework.carcass(s, s.span(1.1, 1.8), 0.42, s.span(0.42, 0.75), s.count(1, 2))
    return unit.attach(appliances.tv(s, 0.07), z=unit.size[2], yaw=s.jitter(0.1))


def _worktop_unit(design: Style, width: float, rows: int = 1) -> Model:
    """A base cabinet under a counter. Units built from one design match."""
    unit = casework.carcass(deepcopy(design), width, 0.58, 0.86, rows)
    unit.ledges.clear()
    return unit.attach(casework.counter(deepcopy(design).fork(), width, 0.64), y=0.03, z=0.86)


def _with_basin(s: Style, unit: Model) -> Model:
    unit.children[0][0].attach(s.make(appliances.basin), y=0.02, z=0.04)
    return unit


def vanity(s: Style) -> Model:
    unit = _with_basin(s, _worktop_unit(s.fork(), s.span(0.65, 1.4)))
    return unit.attach(fittings.mirror(s), y=-0.29, z=1.12) if s.chance(0.8) else unit


def cabinet_run(s: Style, design: Style, length: float, fixtures: list[str]) -> Model:
    """About `length` metres of base and wall cabinets, with as many of `fixtures` as have room."""
    slots = (fixtures + ["doors", "drawers", "doors", "doors"] * 3)[: max(2, int(length / 0.72))]
    width, hung, tall = s.span(0.6, 0.8), s.chance(0.8), s.span(0.6, 0.85)
    members, x = [], 0.0
    for slot in s.rng.permutation(slots):
        if slot in _FREE_STANDING:
            unit = s.make(_FREE_STANDING[slot])
        else:
            unit = _worktop_unit(design, width, 3 if slot == "drawers" else 1)
        if slot == "sink":
            _with_basin(s, unit)
        if slot == "microwave":
            unit.children[0][0].attach(s.make(appliances.microwave), y=-0.08, z=0.04)
        if hung and slot != "fridge" and s.chance(0.9):
            upper = casework.carcass(deepcopy(design), unit.size[0], 0.32, tall, 1, "wall_cabinet")
            unit.attach(upper, y=-0.13, z=1.42)
        members.append((unit, x + unit.size[0] / 2))
        x += unit.size[0]
    first, origin = members[0]
    for unit, centre in members[1:]:
        first.attach(unit, centre - origin)
    return first


def row_of(s: Style, build: Builder, count: int) -> Model:
    """Identical objects side by side."""
    design = s.fork()
    first = build(deepcopy(design))
    for index in range(1, count):
        first.attach(build(deepcopy(design)), index * (first.size[0] + 0.015), s.span(0, 0.03))
    return first
