"""What each type of room holds, largest things first."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import appliances, casework, fittings, groups, props, seating
from .clutter import add_clutter
from .model import Model, Pose
from .room import Room
from .style import Builder, Style


def _line_walls(room: Room, *wanted: tuple[Builder, float]) -> None:
    """Stand things against the walls; each comes with the number expected."""
    s = room.style
    for build, expected in wanted:
        for _ in range(int(expected + s.span(0, 1))):
            model = s.make(build)
            room.against_wall(model, clearance=0.4 if model.size[2] > 0.7 else 0)


def _hang(room: Room, build: Builder, expected: float, lowest: float, highest: float) -> None:
    s = room.style
    for _ in range(int(expected + s.span(0, 1))):
        room.against_wall(build(s), z=s.span(lowest, highest))


def _anywhere(room: Room, model: Model, *, askew: float) -> None:
    """Against a wall for preference, otherwise out on the floor."""
    if room.style.chance(0.2) or not room.against_wall(model):
        room.in_open(model, askew=askew)


def _insist(room: Room, build: Builder, *, central: bool = False) -> None:
    """Place something that defines the room, redesigning it until it fits."""
    for attempt in range(12):
        model = build(room.style if attempt < 3 else Style(room.style.seed()))
        if room.in_open(model, spread=0.1 + 0.03 * attempt) if central else room.against_wall(model):
            return


def _fit_cabinets(room: Room, design: Style, fixtures: list[str]) -> None:
    s = room.style
    for length in np.arange(min(room.size[0], 4.5) * s.span(0.7, 1), 1.2, -0.5):
        if room.against_wall(groups.cabinet_run(s, design, length, fixtures), clearance=0.6):
            return


def _office(room: Room) -> None:
    s, area = room.style, room.size[0] * room.size[1]
    _insist(room, groups.workplace)
    if area > 18:
        room.in_open(s.pick(groups.dining_set, groups.facing_workplaces)(s), spread=0.2)
    for _ in range(int(area / 6)):
        _anywhere(room, groups.workplace(s), askew=0.06)
    _hang(room, fittings.whiteboard, 0.7, 0.9, 1.05)
    _line_walls(room, (casework.bookshelf, 1.5), (casework.cabinet, 1.7), (seating.side_chair, 1))
    _line_walls(room, (seating.sofa, 0.2), (appliances.copier, 0.15))


def _meeting_room(room: Room) -> None:
    s, (width, depth, _) = room.style, room.size
    chair = s.pick(seating.office_chair, seating.side_chair)

    def conference(design: Style) -> Model:
        length = max(1.3, (width - 2) * s.span(0.7, 1))
        return groups.seated_table(design, chair, length, s.span(0.85, min(1.5, depth - 2.2)))

    _insist(room, conference, central=True)
    _hang(room, fittings.whiteboard, 1.2, 0.85, 1)
    _hang(room, appliances.tv, 0.6, 1, 1.3)
    room.against_wall(groups.row_of(s, chair, s.count(1, 4)))
    _line_walls(room, (casework.cabinet, 0.9), (chair, 1.5), (casework.bookshelf, 0.2))


def _classroom(room: Room) -> None:
    s, (width, depth, _) = room.style, room.size
    chair = s.pick(seating.side_chair, seating.side_chair, seating.office_chair)
    length = s.pick(0.75, 1.3, 1.5, 2)
    for x in np.arange(0.5 + length / 2, width - length / 2, length + s.pick(0.1, 0.5, 0.7)):
        for y in np.arange(1.2, depth - 0.8, 1.5):
            desk = groups.seated_table(s, chair, length, 0.55, both_sides=False)
            room.try_place(desk, Pose(x, y, 0, s.jitter(0.05)), desk.group_bounds())
    _hang(room, fittings.whiteboard, 2, 0.85, 1)
    _line_walls(room, (groups.workplace, 0.6), (casework.cabinet, 1), (casework.bookshelf, 0.7), (chair, 2))


def _lounge(room: Room) -> None:
    s = room.style
    _insist(room, groups.sitting_area)
    for _ in range(int(room.size[0] * room.size[1] / 14)):
        room.in_open(s.pick(groups.sitting_area, groups.dining_set)(s))
    _line_walls(room, (groups.media_unit, 0.7), (seating.armchair, 1.4), (seating.sofa, 0.4))
    _line_walls(room, (casework.bookshelf, 1), (casework.cabinet, 0.6), (casework.coffee_table, 0.8))
    _line_walls(room, (props.floor_lamp, 0.8), (seating.bench, 0.25))
    for _ in range(s.count(0, 2)):
        room.in_open(s.make(s.pick(seating.ottoman, seating.armchair)), askew=0.8)


def _bedroom(room: Room) -> None:
    s = room.style
    _insist(room, groups.sleeping_area)
    _line_walls(room, (casework.wardrobe, 0.7), (groups.workplace, 0.6), (casework.dresser, 0.9))
    _line_walls(room, (seating.bed, 0.15), (casework.bookshelf, 0.4), (seating.armchair, 0.3))
    _line_walls(room, (groups.media_unit, 0.25), (seating.ottoman, 0.3), (props.floor_lamp, 0.3))
    _hang(room, fittings.mirror, 0.35, 0.8, 1.1)
    for _ in range(s.count(0, 3)):
        room.in_open(props.clothes(s), askew=0.8)


def _kitchen(room: Room) -> None:
    s, design = room.style, room.style.fork()
    _fit_cabinets(room, design, ["sink", "stove", "microwave"])
    _line_walls(room, (appliances.fridge, 1))
    _fit_cabinets(room, design, s.pick([], ["washer"], ["microwave"]))
    _insist(room, groups.dining_set, central=True)
    _line_walls(room, (seating.stool, 1), (casework.rack, 0.3))
    _hang(room, props.towel, 0.4, 0.8, 1)


def _bathroom(room: Room) -> None:
    s = room.style
    if s.chance(0.75):
        tub = s.make(appliances.bathtub)
        if s.chance(0.55):
            tub.attach(fittings.curtain(s, tub.size[0], 1.6), y=tub.bounds[1, 1], z=0.35)
        room.against_wall(tub)
    _insist(room, appliances.toilet)
    _insist(room, s.pick(groups.vanity, groups.vanity, appliances.pedestal_sink))
    _line_walls(room, (appliances.washer, 0.3), (casework.cabinet, 0.25))
    _hang(room, props.towel, 2.5, 0.7, 1.1)
    _hang(room, fittings.mirror, 0.4, 1.1, 1.2)
    room.in_open(props.rug(s, 0.8, 0.5))


def _dining_room(room: Room) -> None:
    s = room.style
    several = room.size[0] * room.size[1] > 26
    _insist(room, groups.dining_set, central=not several)
    for _ in range(8 * several):
        room.in_open(groups.dining_set(s))
    _line_walls(room, (casework.cabinet, 1.4), (casework.bookshelf, 0.4), (seating.bench, 0.4))
    _line_walls(room, (seating.side_chair, 1), (seating.stool, 0.6), (props.floor_lamp, 0.4))


def _store_room(room: Room) -> None:
    s = room.style
    if s.chance(0.6):
        _fit_cabinets(room, s.fork(), [])
    _line_walls(room, (appliances.copier, 0.9))
    for _ in range(2):
        shelving = s.pick(casework.rack, casework.bookshelf, casework.cabinet, appliances.washer)
        room.against_wall(groups.row_of(s, shelving, s.count(1, 3)), clearance=0.5)
    room.against_wall(casework.table(s, s.span(0.9, 1.6), 0.65))
    _line_walls(room, (casework.rack, 1), (props.waste_bin, 1.5), (seating.stool, 0.4))
    for _ in range(s.count(2, 6)):
        _anywhere(room, props.cartons(s), askew=0.3)


def _studio(room: Room) -> None:
    _fit_cabinets(room, room.style.fork(), ["sink", "fridge", "stove", "microwave"])
    _insist(room, groups.sitting_area)
    _bedroom(room)
    room.in_open(groups.dining_set(room.style))


class _Layout(NamedTuple):
    furnish: Callable[[Room], None]
    widths: tuple[float, float]
    depths: tuple[float, float]
    wet: bool = False


_LAYOUTS = {
    "office": _Layout(_office, (3.4, 7.5), (3, 5.5)),
    "meeting_room": _Layout(_meeting_room, (4.4, 8), (3.7, 5.4)),
    "classroom": _Layout(_classroom, (5.5, 10), (4.5, 7)),
    "lounge": _Layout(_lounge, (4, 7.5), (3.5, 6)),
    "bedroom": _Layout(_bedroom, (3.4, 5.5), (3, 4.6)),
    "kitchen": _Layout(_kitchen, (3.2, 5.8), (2.6, 4.8), wet=True),
    "bathroom": _Layout(_bathroom, (2.5, 3.5), (2, 2.8), wet=True),
    "dining_room": _Layout(_dining_room, (4, 7.5), (3.6, 5.6)),
    "store_room": _Layout(_store_room, (2.8, 5.5), (2.5, 4.2)),
    "studio": _Layout(_studio, (5.5, 8.5), (4.2, 6.5)),
}

ROOM_TYPES: tuple[str, ...] = tuple(_LAYOUTS)


def furnished_room(s: Style, room_type: str) -> Room:
    layout = _LAYOUTS[room_type]
    room = Room(s, s.span(*layout.widths), s.span(*layout.depths), wet=layout.wet)
    layout.furnish(room)
    untidiness = s.span(0.4, 2.4)
    _add_finishing_touches(room, untidiness, homely=not layout.wet)
    for model in [model for root, pose in room.placed for model, _ in root.walk(pose)]:
        add_clutter(s, model, untidiness)
    return room


def _add_finishing_touches(room: Room, untidiness: float, *, homely: bool) -> None:
    s = room.style
    if homely:
        if s.chance(0.3):
            room.add_column()
        if s.chance(0.15):
            room.add_partition()
        _line_walls(room, (props.floor_plant, 0.5))
        extras = (casework.cabinet, casework.bookshelf, seating.side_chair, casework.coffee_table)
        _line_walls(room, *((build, 0.3 * untidiness) for build in extras))
        _hang(room, props.coats, 0.3 * untidiness, 0.7, 0.85)
    _line_walls(room, (props.waste_bin, 1.2))
    _hang(room, casework.wall_shelf, 0.45, 1.15, 1.4)
    _hang(room, fittings.picture, s.span(0, 4 if homely else 1), 1.1, 1.45)
    _hang(room, fittings.wall_fixture, 3, 0.9, 1.4)
    for _ in range(int(untidiness * room.size[0] * room.size[1] / 4)):
        thing = s.pick(props.bag, props.bag, props.cartons, props.carton, props.oddment, props.oddment)(s)
        _anywhere(room, thing, askew=0.8)
