"""What fills a rectangle of land, by its use. A parcel is centred on a pose, and its front faces +y."""

from collections.abc import Callable

import numpy as np

from ..model import Model, Pose
from ..shapes import centres
from . import plants, things
from .buildings import HALL_ROOFS, HOUSE_ROOFS, TOWN_ROOFS, Roofs, building, shed
from .palette import Palette
from .site import Site, beside


def tree(p: Palette, site: Site, at: Pose, height: float, conifers: float = 0.25) -> None:
    # Only the stem needs room, so crowns overhang roofs, roads and each other.
    if site.claim(at, 0.8, 0.8):
        site.stand((plants.conifer if p.chance(conifers) else plants.broadleaf)(p, height), at)


def boundary(p: Palette, site: Site, at: Pose, length: float) -> None:
    """A hedge, fence or wall along the longest free stretch of a line."""
    x = np.arange(-length / 2, length / 2, 0.5)
    line = at.apply(x[:, None] * (1, 0, 0))
    blocked = site.taken[site.cell_of(line)] | (abs(line[:, :2]).max(axis=1) > site.half)
    stops = np.flatnonzero(np.r_[True, blocked, True])
    longest = np.diff(stops).argmax()
    run = x[stops[longest] : stops[longest + 1] - 1]
    if len(run) > 4:
        build = p.pick(plants.hedge, plants.hedge, things.fence, things.garden_wall)
        site.drape(build(p, float(np.ptp(run))), beside(at, run.mean(), 0))


def put(site: Site, model: Model, at: Pose) -> None:
    """Rest a thing on the ground, if there is room for it."""
    if site.claim(at, *model.size[:2]):
        site.drape(model, at)


def _spots(p: Palette, at: Pose, width: float, depth: float, density: float) -> list[Pose]:
    """Random poses in a parcel, `density` of them to 100 square metres on average."""
    count = p.rng.poisson(density * width * depth / 100)
    return [beside(at, p.jitter(width / 2), p.jitter(depth / 2), p.jitter(np.pi)) for _ in range(count)]


def _erect(p: Palette, site: Site, at: Pose, width: float, depth: float, storeys: int, roofs: Roofs) -> None:
    for x, y in (1, 1), (1, 0.75), (0.65, 0.75):
        if site.claim(at, x * width - 0.6, y * depth - 0.6):
            site.level(at, x * width, y * depth)
            site.stand(building(p, x * width, y * depth, storeys, roofs), at)
            return


def _overgrow(p: Palette, site: Site, at: Pose, width: float, depth: float, shrubs: float) -> None:
    for spot in _spots(p, at, width, depth, shrubs):
        if site.claim(spot, 0.6, 0.6):
            site.stand(plants.shrub(p), spot)
    for spot in _spots(p, at, width, depth, 0.4 * shrubs):
        size = p.span(2, 9), p.span(1.5, 6)
        cells = site.rectangle(spot, *size)
        if len(cells[0]) and site.taken[cells].mean() < 0.08:
            site.drape(plants.undergrowth(p, *size), spot)


def garden(p: Palette, site: Site, at: Pose, width: float, depth: float) -> None:
    site.lay(site.free(site.rectangle(at, width, depth)), "ground", p.pick(p.turf, p.turf, p.soil)(), at.yaw)
    for spot in _spots(p, at, width, depth, 0.25):
        size = p.span(2, 6), p.span(2, 4)
        if site.claim(spot, *size):
            site.stand(shed(p, *size), spot._replace(yaw=at.yaw))
    for x, y, yaw, length in (0, 1, 0, width), (0, -1, 0, width), (1, 0, np.pi / 2, depth):
        if p.chance(0.65):
            boundary(p, site, beside(at, x * (width / 2 - 0.3), y * (depth / 2 - 0.6), yaw), length)
    for spot in _spots(p, at, width, depth, p.lushness * p.span(0.1, 0.9)):
        tree(p, site, spot, 3.5 * 5.5 ** p.span(0, 1))
    _overgrow(p, site, at, width, depth, p.lushness * p.span(0.4, 2))


def homestead(p: Palette, site: Site, at: Pose, width: float, depth: float) -> None:
    size = min(p.span(7, 17), width - 3.5), min(p.span(7, 13), depth - 3)
    side, y = p.pick(-1, 1), (depth - size[1]) / 2 * p.span(0, 0.85)
    spot = beside(at, side * (width - size[0]) / 2 * p.span(0.4, 0.9), y, p.pick(0, 0, 0, p.jitter(0.4)))
    _erect(p, site, spot, *size, p.pick(1, 1, 2, 2, 3), HOUSE_ROOFS)
    drive = beside(at, -side * (width / 2 - 2), depth / 4, np.pi / 2)
    cells = site.free(site.rectangle(drive, depth / 2 + 1, 3))
    if p.chance(0.6):
        put(site, things.car(p), drive)
    site.lay(cells, "pavement", p.pick(p.paving, p.asphalt)(), at.yaw)
    site.taken[cells] = True
    garden(p, site, at, width, depth)


def terrace(p: Palette, site: Site, at: Pose, width: float, depth: float) -> None:
    count, storeys = max(1, int(width / p.span(6, 20))), p.count(2, 6)
    for x in centres(width, count):
        deep = min(p.span(9, 16), depth - 1)
        spot = beside(at, x, (depth - deep) / 2 - 0.5)
        _erect(p, site, spot, width / count, deep, storeys + p.count(-1, 1), TOWN_ROOFS)
    p.pick(garden, yard)(p, site, at, width, depth)


def flats(p: Palette, site: Site, at: Pose, width: float, depth: float) -> None:
    """One long block in its grounds."""
    deep = min(p.span(9, 26), 0.7 * depth)
    spot = beside(at, 0, p.jitter(0.4 * (depth - deep)))
    _erect(p, site, spot, width * p.span(0.7, 0.95), deep, p.count(1, 8), TOWN_ROOFS)
    p.pick(garden, garden, yard)(p, site, at, width, depth)


def yard(p: Palette, site: Site, at: Pose, width: float, depth: float) -> None:
    """Hard standing, with rows of parked cars and stored goods."""
    site.lay(site.free(site.rectangle(at, width, depth)), "pavement", p.pick(p.asphalt, p.paving)(), at.yaw)
    for spot in _spots(p, at, width, depth, p.span(0, 0.7)):
        put(site, p.pick(things.cargo, things.cargo, things.lorry)(p), spot._replace(yaw=at.yaw))
    full = p.span(0, 0.7)
    for y in centres(depth, max(1, int(depth / 11))):
        for x in centres(width, int(width / 2.6)):
            spot = beside(at, x, y + p.jitter(0.4), np.pi / 2 + p.jitter(0.06))
            if p.chance(full) and site.claim(spot, 4.6, 1.9):
                site.drape(things.car(p), spot)
    boundary(p, site, beside(at, 0, -depth / 2), width)
    for spot in _spots(p, at, width, depth, 0.12 * p.lushness):
        tree(p, site, spot, p.span(4, 14))


def works(p: Palette, site: Site, at: Pose, width: float, depth: float) -> None:
    spot = beside(at, p.jitter(0.1 * width), p.jitter(0.1 * depth))
    _erect(p, site, spot, width * p.span(0.55, 0.8), depth * p.span(0.5, 0.75), p.count(1, 3), HALL_ROOFS)
    yard(p, site, at, width, depth)


def field(p: Palette, site: Site, at: Pose, width: float, depth: float) -> None:
    site.lay(site.free(site.rectangle(at, width, depth)), "ground", p.pick(p.turf, p.soil)(), at.yaw)
    boundary(p, site, beside(at, 0, depth / 2 - 0.5), width)
    for spot in _spots(p, beside(at, width / 2, 0), 2, depth, p.span(0, 6)):
        tree(p, site, spot, p.span(5, 22))
    if p.chance(0.2):  # an orchard
        height = p.span(3, 6)
        for x in centres(width, int(width / 5)):
            for y in centres(depth, int(depth / 6)):
                tree(p, site, beside(at, x, y), height * p.span(0.8, 1.2), conifers=0)
    elif p.chance(0.65):
        for shrink in 0.92, 0.7, 0.5:
            if site.claim(at, shrink * width, shrink * depth):
                site.drape(plants.crop(p, shrink * width, shrink * depth), at)
    _overgrow(p, site, at, width, depth, p.span(0, 0.8))


def wood(p: Palette, site: Site, at: Pose, width: float, depth: float) -> None:
    height, conifers = p.span(7, 28), p.pick(0, 0, 0.3, 0.9, 1)
    for spot in _spots(p, at, width, depth, p.span(16, 50) / height):
        tree(p, site, spot, height * p.span(0.55, 1.15), conifers)
    _overgrow(p, site, at, width, depth, p.span(0.2, 2.5))


Parcel = Callable[[Palette, Site, Pose, float, float], None]

# For each land use: a parcel's typical side in metres, and the parcels to draw from.
LAND_USES: dict[str, tuple[float, tuple[Parcel, ...]]] = {
    "village": (21, (homestead, homestead, homestead, homestead, garden, wood)),
    "town": (20, (terrace, terrace, terrace, terrace, homestead, yard, garden)),
    "estate": (36, (flats, flats, flats, flats, garden, yard)),
    "industry": (32, (works, works, works, yard, field)),
    "farmland": (30, (field, field, field, field, homestead, wood)),
    "forest": (26, (wood, wood, wood, wood, wood, field)),
}
