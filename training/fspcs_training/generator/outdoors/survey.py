"""From a seed to a labelled lidar survey."""

import numpy as np

from coseg.scene import to_bytes

from ..chance import Dice
from ..scanner import voxel_keys
from ..scene import GeneratedScene
from ..shapes import rotation
from . import camera, lidar
from .country import country
from .palette import Palette
from .site import Landscape
from .street import street

SURVEYS = ("airborne", "street")
_MOST_POINTS = 150_000
_MARGIN = 7  # metres of land around a tile, whose trees and shadows reach into it


def generate_outdoors(seed: int, *, survey: str | None = None) -> GeneratedScene:
    """Lay out a piece of land and scan it with lidar. The same arguments always give the same scene.

    About half of the scenes have no colour. `room_type` is the survey and the main land use,
    such as "airborne_village".

    Args:
        seed: Any whole number from 0 up.
        survey: "airborne" for a tile 40 to 80 m wide, or "street" for 25 to 50 m of street from a
            vehicle or a tripod; by default the seed chooses, and two in three are airborne.
    """
    if survey is not None and survey not in SURVEYS:
        raise ValueError(f"Unknown survey {survey!r}; choose one of {', '.join(SURVEYS)}.")
    dice = Dice(seed, 1)
    drawn, coloured = dice.pick("airborne", *SURVEYS), dice.chance(0.5)
    survey = survey or drawn
    airborne = survey == "airborne"
    world, use, pulses, returns = (_from_the_air if airborne else _from_the_street)(dice)
    returns = returns.take(np.sort(dice.rng.permutation(len(returns.points))[:_MOST_POINTS]))

    error = dice.span(0.008, 0.04) if airborne else dice.span(0.002, 0.012)
    points = lidar.measure(dice, world, pulses, returns, error)
    intensity = lidar.intensity(dice, world, pulses, returns, 0 if airborne else dice.span(0, 0.7))
    colors = None
    if coloured and airborne:
        colors = camera.orthophoto(dice, world, points)
    elif coloured:
        colors = camera.panorama(dice, world, returns.points, pulses.origins[returns.pulse])
    if not airborne:
        points = _bend(dice, points)
    return GeneratedScene(
        points.astype(np.float32),
        None if colors is None else to_bytes(colors),
        *world.labels(returns.triangles),
        room_type=f"{survey}_{use}",
        intensity=intensity.astype(np.float32),
    )


def _from_the_air(dice: Dice) -> tuple[Landscape, str, lidar.Pulses, lidar.Returns]:
    density = dice.span(6.5, 34)
    width = dice.span(40, min(80, np.sqrt(0.8 * _MOST_POINTS / density)))
    site, use = country(Palette(dice.seed(), leaf_size=0.4), width + 2 * _MARGIN)
    world = Landscape(site, stride=(2, 2))
    pulses = lidar.fly(dice, world, density)
    returns = lidar.trace(dice, world, pulses, dead_zone=dice.span(0.2, 1))
    inside = np.flatnonzero(abs(returns.points[:, :2]).max(axis=1) < width / 2)
    return world, use, pulses, returns.take(dice.rng.permutation(inside)[: int(40 * width**2)])


def _from_the_street(dice: Dice) -> tuple[Landscape, str, lidar.Pulses, lidar.Returns]:
    length = dice.span(25, 50)
    site, use = street(Palette(dice.seed(), leaf_size=0.13), length)
    world = Landscape(site, stride=(8, 1))
    pulses = dice.pick(lidar.drive, lidar.drive, lidar.set_up)(dice, length, dice.count(220_000, 380_000))
    returns = lidar.trace(dice, world, pulses, dead_zone=0.3)
    inside = (abs(returns.points[:, :2]) < (length / 2, dice.span(14, 23))).all(axis=1)
    returns = returns.take(np.flatnonzero(inside))
    # Deliveries are thinned on a grid, or the ground at the scanner's feet would hold most of the points.
    voxels = voxel_keys(returns.points, dice.span(0.04, 0.09), 2000.37)
    return world, use, pulses, returns.take(np.unique(voxels, return_index=True)[1])


def _bend(dice: Dice, points: np.ndarray) -> np.ndarray:
    """Give a straight, level street a curve, a gradient and a heading. Walls stay upright."""
    x, y, z = points.T
    z = z + dice.pick(0.01, 0.03, 0.1) * (
        dice.jitter(1) * x + dice.jitter(0.3) * y + dice.jitter(0.02) * x**2
    )
    y = y + dice.pick(0, dice.jitter(0.005)) * x**2
    return np.stack([x, y, z], axis=1) @ rotation(2, dice.jitter(np.pi)).T
