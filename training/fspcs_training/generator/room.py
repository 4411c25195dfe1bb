"""A room's shell, and finding free places in it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from . import fittings
from .appliances import radiator
from .materials import Material
from .model import Model, Pose, overlaps
from .shapes import Mesh, box, cylinder
from .style import Style

_WALL_THICKNESS = 0.12
_ATTEMPTS = 40


class Opening(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float


@dataclass
class Wall:
    """`pose` is at the middle of the wall's foot, with x along it and y into the room."""

    pose: Pose
    length: float
    openings: list[Opening] = field(default_factory=list)


class Room:
    """A rectangle from the origin to `size` (width, depth, height), perhaps with one corner cut out."""

    def __init__(self, s: Style, width: float, depth: float, *, wet: bool) -> None:
        self.style = s
        self.size = np.array([width, depth, s.span(2.4, 3.1)])
        self.placed: list[tuple[Model, Pose]] = []
        self.windows: list[Pose] = []
        self.solids = np.empty((0, 2, 3))  # the bounds of everything in the room
        self._reserved = np.empty((0, 2, 3))  # space kept clear in front of doors and furniture
        self._floor_beyond: list[Mesh] = []
        self._flooring = s.flooring(wet)
        self._paint = s.tiles(0.2) if wet and s.chance(0.4) else s.wall_paint()
        self.walls = self._plan_walls()
        for _ in range(s.pick(1, 1, 1, 2, 2) if width * depth > 12 else 1):
            self._cut_door()
        for _ in range(s.pick(0, 1, 1, 2, 2)):
            self._cut_window()
        self._build_shell()

    def against_wall(self, model: Model, *, z: float = 0, clearance: float = 0) -> Pose | None:
        """Back a model onto some wall, `z` above the floor, keeping `clearance` metres free before it."""
        s, bounds = self.style, model.group_bounds()
        apron = np.array([(bounds[0, 0], bounds[1, 1], 0.1), (bounds[1, 0], bounds[1, 1] + clearance, 1)])
        for _ in range(_ATTEMPTS):
            wall = s.pick(*self.walls)
            low, high = -wall.length / 2 - bounds[0, 0] + 0.02, wall.length / 2 - bounds[1, 0] - 0.02
            # Drawing past the ends and clipping pushes a good share of the furniture into corners.
            x = min(max(s.span(low - 0.4, high + 0.4), low), high)
            pose = wall.pose.compose(Pose(x, (0.001 if z else s.span(0.02, 0.08)) - bounds[0, 1], z))
            blocked = clearance and overlaps(pose.enclose(apron), self.solids)
            if low <= high and not blocked and self.try_place(model, pose, bounds):
                if clearance:
                    self._reserve(pose.enclose(apron))
                return pose
        return None

    def in_open(self, model: Model, *, spread: float = 0.5, askew: float = 0.06) -> Pose | None:
        """Stand a model on the floor, at most `spread` times the room's size from its middle."""
        s, bounds = self.style, model.group_bounds()
        for attempt in range(_ATTEMPTS):
            x, y = (side * (0.5 + s.jitter(spread)) for side in self.size[:2])
            quarter = s.pick(0, 2) if attempt < 8 and spread < 0.3 else s.count(0, 3)
            pose = Pose(x, y, 0, quarter * np.pi / 2 + s.jitter(askew))
            if self.try_place(model, pose, bounds):
                return pose
        return None

    def try_place(self, model: Model, pose: Pose, bounds: np.ndarray) -> bool:
        """Place a model if its bounds (2, 3) are inside the room and in nothing's way."""
        taken = pose.enclose(bounds)
        outside = (taken[0, :2] < -0.01).any() or (taken[1] > self.size + 0.01).any()
        if outside or overlaps(taken, self.solids) or overlaps(taken, self._reserved):
            return False
        self.place(model, pose)
        return True

    def place(self, model: Model, pose: Pose) -> None:
        self.placed.append((model, pose))
        boxes = [at.enclose(member.bounds) for member, at in model.walk(pose)]
        self.solids = np.concatenate([self.solids, boxes])

    def add_partition(self) -> None:
        s = self.style
        slab = box(s.span(0.06, 0.14), s.span(0.9, 1.8), s.pick(1.2, 1.6, self.size[2]))
        self.against_wall(Model("wall").add("body", s.pick(self._paint, s.upholstery()), slab))

    def add_column(self) -> None:
        s, side = self.style, self.style.span(0.28, 0.55)
        if self.size[1] < 4.5 or s.chance(0.6):
            self.against_wall(Model("column").add("body", self._paint, box(side, side * 0.7, self.size[2])))
        else:
            shaft = s.pick(cylinder(side / 2, self.size[2]), box(side, side, self.size[2]))
            self.in_open(Model("column").add("body", self._paint, shaft), askew=0)

    def _reserve(self, bounds: np.ndarray) -> None:
        self._reserved = np.concatenate([self._reserved, [bounds]])

    def _plan_walls(self) -> list[Wall]:
        s, (width, depth, height) = self.style, self.size
        corners = [(0, 0), (width, 0), (width, depth), (0, depth)]
        if width * depth > 14 and s.chance(0.35):
            x, y = width * s.span(0.62, 0.85), depth * s.span(0.62, 0.85)
            corners[2:3] = [(width, y), (x, y), (x, depth)]
            self.solids = np.array([[(x, y, 0), (width, depth, height)]])
        starts = np.array(corners, dtype=float)
        runs = np.roll(starts, -1, axis=0) - starts
        return [
            Wall(Pose(x + dx / 2, y + dy / 2, 0, np.arctan2(dy, dx)), np.hypot(dx, dy))
            for (x, y), (dx, dy) in zip(starts, runs, strict=True)
        ]

    def _cut(self, width: float, bottom: float, top: float, keep_clear: float) -> Pose | None:
        """Make an opening in some wall and return the pose of the middle of its foot."""
        for _ in range(_ATTEMPTS):
            # The first wall, a long one, stays whole so that large furniture has somewhere to go.
            wall = self.style.pick(*self.walls[1:])
            slack = (wall.length - width) / 2 - 0.2
            x = self.style.jitter(slack)
            pose = wall.pose.compose(Pose(x))
            front = pose.enclose(
                np.array([(-width / 2 - 0.1, 0, bottom), (width / 2 + 0.1, keep_clear, top)])
            )
            if slack > 0 and not overlaps(front, self._reserved):
                wall.openings.append(Opening(x - width / 2, x + width / 2, bottom, top))
                self._reserve(front)
                return pose
        return None

    def _cut_door(self) -> None:
        s = self.style
        width, height = s.span(0.74, 0.98), s.span(1.98, 2.12)
        swing = s.pick(0, 0, 0, 0, s.span(0.15, 0.6), s.span(1.2, 1.6), -s.span(0.3, 1.5))
        if pose := self._cut(width, 0, height, 0.85):
            self.place(s.make(fittings.door, width, height, swing), pose)
            # The floor beyond the threshold shows through an open door.
            self._floor_beyond.append(box(1.4, 1.2, 0.05, y=-0.6, z=-0.051).turned(pose.yaw).moved(*pose[:3]))

    def _cut_window(self) -> None:
        s = self.style
        width, sill, top = s.span(0.7, 2.3), s.span(0.8, 1.1), s.span(2, self.size[2] - 0.25)
        if not (pose := self._cut(width, sill, top, 0.2)):
            return
        self.place(s.make(fittings.window, width, top - sill), pose._replace(z=sill))
        self.windows.append(pose.compose(Pose(0, 0.3, (sill + top) / 2)))
        if s.chance(0.4):
            hem = s.pick(0.05, 0.05, sill - 0.15)
            self.place(
                s.make(fittings.curtain, width + 0.35, top + 0.1 - hem), pose.compose(Pose(0, 0.13, hem))
            )
        elif s.chance(0.5) and (heater := s.make(radiator)).size[0] < width + 0.3:
            self.place(heater, pose.compose(Pose(0, 0.11)))

    def _build_shell(self) -> None:
        s, (width, depth, height) = self.style, self.size
        slab = box(width + 0.2, depth + 0.2, 0.05, width / 2, depth / 2, -0.05)
        floor = Model("floor").add("body", self._flooring, slab, *self._floor_beyond)
        ceiling = Model("ceiling").add("body", s.white(), slab.moved(z=height + 0.05))
        self.placed += [(floor, Pose()), (ceiling, Pose())]
        trim, skirting = s.pick(s.white(), s.wood(), s.plastic()), s.span(0.06, 0.15)
        for wall in self.walls:
            paint = self._paint if s.chance(0.85) else s.wall_paint()
            self.placed.append((_wall_model(wall, height, paint, trim, skirting), wall.pose))


def _wall_model(wall: Wall, height: float, paint: Material, trim: Material, skirting: float) -> Model:
    """Fill the wall with blocks, beside, under and over its openings."""
    blocks, start = [], -wall.length / 2
    for left, right, bottom, top in sorted(wall.openings):
        blocks += [(start, left, 0.0, height), (left, right, 0, bottom), (left, right, top, height)]
        start = right
    model = Model("wall")
    for left, right, bottom, top in [*blocks, (start, wall.length / 2, 0, height)]:
        if top > bottom:
            x = (left + right) / 2
            model.add(
                "body",
                paint,
                box(right - left, _WALL_THICKNESS, top - bottom, x, -_WALL_THICKNESS / 2, bottom),
            )
            if bottom == 0:
                model.add("trim", trim, box(right - left, 0.03, skirting, x))
    return model
