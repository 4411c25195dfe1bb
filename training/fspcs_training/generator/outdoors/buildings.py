"""Buildings: blocks of wall under many kinds of roof, with wings, dormers and chimneys."""

from typing import NamedTuple

import numpy as np

from ..materials import Material
from ..model import Model, Pose
from ..shapes import box, centres, merged, sheet
from .palette import GLASS, Palette

Roofs = tuple[str, ...]

HOUSE_ROOFS = ("gable", "gable", "gable", "hip", "hip", "flat", "shed", "mansard", "gambrel")
TOWN_ROOFS = ("gable", "gable", "flat", "flat", "mansard", "hip")
HALL_ROOFS = ("flat", "flat", "gable", "sawtooth", "barrel", "shed")
_FOOTING = 3  # metres of wall below the floor, for sloping ground


class _Look(NamedTuple):
    wall: Material
    roof: Material
    pitch: float  # rise over run
    storey: float  # metres
    eave: float  # metres of overhang


def building(p: Palette, width: float, depth: float, storeys: int, roofs: Roofs) -> Model:
    """A house, block or hall that fills a footprint, or part of it if it has wings."""
    pitch = p.span(0.3, 1.15) * min(1, 10 / depth)
    look = _Look(p.masonry(), p.roofing(), pitch, p.span(2.6, 3.4), p.span(0.1, 0.7))
    model, roof, wings = Model("building"), p.pick(*roofs), p.pick(0, 0, 1, 1, 2)
    main = depth * p.span(0.55, 0.8) if wings else depth
    shift = p.pick(-1, 1) * (depth - main) / 2
    model.join(_block(p, look, width, main, storeys, roof), Pose(y=shift))
    for _ in range(wings):
        span, length = min(width * p.span(0.3, 0.55), main), depth - main / 2 - p.span(0, 0.5)
        wing_look = look if p.chance(0.7) else look._replace(roof=p.roofing())
        wing_roof = p.pick(roof, roof, "flat", "shed")
        wing = _block(p, wing_look, length, span, p.pick(storeys, p.count(1, storeys)), wing_roof)
        x = p.pick(-1, 1, p.jitter(1)) * (width - span - 0.1) / 2
        model.join(wing, Pose(x, shift - np.sign(shift) * length / 2, yaw=np.pi / 2))
    return model


def shed(p: Palette, width: float, depth: float) -> Model:
    look = _Look(p.pick(p.timber, p.masonry, p.paint)(), p.roofing(), p.span(0.15, 0.6), 0, p.span(0.05, 0.3))
    height = p.span(1.8, 2.8)
    model = Model("shed").add("facade", look.wall, box(width, depth, height + 1, z=-1))
    model.add("door", p.paint(), box(0.5 * width, 0.06, 0.85 * height, y=depth / 2))
    model.join(_roof(p, look, width, depth, p.pick("gable", "shed", "shed", "barrel")), Pose(z=height))
    return model


def _block(p: Palette, look: _Look, width: float, depth: float, storeys: int, roof: str) -> Model:
    model, height = Model("building"), storeys * look.storey
    for side, (length, reach) in enumerate([(width, depth), (depth, width)] * 2):
        yaw = side * np.pi / 2
        facade = _facade(p, look, length, storeys, blank=p.chance(0.5 * (side % 2)))
        model.join(facade, Pose(yaw=yaw).compose(Pose(y=reach / 2)))
    model.join(_roof(p, look, width, depth, roof), Pose(z=height))
    rise = look.pitch * depth / 2
    if roof == "flat":
        for _ in range(p.count(0, 2 + int(width * depth / 25))):
            unit = box(0.4 * 10 ** p.span(0, 1), 0.4 * 7 ** p.span(0, 1), p.span(0.3, 2), z=height)
            model.add("fixture", p.steel(), unit.moved(p.jitter(0.3 * width), p.jitter(0.3 * depth)))
    elif roof in HOUSE_ROOFS:
        for _ in range(p.count(0, 1 + int(width / 6))):
            stack = box(p.span(0.4, 0.8), p.span(0.4, 1.3), rise + p.span(0.2, 1.2), z=height)
            model.add("fixture", look.wall, stack.moved(p.jitter(0.35 * width), p.jitter(0.2 * depth)))
    if roof in ("gable", "hip") and rise > 2.2 and p.chance(0.5):
        span = p.span(1.2, 2.2)
        dormer = _roof(p, look._replace(eave=0.1), 0.4 * depth, span, p.pick("gable", "shed"))
        dormer.add("facade", look.wall, box(0.4 * depth, span, 0.55 * rise, z=-0.55 * rise))
        side = p.pick(-1, 1)
        for x in centres(0.7 * width, p.count(1, 1 + int(width / 5))):
            model.join(dormer, Pose(x, side * 0.2 * depth, height + 0.6 * rise, np.pi / 2))
    return model


def _facade(p: Palette, look: _Look, length: float, storeys: int, blank: bool) -> Model:
    """A wall on y = 0 that faces +y: bands and piers, with glass recessed between them."""
    model, height, recess = Model("building"), storeys * look.storey, p.span(0.08, 0.3)
    if blank:
        return model.add("facade", look.wall, box(length, 0.1, height + _FOOTING, y=-0.05, z=-_FOOTING))
    bays, sill, lintel = max(1, int(length / p.span(2, 4))), p.span(0.5, 1.1), p.span(0.3, 0.7)
    pier, y = length / bays * p.span(0.25, 0.7), -recess / 2
    tops = [floor * look.storey + sill for floor in range(storeys)] + [height]
    bottoms = [-_FOOTING] + [floor * look.storey - lintel for floor in range(1, storeys + 1)]
    relief = p.pick(0.01, 0.01, 0.12)
    wall = [box(length, recess + relief, top - z, 0, y, z) for z, top in zip(bottoms, tops, strict=True)]
    for x in np.linspace(-length / 2, length / 2, bays + 1):
        left, right = max(x - pier / 2, -length / 2), min(x + pier / 2, length / 2)
        wall.append(box(right - left, recess, height, (left + right) / 2, y))
    middles = centres(length, bays)
    if storeys > 1 and p.chance(0.2):
        reach, x = p.span(0.6, 1.4), p.pick(*middles)
        for floor in range(1, storeys):
            slab = box(length / bays, reach, 0.15, x, reach / 2, floor * look.storey)
            wall += [slab, box(length / bays, 0.06, 1, x, reach, floor * look.storey)]
    trim = p.paint()
    model.add("facade", look.wall, merged(wall))
    model.add("window", GLASS, box(length - 0.1, 0.02, height, y=-recess))
    model.add("window", trim, merged([box(0.09, 0.08, height, x, -recess) for x in middles]))
    door = box(length / bays - pier, recess + 0.16, look.storey - lintel, p.pick(*middles), y)
    return model.add("door", trim, door) if p.chance(0.6) else model


def _roof(p: Palette, look: _Look, width: float, depth: float, form: str) -> Model:
    """A roof on walls that end at z = 0, with its ridge along x."""
    model, rise = Model("building"), look.pitch * depth / 2
    if form == "flat":
        parapet = p.span(0.1, 0.9)
        rims = box(width, 0.3, parapet, y=depth / 2 - 0.15), box(0.3, depth, parapet, width / 2 - 0.15)
        model.add("roof", look.wall, *rims, *(rim.turned(np.pi) for rim in rims))
        return model.add("roof", look.roof, box(width - 0.1, depth - 0.1, 0.05))
    if form in ("hip", "mansard"):
        half = min(width, depth) / 2
        knee = [(0.25 * half, 0.7 * rise + 0.8)] if form == "mansard" else []
        rings = [(-look.eave, -look.eave * look.pitch), *knee, (half, half * look.pitch + 1.2 * len(knee))]
        inset, z = np.array(rings).T[:, :, None]
        x, y = (width / 2 - inset) * (1, 1, -1, -1, 1), (depth / 2 - inset) * (1, -1, -1, 1, 1)
        return model.add("roof", look.roof, sheet(x, y, z))
    teeth, arc = max(2, int(depth / 5)), np.linspace(-1, 1, 11)
    profile = {
        "gable": [(-1, 0), (p.pick(0, 0, p.jitter(0.4)), 1), (1, 0)],
        "shed": [(-1, 0), (1, 0.6)],
        "gambrel": [(-1, 0), (-0.6, 0.8), (0, 1.15), (0.6, 0.8), (1, 0)],
        "barrel": np.stack([arc, 1 - arc**2], axis=1),
        "sawtooth": [
            (2 * (i // 2 + 0.85 * (i % 2)) / teeth - 1, 0.5 * (i % 2)) for i in range(2 * teeth + 1)
        ],
    }[form]
    y, z = (np.array(profile) * (depth / 2, rise)).T
    ends = sheet(np.array(width / 2), y, z * np.array([[0], [1]])).pair()
    back = box(width, 0.1, z[-1] + 0.01, y=depth / 2 - 0.05)
    cover = sheet(np.array([[-1], [1]]) * (width / 2 + look.eave), y * (1 + 2 * look.eave / depth), z + 0.03)
    return model.add("facade", look.wall, *ends, back).add("roof", look.roof, cover)
