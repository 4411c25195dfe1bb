"""From a seed to a labelled scan."""

from dataclasses import dataclass

import numpy as np

from coseg.scene import to_bytes

from .chance import Dice
from .fusion import Blur, fuse_colors, fuse_positions
from .layouts import ROOM_TYPES, furnished_room
from .lighting import photograph
from .scanner import scan
from .shapes import rotation
from .style import Style
from .world import World

_FEWEST_POINTS, _MOST_POINTS = 1_000, 300_000


@dataclass(frozen=True)
class GeneratedScene:
    """A scanned room or piece of land with a label for every point."""

    points: np.ndarray  # (N, 3) float32 metres, z up, a room's floor near z = 0
    colors: np.ndarray | None  # (N, 3) uint8 sRGB
    kind: np.ndarray  # (N,) int32 index into KINDS
    instance: np.ndarray  # (N,) int32 object number, from 0 without gaps
    part: np.ndarray  # (N,) int32 index into PARTS[kind's name]
    room_type: str  # outdoors, the survey and the main land use
    intensity: np.ndarray | None = None  # (N,) float32 lidar echo strength in [0, 1]; rooms have none


def generate_room(seed: int, *, room_type: str | None = None, points: int | None = None) -> GeneratedScene:
    """Furnish a room and scan it. The same arguments always give the same scene.

    Args:
        seed: Any whole number from 0 up.
        room_type: One of `ROOM_TYPES`; by default the seed chooses.
        points: About how many points to return, 1,000 to 300,000; by default 40,000 to 120,000.
            It does not change the furniture.
    """
    if room_type is not None and room_type not in ROOM_TYPES:
        raise ValueError(f"Unknown room type {room_type!r}; choose one of {', '.join(ROOM_TYPES)}.")
    if points is not None and not _FEWEST_POINTS <= points <= _MOST_POINTS:
        raise ValueError(f"points must be from {_FEWEST_POINTS:,} to {_MOST_POINTS:,}, not {points:,}.")
    dice = Dice(seed)
    drawn_type, drawn_points = dice.pick(*ROOM_TYPES), int(40_000 * 3 ** dice.span(0, 1))
    room_type = room_type or drawn_type
    tilt = rotation(0, dice.jitter(0.012)) @ rotation(1, dice.jitter(0.012))
    turn = rotation(2, dice.jitter(np.pi)) @ tilt
    # Each stage has its own seed, so changing one leaves the draws of the others alone.
    design, scanning, lighting, shaping, colouring = (dice.seed() for _ in range(5))

    room = furnished_room(Style(design), room_type)
    world = World(room.placed)
    hits = scan(Dice(scanning), room, world, points or drawn_points)
    blur = Blur(hits.points)
    colors = fuse_colors(Dice(colouring), hits, blur, photograph(Dice(lighting), room, world, hits, blur))
    positions = fuse_positions(Dice(shaping), hits, blur) - room.size * (0.5, 0.5, 0)
    turned = (positions @ turn.T).astype(np.float32)
    return GeneratedScene(turned, to_bytes(colors.clip(0, 1)), *world.labels(hits.triangles), room_type)
