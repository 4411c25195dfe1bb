"""A length of street along x, with its two frontages."""

import numpy as np

from ..model import Pose
from . import parcels, things
from .country import power_line
from .palette import WHITE_PAINT, Palette
from .site import CELL, Site, beside

_FRONTAGES = {
    "town": (parcels.terrace,) * 5 + (parcels.garden,),
    "village": (parcels.homestead,) * 4 + (parcels.garden,),
    "industry": (parcels.works, parcels.works, parcels.yard),
    "forest": (parcels.wood, parcels.garden, parcels.field),
}


def street(p: Palette, length: float) -> tuple[Site, str]:
    """A site with a clear lane along y = 0, and the name of its main land use."""
    site, use = Site(max(length + 6, 48), p.turf()), p.pick("town", "town", "village", *_FRONTAGES)
    step = p.span(0.08, 0.18)
    lanes = [CELL * p.count(11, 24) for _ in range(2)]
    road = (site.y >= -lanes[0]) & (site.y <= lanes[1])
    site.height[:] = np.where(road, p.span(0, 0.06) * (1 - (site.y / max(lanes)) ** 2) - step, 0)
    site.lay(np.nonzero(road), "road", p.asphalt())
    dashes = (site.y == CELL * p.count(-4, 4)) & (site.x % p.span(3, 9) < 3)
    crossing = road & (abs(site.x - p.jitter(length)) < 1.5) & (site.y % 1 < 0.5)
    site.lay(np.nonzero(dashes & p.chance(0.7) | crossing), "road", WHITE_PAINT, part="marking")
    site.taken[abs(site.y) < 0.6] = True
    for turn, lane in zip((0, np.pi), lanes, strict=True):
        edge = beside(Pose(yaw=turn), 0, -lane - CELL)
        footway = p.span(1.5, 5)
        _kerbside(p, site, edge, footway)
        frontage, x = _FRONTAGES[use if p.chance(0.75) else p.pick(*_FRONTAGES)], -site.half - p.span(0, 8)
        while x < site.half:
            width, depth = p.span(13, 26), p.span(14, 19)
            p.pick(*frontage)(p, site, beside(edge, x + width / 2, -footway - depth / 2), width, depth)
            x += width
    if p.chance(0.3):
        power_line(p, site, Pose(y=lanes[1] + 0.8), pylons=False)
    return site, use


def _kerbside(p: Palette, site: Site, edge: Pose, footway: float) -> None:
    """Kerb, pavement, parked cars and furniture. The road is on the +y side of `edge`."""
    length = 2 * site.half
    # The kerb hides the one-cell ramp between road and pavement.
    site.stand(things.kerb(p, length, CELL), edge)
    pavement = site.rectangle(beside(edge, 0, -footway / 2), length, footway)
    site.lay(pavement, "pavement", p.pick(p.paving, p.paving, p.asphalt)())
    if footway > 3 and p.chance(0.4):
        site.lay(site.rectangle(beside(edge, 0, -0.9), length, 1.5), "ground", p.turf())

    def row(spacing: float, y: float) -> list[Pose]:
        return [beside(edge, x, y) for x in np.arange(p.span(0, spacing) - site.half, site.half, spacing)]

    parked = p.pick(0.1, 0.4, 0.7, 0.9)
    for at in row(p.span(5.3, 6.5), 1.35):
        if p.chance(parked):
            vehicle = (things.lorry if p.chance(0.08) else things.car)(p)
            parcels.put(site, vehicle, beside(at, 0, p.jitter(0.1), p.pick(0, np.pi) + p.jitter(0.04)))
    if p.chance(0.5):
        height = p.span(5, 15)
        for at in row(p.span(6, 14), -1):
            parcels.tree(p, site, at, height * p.span(0.8, 1.2), conifers=0.05)
    for build, chance, spacing in (
        (things.lamp_post, 0.8, p.span(12, 28)),
        (things.bollard, 0.4, p.span(1.5, 4)),
    ):
        if p.chance(chance):
            model = build(p)
            for at in row(spacing, -0.4):
                if site.claim(at, 0.3, 0.3):
                    site.stand(model, at)
    for build, most in (things.sign, 3), (things.park_bench, 2), (things.litter_bin, 3), (things.person, 5):
        for _ in range(p.count(0, most)):
            yaw = 0 if build is things.park_bench else p.jitter(np.pi)
            parcels.put(site, build(p), beside(edge, p.jitter(site.half), -p.span(0.5, footway - 0.4), yaw))
    site.taken[site.rectangle(beside(edge, 0, 1 - footway / 2), length, footway + 2)] = True
