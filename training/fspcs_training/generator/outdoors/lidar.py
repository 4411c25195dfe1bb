"""Laser scanners on an aircraft, a vehicle or a tripod."""

from typing import NamedTuple

import numpy as np

from ..chance import Dice, noise
from ..shapes import rotation
from .site import Landscape

_MOST_HITS = 7
_FLIGHT_CLEARANCE = 100  # metres above z = 0 at which airborne rays start


class Pulses(NamedTuple):
    origins: np.ndarray  # (N, 3) metres
    directions: np.ndarray  # (N, 3) unit vectors
    sweep: np.ndarray  # (N,) number of the flight strip, scanner head or station


class Returns(NamedTuple):
    points: np.ndarray  # (N, 3) metres, without noise
    normals: np.ndarray  # (N, 3) unit vectors of either sign
    triangles: np.ndarray  # (N,) indices into the landscape
    pulse: np.ndarray  # (N,) index of the pulse
    energy: np.ndarray  # (N,) the share of the pulse that this surface caught

    def take(self, rows: np.ndarray) -> "Returns":
        return Returns(*(column[rows] for column in self))


def _gather(sweeps: list[tuple[np.ndarray, np.ndarray]]) -> Pulses:
    origins, directions = (np.concatenate(column, dtype=np.float32) for column in zip(*sweeps, strict=True))
    return Pulses(origins, directions, np.repeat(np.arange(len(sweeps)), [len(rays) for rays, _ in sweeps]))


def fly(dice: Dice, world: Landscape, density: float) -> Pulses:
    """One to three strips that together send about `density` pulses to each square metre."""
    strips, heading, reach = dice.pick(1, 2, 2, 3), dice.jitter(np.pi), 1.42 * world.site.half
    spacing, stretch, zigzag = np.sqrt(strips / density), dice.span(1, 1.7), dice.pick(0, 0, 1)
    sweeps = []
    for strip in range(strips):
        steps = np.arange(-reach, reach, spacing / stretch), np.arange(-reach, reach, spacing * stretch)
        across, along = np.meshgrid(*steps)
        line = np.arange(len(along))[:, None]
        # An oscillating mirror pairs the lines up, and the aircraft's pitching bunches them.
        along = along + zigzag * (-1) ** line * spacing * stretch * (dice.jitter(0.2) + across / (6 * reach))
        along += dice.span(0, 0.6) * np.sin(along / dice.span(1.5, 5)) + dice.jitter(0.002) * across**2
        across = across + spacing * dice.rng.random(line.shape)
        aims = np.stack([across, along, 0 * along], axis=-1).reshape(-1, 3)
        if strip and dice.chance(0.4):  # the edge of this strip crosses the tile
            aims = aims[aims[:, 0] < dice.jitter(0.4 * reach)]
        turn = rotation(2, heading + dice.pick(0, np.pi, np.pi, np.pi / 2) + dice.jitter(0.05))
        aims = aims @ turn.T
        aims = aims[abs(aims).max(axis=1) < world.site.half]
        altitude = dice.span(300, 1500)
        aircraft = turn @ (dice.jitter(0.45), dice.pick(0, dice.jitter(0.25)), 1) * altitude
        directions = aims - aircraft
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        sweeps.append((aims + directions * _FLIGHT_CLEARANCE / directions[:, 2:], directions))
    return _gather(sweeps)


def drive(dice: Dice, length: float, count: int) -> Pulses:
    """About `count` pulses from one or two tilted profilers carried along y = 0."""
    heads, height, lines = dice.pick(1, 2), dice.span(1.9, 2.8), int(length / dice.span(0.08, 0.2))
    sweeps, slant, lean = [], dice.span(0.2, 0.8), dice.span(0, 0.6)
    for head in range(heads):
        turns = np.linspace(0, lines, count // heads)
        angle = 2 * np.pi * turns
        fan = np.stack([0 * angle, np.cos(angle), np.sin(angle)], axis=1)
        x = (turns / lines - 0.5) * (length + 6)
        origins = np.stack([x, 0.3 * np.sin(x / 9), 0 * x + height], axis=1)
        sweeps.append((origins, fan @ (rotation(2, slant * (-1) ** head) @ rotation(1, lean)).T))
    return _gather(sweeps)


def set_up(dice: Dice, length: float, count: int) -> Pulses:
    """About `count` pulses from one to three tripod stations along y = 0."""
    stations, sweeps = dice.count(1, 3), []
    rows = int(np.sqrt(count / stations / dice.span(2, 5)))
    for station in range(stations):
        around, up = np.meshgrid(
            np.linspace(0, 2 * np.pi, count // stations // rows), np.linspace(-0.7, 0.9, rows)
        )
        directions = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1)
        eye = length * ((station + dice.span(0.3, 0.7)) / stations - 0.5), dice.jitter(0.4), dice.span(1.4, 2)
        sweeps.append((np.broadcast_to(eye, (up.size, 3)), directions.reshape(-1, 3)))
    return _gather(sweeps)


def trace(dice: Dice, world: Landscape, pulses: Pulses, dead_zone: float) -> Returns:
    """Follow each pulse through foliage and netting. It is blind for `dead_zone` metres after a return."""
    porosity, dropout = world.per_triangle("porosity"), world.per_triangle("dropout")
    pulse, origins, found = np.arange(len(pulses.origins)), pulses.origins, []
    energy, blind = np.ones(len(pulse)), np.zeros(len(pulse))
    for _ in range(_MOST_HITS):
        distance, triangles, normals = world.cast(origins, pulses.directions[pulse])
        hit = np.isfinite(distance)
        pulse, triangles, energy, blind = pulse[hit], triangles[hit], energy[hit], blind[hit] - distance[hit]
        points = origins[hit] + distance[hit, None] * pulses.directions[pulse]
        goes_on = dice.rng.random(len(pulse)) < porosity[triangles]
        caught = np.where(goes_on, dice.rng.uniform(0.15, 0.6, len(pulse)), 1) * energy
        heard = (dice.rng.random(len(pulse)) >= dropout[triangles]) & (blind <= 0)
        found.append(Returns(points, normals[hit], triangles, pulse, caught).take(heard))
        energy, blind = (energy - caught * heard)[goes_on], np.where(heard, dead_zone, blind)[goes_on]
        pulse = pulse[goes_on]
        origins = points[goes_on] + 0.01 * pulses.directions[pulse]
    return Returns(*(np.concatenate(column) for column in zip(*found, strict=True)))


def measure(dice: Dice, world: Landscape, pulses: Pulses, returns: Returns, error: float) -> np.ndarray:
    """Positions (N, 3) with `error` metres of range noise, rough surfaces and misaligned sweeps."""
    count = len(returns.points)
    ranging = pulses.directions[returns.pulse] * dice.rng.normal(0, error, (count, 1))
    rough = world.per_triangle("fuzz")[returns.triangles, None] * dice.rng.uniform(-1.7, 1.7, (count, 3))
    slips = dice.rng.normal(0, error, (pulses.sweep[-1] + 1, 3)) * (2, 2, 0.7)
    return returns.points + ranging + rough + slips[pulses.sweep[returns.pulse]]


def intensity(dice: Dice, world: Landscape, pulses: Pulses, returns: Returns, falloff: float) -> np.ndarray:
    """Echo strength (N,) in [0, 1], which drops with range to the power `falloff`."""
    points, normals, triangles, pulse, energy = returns
    shade = world.albedo(points, normals, triangles).mean(axis=1).clip(0.02) ** dice.span(0.2, 0.8)
    facing = abs(np.einsum("ij,ij->i", normals, pulses.directions[pulse])).clip(0.05) ** dice.span(0.1, 0.9)
    spread = np.linalg.norm(points - pulses.origins[pulse], axis=1).clip(3) ** -falloff
    gains = dice.rng.normal(0, dice.span(0, 0.12), pulses.sweep[-1] + 1)[pulses.sweep[pulse]]
    speckle = dice.rng.normal(0, dice.span(0.03, 0.2), len(points)) + 0.15 * noise(points / 4, dice.seed())
    echo = world.per_triangle("reflectance")[triangles] * shade * facing * spread * np.exp(gains + speckle)
    echo = (echo * energy ** dice.span(0.4, 1)) ** dice.span(0.25, 1.1)
    return (echo / np.percentile(echo, 99) * dice.span(0.4, 1.05)).clip(0, 1)
