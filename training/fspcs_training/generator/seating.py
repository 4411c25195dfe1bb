"""Things to sit and lie on."""

import numpy as np

from .materials import Material
from .model import Ledge, Model
from .props import pillow
from .shapes import Mesh, bowed, box, centres, cylinder, lathe, pad, sheet, tube
from .style import BLACK, Style


def _legs(s: Style, width: float, depth: float, height: float) -> tuple[Mesh, ...]:
    x, y = width / 2 - 0.03, depth / 2 - 0.03
    design = s.pick("square", "splayed", "splayed", "sled")
    if design == "square":
        return *box(0.04, 0.04, height, x, y).four(), *box(0.025, 2 * y, 0.03, x, z=height * 0.4).pair()
    if design == "sled":
        return tube(
            0.015, (x, y, height), (x, y, 0.05), (x, y - 0.04, 0.015), (x, -y, 0.015), (x, -y, height)
        ).pair()
    return tube(s.span(0.013, 0.022), (x + 0.03, y + 0.03, 0), (x - 0.02, y - 0.02, height)).four()


def _star_base(height: float) -> list[Mesh]:
    spoke = [tube(0.022, (0, 0, 0.13), (0.3, 0, 0.07)), cylinder(0.028, 0.06, 0.29)]
    return [cylinder(0.03, height - 0.1, z=0.1)] + [
        m.turned(i * 0.4 * np.pi) for i in range(5) for m in spoke
    ]


def office_chair(s: Style) -> Model:
    width, seat, back, gap = s.span(0.46, 0.54), s.span(0.42, 0.5), s.span(0.34, 0.68), s.span(0.04, 0.14)
    cover = s.pick(s.upholstery(), s.upholstery(), Material((0.2, 0.2, 0.23)))
    model = Model("chair").add("legs", s.pick(BLACK, s.metal()), *_star_base(seat))
    model.add("seat", cover, pad(width, 0.48, 0.09, z=seat - 0.04, outline=0.5, profile=0.6))
    rest = bowed(width, back, s.span(0.03, 0.08), s.span(0.04, 0.09), s.span(-0.1, 0.25))
    model.add(
        "back", s.pick(cover, cover, BLACK), rest.leaned(s.span(0.05, 0.22)).moved(0, -0.28, seat + gap)
    )
    model.add(
        "back", BLACK, tube(0.028, (0, -0.1, seat - 0.05), (0, -0.29, seat - 0.02), (0, -0.32, seat + 0.3))
    )
    if s.chance(0.7):
        x = width / 2 + 0.03
        post = tube(0.018, (x - 0.08, 0, seat - 0.03), (x, 0, seat + 0.02), (x, -0.02, seat + 0.22))
        model.add("arms", BLACK, *post.pair(), *pad(0.07, 0.28, 0.04, x, 0, seat + 0.21).pair())
    return model


def side_chair(s: Style) -> Model:
    width, depth, seat, back = s.span(0.41, 0.52), s.span(0.42, 0.48), s.span(0.43, 0.47), s.span(0.36, 0.54)
    design = s.pick("slats", "ladder", "shell", "padded", "stacking", "stacking")
    wooden = design in ("slats", "ladder")
    rails = s.wood() if wooden or s.chance(0.35) else s.metal()
    cover = s.pick(rails if wooden else s.plastic(), s.wood(), s.upholstery(), s.upholstery())
    thick = 0.09 if design == "padded" else s.span(0.035, 0.06)
    model = Model("chair").add("legs", rails, *_legs(s, width, depth, seat - 0.03))
    model.add("seat", cover, pad(width, depth, thick, z=seat - 0.04, outline=s.pick(0.2, 0.35, 0.5)))
    x = width / 2 - 0.025
    posts = tube(0.02 if wooden else 0.014, (x, 0, -0.03), (x, 0, back - 0.04)).pair()
    if design == "slats":
        slats = [box(0.04, 0.02, back - 0.05, at, -0.01) for at in centres(width - 0.1, s.count(2, 4))]
        rest = [*slats, bowed(width, 0.1, 0.03, 0.03, 0).moved(0, -0.03, back - 0.1)]
    elif design == "ladder":
        rest = [bowed(width, 0.075, 0.03, 0.025, 0).moved(0, -0.03, back * z - 0.07) for z in (0.4, 0.7, 1)]
    elif design == "stacking":
        tall = s.span(0.17, 0.32)
        rest = [bowed(width + 0.02, tall, 0.04, thick, 0.05).moved(0, -0.03, back - tall)]
    else:
        bow = 0.1 if design == "shell" else 0.02
        rest = [bowed(width, back, bow, thick, s.span(0, 0.25)).moved(0, -0.025, -0.02)]
    lean = s.span(0.06, 0.22)
    for material, meshes in ((rails if wooden else cover, rest), (rails, () if design == "shell" else posts)):
        model.add("back", material, *(mesh.leaned(lean).moved(0, 0.02 - depth / 2, seat) for mesh in meshes))
    if s.chance(0.3):
        x, z = width / 2 + 0.01, seat + 0.21
        arm = tube(0.02, (x, -depth / 2, z), (x, 0.13, z), (x, 0.18, z - 0.04), (x, 0.19, seat - 0.05))
        model.add("arms", rails, *arm.pair())
    return model


def _upholstered(s: Style, kind: str, seats: int, seat_width: float, chaise: bool = False) -> Model:
    inner, depth, feet = seats * seat_width, s.span(0.72, 0.95), s.pick(0.04, 0.08, 0.18)
    arm, arm_top, back = s.span(0.1, 0.24), s.span(0.54, 0.68), s.span(0.72, 0.98)
    cover, soft = s.upholstery(), s.pick(0.2, 0.35, 0.5)
    model = Model(kind).add(
        "legs", s.wood(), *box(0.05, 0.05, feet + 0.03, inner / 2, depth / 2 - 0.08).four()
    )
    model.add("seat", cover, pad(inner + arm, depth, 0.33 - feet, z=feet, outline=0.1, profile=0.15))
    shell = pad(inner + arm, 0.18, back - feet - 0.06, y=0.09 - depth / 2, z=feet, outline=0.15, profile=0.15)
    model.add("back", cover, shell)
    for x in centres(inner, seats):
        model.add("seat", cover, pad(seat_width + 0.02, depth - 0.14, 0.17, x, 0.09, 0.29, profile=soft))
        cushion = pad(seat_width + 0.02, 0.2, back - 0.4, profile=soft).crumpled(0.015, 0.2, s.seed())
        model.add("back", cover, cushion.leaned(0.2).moved(x, 0.26 - depth / 2, 0.42))
    if chaise:
        x = (inner - seat_width) / 2 * s.pick(-1, 1)
        model.add(
            "seat", cover, pad(seat_width + 0.04, 0.85, 0.46 - feet, x, depth / 2 + 0.33, feet, profile=0.2)
        )
    x, design = (inner + arm) / 2, s.pick("block", "block", "rolled", "rolled", "open", "none")
    if design in ("block", "rolled"):
        model.add("arms", cover, *pad(arm, depth, arm_top - feet, x, 0, feet, profile=0.2).pair())
    if design == "rolled":
        model.add("arms", cover, *pad(arm + 0.08, depth, 0.2, x, 0, arm_top - 0.15, profile=0.7).pair())
    if design == "open":
        posts = box(0.05, 0.05, arm_top, x, depth / 2 - 0.06).four()
        model.add("arms", s.wood(), *posts, *box(0.075, depth, 0.035, x, z=arm_top).pair())
    model.ledges.append(Ledge(inner, depth - 0.4, 0.45, 0.17))
    return model


def armchair(s: Style) -> Model:
    if s.chance(0.7):
        return _upholstered(s, "armchair", 1, s.span(0.5, 0.62))
    cover, radius, top = s.upholstery(), s.span(0.33, 0.4), s.span(0.7, 0.85)
    around = np.linspace(0.85 * np.pi, 2.15 * np.pi, 15)
    reach = radius + np.array([[-0.02], [0.03], [-0.02], [-0.08], [-0.1]])
    rise = np.array([[0], [0.94], [1], [0.94], [0]]) * (top - 0.25 - 0.1 * np.sin(around))
    model = Model("armchair").add("legs", s.wood(), *_legs(s, 0.45, 0.45, 0.2))
    model.add("back", cover, sheet(reach * np.cos(around), reach * np.sin(around), 0.16 + rise))
    return model.add("seat", cover, pad(1.8 * radius, 1.8 * radius, 0.3, z=0.16, outline=0.7))


def sofa(s: Style) -> Model:
    seats = s.pick(2, 2, 3, 3, 4)
    model = _upholstered(s, "sofa", seats, s.span(0.55, 0.7), chaise=seats > 2 and s.chance(0.45))
    for _ in range(s.count(0, 3)):
        x = s.jitter(model.size[0] / 2 - 0.4)
        model.attach(pillow(s, 0.42, 0.42, lean=-1.1), x, model.bounds[0, 1] + 0.47, 0.6, s.jitter(0.4))
    return model


def stool(s: Style) -> Model:
    height, width = s.span(0.45, 0.75), s.span(0.32, 0.4)
    top = pad(width, width, s.span(0.04, 0.09), z=height - 0.02, outline=s.pick(1, 1, 0.3))
    model = Model("stool").add("seat", s.pick(s.wood, s.upholstery, s.plastic)(), top)
    if s.chance(0.3):
        return model.add("legs", s.metal(), lathe((0.2, 0), (0.03, 0.04), (0.03, height)))
    return model.add("legs", s.pick(s.wood, s.metal)(), *_legs(s, width - 0.04, width - 0.04, height))


def bench(s: Style) -> Model:
    width, wood = s.span(1, 1.8), s.wood()
    cover = s.pick(wood, s.upholstery())
    model = Model("bench", ledges=[Ledge(width, 0.35, 0.46)])
    model.add("legs", wood, *s.pick(_legs(s, width - 0.1, 0.38, 0.41), (box(width - 0.06, 0.36, 0.41),)))
    if s.chance(0.4):
        model.add("back", cover, pad(width, 0.07, 0.45, y=-0.2, z=0.42, outline=0.1, profile=0.1))
    return model.add("seat", cover, pad(width, 0.42, 0.07, z=0.39, outline=0.1, profile=0.2))


def ottoman(s: Style) -> Model:
    depth = s.span(0.4, 0.65)
    body = pad(depth * s.pick(1, 1, 1.5), depth, s.span(0.32, 0.4), z=0.05, outline=s.pick(0.2, 1))
    feet = cylinder(0.025, 0.08, depth * 0.28, depth * 0.28).four()
    return Model("ottoman").add("seat", s.upholstery(), body).add("legs", BLACK, *feet)


def bed(s: Style) -> Model:
    width, length = s.pick(0.95, 1.0, 1.4, 1.6, 1.85), s.span(1.9, 2.05)
    top, wood = s.span(0.48, 0.7), s.panel()
    model = Model("bed", ledges=[Ledge(width - 0.1, 1.2, top + 0.03, 0.25)])
    posts = box(0.07, 0.07, top - 0.2, width / 2, length / 2).four()
    model.add("frame", wood, box(width + 0.04, length + 0.04, 0.2, z=top - 0.42), *posts)
    model.add("mattress", s.pick(s.white, s.cloth)(), pad(width, length, 0.24, z=top - 0.24, outline=0.12))
    head, y = s.span(0.3, 0.65), -length / 2 - 0.03
    design = s.pick("board", "padded", "slats", "none")
    if design == "slats":
        slats = [box(0.05, 0.04, top + head, x, y) for x in np.linspace(-width / 2, width / 2, 8)]
        model.add("headboard", wood, box(width + 0.08, 0.05, 0.09, 0, y, top + head), *slats)
    elif design != "none":
        board = pad(width + 0.1, 0.08, top + head, y=y, outline=0.1, profile=0.12)
        model.add("headboard", wood if design == "board" else s.upholstery(), board)
    # The cover is a flat sheet whose overhang is folded down over the mattress's edges.
    hang = s.span(0.15, 0.4)
    x = np.linspace(-width / 2 - hang, width / 2 + hang, 40)
    along = np.linspace(s.span(-0.7, -0.1), length / 2 + hang, 40)[:, None]
    drop = np.maximum(np.maximum(np.abs(x) - width / 2 - 0.03, along - length / 2 - 0.03), 0)
    cover = sheet(
        x.clip(-width / 2 - 0.07, width / 2 + 0.07), along.clip(None, length / 2 + 0.07), top + 0.04 - drop
    )
    model.add("cover", s.cloth(), cover.crumpled(s.span(0.015, 0.06), s.span(0.1, 0.25), s.seed()))
    for at in centres(width, 1 if width < 1.2 else 2):
        rest = s.make(pillow, 0.66, 0.45, lean=-s.span(0.1, 0.8))
        model.attach(rest, at, 0.28 - length / 2, top + 0.06, s.jitter(0.2))
    return model
