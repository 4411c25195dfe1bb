"""Vehicles, barriers, poles, street furniture and people. Long things lie along x."""

import numpy as np

from ..model import Model
from ..shapes import Mesh, box, centres, cylinder, lathe, pad, sheet, tube
from .palette import GLASS, RUBBER, WHITE_PAINT, Palette


def _wheels(radius: float, x: float, width: float) -> tuple[Mesh, ...]:
    return cylinder(radius, 0.24).leaned(np.pi / 2).moved(x, width / 2, radius).four()


def car(p: Palette) -> Model:
    length, width, waist, paint = p.span(3.5, 5), p.span(1.6, 1.9), p.span(0.8, 1.1), p.paint()
    share, shift, tall = p.pick((0.55, -0.04, 0.5), (0.68, -0.13, 0.55), (0.35, 0.08, 0.6), (0.8, -0.09, 1))
    body = pad(length, width, waist - 0.2, z=0.2, outline=p.span(0.2, 0.45), profile=p.span(0.25, 0.5))
    slope, z = np.array([[0], [p.span(0.25, 0.5)]]), np.array([[waist - 0.08], [waist + tall]])
    x = (share * length / 2 - slope) * (1, 1, -1, -1, 1) + shift * length
    cabin = sheet(x, (width / 2 - 0.06 - 0.3 * slope) * (1, -1, -1, 1, 1), z)
    roof = pad(np.ptp(x[1]) + 0.2, width - 0.25, 0.14, shift * length, 0, waist + tall - 0.08)
    model = (
        Model("car")
        .add("body", paint, body, roof)
        .add("wheels", RUBBER, *_wheels(0.32, 0.31 * length, width))
    )
    return model.add("body", paint, cabin) if tall == 1 else model.add("windows", GLASS, cabin)


def lorry(p: Palette) -> Model:
    length, cab = p.span(6, 12), p.span(2.4, 3.2)
    load = box(length - 2.2, 2.45, p.pick(0.5, 1.4, 2.4, 2.8), -1.1, 0, 1)
    model = Model("lorry").add(
        "body", p.paint(), pad(2, 2.35, cab - 0.4, length / 2 - 1, 0, 0.4, profile=0.2)
    )
    model.add("windows", GLASS, box(1.1, 2.37, 0.7, length / 2 - 0.54, 0, cab - 1.1))
    return model.add("body", p.paint(), load).add("wheels", RUBBER, *_wheels(0.5, 0.36 * length, 2.4))


def cargo(p: Palette) -> Model:
    """A container, a stack or a heap, within 6 by 3 metres."""
    size = p.span(1, 6), p.span(1, 3), p.span(0.6, 2.8)
    heap = lathe((0.5, 0), (0.3, 0.4), (0, 0.7)).scaled(*size).crumpled(0.15, 0.7, p.seed())
    return Model("cargo").add("body", p.pick(p.paint, p.timber)(), p.pick(box(*size), box(*size), heap))


def _ribbon(length: float, *section: tuple[float, float]) -> Mesh:
    """A (y, z) section drawn along x, in steps short enough to follow the ground."""
    y, z = np.array(section).T
    return sheet(np.linspace(-length / 2, length / 2, int(length / 1.5) + 2)[:, None], y, z)


def _bar(length: float, thickness: float, low: float, high: float) -> Mesh:
    half = thickness / 2
    return _ribbon(length, (-half, low), (-half, high), (half, high), (half, low))


def kerb(p: Palette, length: float, width: float) -> Model:
    """Level with the ground at y = 0, with the road towards +y."""
    return Model("kerb").add("surface", p.paving(), _bar(length, width, -0.3, 0.01).moved(y=width / 2))


def garden_wall(p: Palette, length: float) -> Model:
    return Model("garden_wall").add(
        "panel", p.masonry(), _bar(length, p.span(0.2, 0.5), -0.3, p.span(0.5, 2.3))
    )


def fence(p: Palette, length: float) -> Model:
    height, material = p.span(0.9, 2), p.pick(p.timber, p.steel, p.paint)()
    posts = [
        box(0.1, 0.1, height + 0.08, x) for x in np.linspace(-length / 2, length / 2, int(length / 2.3) + 2)
    ]
    model = Model("fence").add("posts", material, *posts)
    if p.chance(0.3):
        return model.add(
            "panel", material, *(_bar(length, 0.05, z * height - 0.1, z * height) for z in (0.5, 1))
        )
    return model.add("panel", p.pick(material, p.netting()), _bar(length, 0.05, 0.05, height))


def lamp_post(p: Palette) -> Model:
    height, arm, steel = p.span(3.5, 10), p.pick(0, p.span(0.5, 2.2)), p.steel()
    post = tube(p.span(0.05, 0.11), (0, 0, 0), (0, 0, height - p.span(0.1, 1)), (0, arm, height))
    head = pad(p.span(0.3, 0.5), p.span(0.4, 0.8), 0.18 if arm else 0.5, 0, arm, height - 0.05, outline=0.8)
    return Model("lamp_post").add("post", steel, post).add("head", p.pick(steel, WHITE_PAINT), head)


def sign(p: Palette) -> Model:
    height, size = p.span(1.8, 3.2), p.span(0.4, 0.9)
    disc = cylinder(size / 2, 0.03).leaned(np.pi / 2).moved(0, 0.08, height)
    plate = p.pick(
        disc, box(size * p.span(0.7, 2), p.pick(0.03, 0.03, 0.25), size, 0, 0.06, height - size / 2)
    )
    model = Model("sign").add("post", p.steel(), cylinder(0.04, height))
    return model.add("head", p.pick(WHITE_PAINT, p.paint()), plate)


def pole(p: Palette, height: float, arm: float) -> Model:
    model = Model("pole").add(
        "post", p.pick(p.timber, p.paving)(), cylinder(p.span(0.1, 0.18), height + 1, z=-1)
    )
    return model.add("head", p.steel(), box(0.12, 2 * arm, 0.12, z=height - 0.1))


def pylon(p: Palette, height: float, arm: float) -> Model:
    z = np.linspace(-1, height + 2, p.count(6, 9))
    half, bars = 0.3 + p.span(1.8, 3.2) * np.linspace(1, 0, len(z)) ** 1.5, []
    leg = tube(0.12, *zip(half, half, z, strict=True))
    zigzag = tube(0.08, *zip(half * (-1) ** np.arange(len(z)), half, z, strict=True))
    for quarter in range(4):
        bars += [mesh.turned(quarter * np.pi / 2) for mesh in (leg, *zigzag.pair())]
    arms = tube(0.12, (0.4, 0, height - 0.5), (0, arm, height), (0, 0, height + 1.5)).four()
    steel = p.netting()
    return Model("pylon").add("post", steel, *bars).add("head", steel, *arms)


def wire(p: Palette, start: np.ndarray, end: np.ndarray, sag: float) -> Model:
    """A cable between two points (3,), as thick as it looks to a beam that widens with range."""
    along = np.linspace(0, 1, 14)[:, None]
    path = start + along * (end - start) - 4 * sag * along * (1 - along) * (0, 0, 1)
    return Model("wire").add("cable", p.netting(), tube(0.17 * p.leaf_size, *path))


def bridge(p: Palette, length: float, width: float, clearance: float) -> Model:
    """A deck at z = 0 on piers."""
    concrete, rail = p.paving(), box(length, p.span(0.1, 0.4), p.span(0.7, 1.2), y=width / 2)
    model = Model("bridge").add("deck", p.asphalt(), box(length, width, 0.7, z=-0.7))
    piers = [box(0.8, 0.7 * width, clearance, x, 0, -clearance - 0.7) for x in centres(length, p.count(1, 3))]
    model.add("parapet", p.pick(concrete, p.netting()), rail, rail.scaled(y=-1))
    return model.add("piers", concrete, *piers)


def bollard(p: Palette) -> Model:
    radius, height = p.span(0.04, 0.14), p.span(0.5, 1.15)
    shape = lathe((radius, 0), (radius * p.span(0.6, 1), height - 0.1), (radius, height - 0.05), (0, height))
    return Model("bollard").add("body", p.pick(p.steel, p.paint, p.paving)(), shape)


def park_bench(p: Palette) -> Model:
    length, slats = p.span(1.3, 2.2), p.pick(p.timber, p.paint)()
    model = Model("park_bench").add("body", slats, box(length, p.span(0.4, 0.55), 0.06, z=0.42))
    if p.chance(0.75):
        model.add("body", slats, box(length, 0.04, p.span(0.2, 0.4)).leaned(0.2).moved(0, -0.24, 0.55))
    return model.add("stand", p.steel(), *box(p.span(0.05, 0.2), 0.42, 0.42, 0.4 * length).pair())


def litter_bin(p: Palette) -> Model:
    radius, height, lift = p.span(0.18, 0.4), p.span(0.55, 1.1), p.pick(0.03, 0.03, 0.35)
    drum = lathe((0.85 * radius, 0), (radius, height), (0, height + p.jitter(0.1)), outline=p.pick(0.3, 1))
    return (
        Model("litter_bin")
        .add("body", p.paint(), drum.moved(z=lift))
        .add("stand", p.steel(), cylinder(0.04, 0.4))
    )


def person(p: Palette) -> Model:
    stride, scale = p.jitter(0.3), p.span(0.8, 1.08)
    legs = [tube(0.08, (0.1 * s, s * stride, 0), (0.1 * s, 0.05, 0.5), (0.09 * s, 0, 0.95)) for s in (-1, 1)]
    arms = [tube(0.05, (0.21 * s, 0, 1.45), (0.27 * s, -s * stride, p.span(0.8, 1.1))) for s in (-1, 1)]
    hem = p.span(0.6, 0.9)
    torso = pad(p.span(0.38, 0.5), p.span(0.24, 0.34), 1.53 - hem, z=hem, outline=0.8, profile=0.5)
    head = pad(0.17, 0.2, 0.25, z=1.52, outline=1, profile=1)
    model = Model("person")
    for part, material, meshes in ("legs", p.paint(), legs), ("torso", p.paint(), [torso, *arms]):
        model.add(part, material, *(mesh.scaled(scale, scale, scale) for mesh in meshes))
    return model.add("head", p.timber(), head.scaled(scale, scale, scale))
