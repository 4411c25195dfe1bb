"""A tile of country as seen from the air: relief, water, roads, and parcels between them."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter

from ..chance import noise
from ..model import Pose
from . import things
from .palette import WHITE_PAINT, Palette
from .parcels import LAND_USES, put, tree
from .site import CELL, Site, beside


class _Route:
    """A winding line across a site. Rasters `along` and `across` (S, S) give each cell's place in metres."""

    def __init__(self, p: Palette, site: Site, yaw: float, offset: float) -> None:
        self._frame = beside(Pose(yaw=yaw), 0, offset)
        self._swing, self._wave, self._phase = p.pick(0, p.span(1, 7)), p.span(18, 40), p.jitter(np.pi)
        self.along = np.cos(yaw) * site.x + np.sin(yaw) * site.y
        self.across = np.cos(yaw) * site.y - np.sin(yaw) * site.x - offset - self._bend(self.along)

    def _bend(self, along: np.ndarray) -> np.ndarray:
        return self._swing * np.sin(along / self._wave + self._phase)

    def at(self, along: float, across: float = 0, yaw: float = 0) -> Pose:
        here, ahead = self._bend(np.array([along, along + 1]))
        return beside(beside(self._frame, along, here, np.arctan(ahead - here)), 0, across, yaw)

    def band(self, half_width: float, bank: float) -> np.ndarray:
        """A weight (S, S): 1 on the route, falling to 0 over `bank` metres on each side."""
        return np.clip(1 - (abs(self.across) - half_width) / bank, 0, 1)


def country(p: Palette, width: float) -> tuple[Site, str]:
    """A site `width` metres wide, and the name of its main land use."""
    site = Site(width, p.pick(p.turf, p.soil)())
    use = p.pick("village", "village", "town", *LAND_USES)
    other, border = p.pick(use, p.pick(*LAND_USES)), _Route(p, site, p.jitter(np.pi), p.span(0, 0.3 * width))
    _shape(p, site, gentle=use in ("town", "estate", "industry"))
    natural, yaw = gaussian_filter(site.height, 2 / CELL, truncate=2), p.jitter(np.pi)
    road_count = p.count(0, 1) if use in ("forest", "farmland") else p.pick(1, 1, 2)
    hollow = np.zeros_like(site.taken)
    if road_count < 2 and p.chance(0.3):  # a second road would run along the channel
        hollow = _cut_channel(p, site, yaw + np.pi / 2 + p.jitter(0.5))

    roads = []
    for index in range(road_count):
        route = _Route(p, site, yaw + index * p.span(1.2, 1.9), p.jitter(0.3 * width))
        roads.append((route, _build_road(p, site, route, natural, hollow)))
    if p.chance(0.4):
        path = _Route(p, site, p.jitter(np.pi), p.jitter(0.4 * width))
        cells = site.free(np.nonzero(abs(path.across) < p.span(0.5, 1.5)))
        site.lay(cells, "pavement", p.pick(p.soil, p.paving)())
        site.taken[cells] = True

    side = LAND_USES[use][0] * p.span(0.8, 1.25)
    for at, size in _plots(p, site, roads, side, yaw):
        beyond = border.across[site.cell_of(np.array([at[:2]]))][0] > 0
        p.pick(*LAND_USES[other if beyond else use][1])(p, site, at, *size)
    if p.chance(0.15):
        power_line(p, site, beside(Pose(yaw=p.jitter(np.pi)), 0, p.jitter(0.3 * width)), pylons=True)
    if roads and p.chance(0.4):
        power_line(p, site, roads[0][0].at(0, roads[0][1]), pylons=False)
    return site, use


def _plots(
    p: Palette, site: Site, roads: list[tuple[_Route, float]], side: float, yaw: float
) -> list[tuple[Pose, tuple[float, float]]]:
    """Poses and sizes of parcels: first those that face a road, then a grid over what is left."""
    plots, used, reach = [], np.zeros_like(site.taken), 1.4 * site.half
    candidates = []
    for route, half_width in roads:
        for turn in 0, np.pi:
            along = -reach
            while along < reach:
                width, depth = side * p.span(0.7, 1.3), side * p.span(0.8, 1.3)
                at = beside(route.at(along + width / 2, yaw=turn), 0, -half_width - depth / 2 - 0.3)
                candidates.append((at, (width, depth)))
                along += width
    grid = np.arange(-reach, reach, side) + p.span(0, side)
    candidates += [(beside(Pose(yaw=yaw), x, y, p.pick(0, np.pi)), (side, side)) for x in grid for y in grid]
    for at, size in candidates:
        cells = site.rectangle(at, *size)
        if site.holds(at, 0.2 * side) and len(cells[0]) and used[cells].mean() < 0.55:
            used[cells] = True
            plots.append((at, size))
    return plots


def _shape(p: Palette, site: Site, gentle: bool) -> None:
    """Flat, rolling or steep relief, perhaps with terraces, a ditch or an embankment."""
    slope = p.pick(0.01, 0.02, 0.04, 0.1, 0.2, 0.45) * (0.3 if gentle else 1)
    height = p.span(0.3, 1.3) * slope * _Route(p, site, p.jitter(np.pi), 0).across
    for wavelength in 7, 13, 25:
        route = _Route(p, site, p.jitter(np.pi), p.jitter(50))
        height += p.span(0, 0.5) * slope * wavelength * np.sin(route.across / wavelength)
    if slope > 0.05 and p.chance(0.35):
        step = p.span(0.8, 2.5)
        height = step * (height // step + np.clip((height / step % 1 - 0.5) * p.span(3, 8) + 0.5, 0, 1))
    for _ in range(p.count(0, 2)):
        route = _Route(p, site, p.jitter(np.pi), p.jitter(site.half))
        rise = p.span(-1.3, 2) * (0.3 if gentle else 1)
        height += rise * route.band(p.span(0.1, 1.5), abs(rise) * p.span(1, 2.5) + 0.3)
    flat = np.stack([site.x.ravel(), site.y.ravel(), np.zeros(site.x.size)], axis=1)
    bumps = noise(flat / p.span(1.2, 4), p.seed()).reshape(height.shape)
    site.height[:] = height + p.span(0.02, 0.12 + 0.6 * slope) * bumps


def _cut_channel(p: Palette, site: Site, yaw: float) -> np.ndarray:
    """Dig a river or a dry cutting, and return the cells (S, S) that a road must bridge."""
    route, half_width, depth = _Route(p, site, yaw, p.jitter(0.5 * site.half)), p.span(1.5, 7), p.span(1.5, 5)
    weight, bed = route.band(half_width, depth * p.span(0.6, 1.8)), abs(route.across) < half_width
    site.height += weight * (np.percentile(site.height[bed], 20) - depth - site.height)
    site.lay(np.nonzero(bed), *(("water", p.water()) if p.chance(0.75) else ("road", p.asphalt())))
    site.taken |= weight > 0.6
    return weight > 0


def _build_road(p: Palette, site: Site, route: _Route, natural: np.ndarray, hollow: np.ndarray) -> float:
    """Grade, surface and furnish a road, and return its half width with the pavements."""
    lane, footway, raised = p.span(1.8, 4.5), p.pick(0, p.span(1, 2.5)), p.pick(0, 0, 0, p.span(-1, 2))
    half_width, stations = lane + footway, np.arange(-1.5 * site.half, 1.5 * site.half)
    line = site.cell_of(np.array([route.at(along)[:2] for along in stations]))
    grade = gaussian_filter(natural[line], 4) + raised
    weight = route.band(half_width, 1.5 + 1.5 * abs(raised)) * ~hollow
    site.height += weight * (np.interp(route.along, stations, grade) - site.height)
    offset = np.where(hollow, np.inf, abs(route.across))
    pavement = (offset >= lane) & (offset < half_width) & ~site.taken
    site.height += 0.13 * pavement
    site.lay(np.nonzero(pavement), "pavement", p.paving())
    site.lay(np.nonzero(offset < lane), "road", p.asphalt(), route.at(0).yaw)
    if p.chance(0.5):
        site.lay(np.nonzero((offset < 0.13) & (route.along % 7 < 3)), "road", WHITE_PAINT, part="marking")

    gap = np.flatnonzero(hollow[line])
    if len(gap):
        at = route.at(stations[gap].mean())
        lift = grade[gap].mean() - site.elevation(np.array([at[:2]]))[0]
        site.stand(things.bridge(p, np.ptp(gap) + 5.0, 2 * half_width, max(lift, 1)), at._replace(z=lift))
    traffic, avenue, lit = p.span(0, 0.5), p.pick(0, 0, p.span(6, 16)), p.chance(0.6)
    for index, along in enumerate(stations[::6]):
        at = route.at(along + p.jitter(0.5), p.pick(-1, 1) * (lane - 1.1), p.pick(0, np.pi))
        if p.chance(traffic) and not hollow[site.rectangle(at, 12, 3)].any():
            put(site, (things.lorry if p.chance(0.1) else things.car)(p), at)
        if lit and index % 4 == 1:
            put(site, things.lamp_post(p), route.at(along, -half_width))
        if avenue and index % 2 == 0:
            for side in -1, 1:
                tree(p, site, route.at(along, side * half_width), avenue * p.span(0.8, 1.2), conifers=0)
    site.taken |= abs(route.across) < half_width
    return half_width


def power_line(p: Palette, site: Site, at: Pose, pylons: bool) -> None:
    """Poles or pylons along a pose's x axis, with wires between them."""
    height, arm = (p.span(16, 30), p.span(3, 6)) if pylons else (p.span(6.5, 10), p.span(0.3, 0.9))
    span = p.span(70, 120) if pylons else p.span(20, 35)
    support, first = (things.pylon if pylons else things.pole)(p, height, arm), p.jitter(15)
    feet = [beside(at, first + span * index, 0) for index in range(-2, 3)]
    feet = [foot._replace(z=site.elevation(np.array([foot[:2]]))[0]) for foot in feet]
    sag, wires = span * p.span(0.01, 0.035), np.linspace(-arm, arm, p.count(2, 4))
    for foot, following in pairwise(feet):
        site.stand(support, foot._replace(z=0))
        for y in wires:
            start, end = (pose.apply(np.array([0, y, height])) for pose in (foot, following))
            site.stand(things.wire(p, start - foot[:3], end - foot[:3], sag), Pose(foot.x, foot.y))
