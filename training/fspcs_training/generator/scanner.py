"""A hand-held depth camera carried around a room."""

from typing import NamedTuple

import numpy as np

from .chance import Dice, noise
from .room import Room
from .shapes import rotation
from .world import World

_RAYS_PER_POINT = 10
_HALF_VIEW = np.array([0.56, 0.42], np.float32)  # tangents of half the field of view, across and up


class Hits(NamedTuple):
    """Exact surface samples in the room's frame."""

    points: np.ndarray  # (N, 3) metres
    normals: np.ndarray  # (N, 3) unit vectors, on the camera's side
    triangles: np.ndarray  # (N,) indices into the world
    eyes: np.ndarray  # (N, 3) where the camera was

    def take(self, rows: np.ndarray) -> "Hits":
        return Hits(*(column[rows] for column in self))


def scan(dice: Dice, room: Room, world: World, count: int) -> Hits:
    """About `count` samples, spread evenly over the surfaces that the camera saw."""
    views = _plan_views(dice, room)
    rays, reach = max(count, 30_000) * _RAYS_PER_POINT // len(views), dice.span(3.5, 5)
    frames = [_capture(dice, world, eye, turn, rays, reach) for eye, turn in views]
    hits = Hits(*(np.concatenate(column) for column in zip(*frames, strict=True)))
    hits = hits.take(np.flatnonzero(~_lost(dice, room, world, hits)))
    # Thinning a finer grid at random hides its regular pattern.
    merged = _merge(hits.points, 1.15 * count)
    return hits.take(merged[np.sort(dice.rng.permutation(len(merged))[:count])])


def _standing_places(dice: Dice, room: Room, count: int) -> np.ndarray:
    """Camera positions (count, 3): in the aisles if there are any, otherwise over low furniture."""
    width, depth, _ = room.size
    eyes = dice.rng.uniform((0.35, 0.35, 1.2), (width - 0.35, depth - 0.35, 1.8), (count * 8, 3))
    low, high = room.solids[:, 0], room.solids[:, 1]
    over = ((eyes[:, None, :2] > low[:, :2] - 0.2) & (eyes[:, None, :2] < high[:, :2] + 0.2)).all(axis=2)
    obstacle = (over * high[:, 2]).max(axis=1)
    return eyes[np.argsort(np.digitize(obstacle, (0.6, 1.1)), kind="stable")[:count]]


def _plan_views(dice: Dice, room: Room) -> list[tuple[np.ndarray, np.ndarray]]:
    """Positions (3,) and rotations (3, 3) of a camera that looks along its own y axis."""
    count = int((55 + 2 * room.size[0] * room.size[1]) * dice.span(0.7, 1.3))
    highest = dice.pick(-0.2, -0.15, -0.1, 0, 0.1, 0.3)
    # Some scans never turn to one side of the room.
    start, sweep = dice.jitter(np.pi), dice.pick(2, 2, 2, 1.4, 1.1) * np.pi
    views = []
    for index, eye in enumerate(_standing_places(dice, room, count)):
        yaw = start + sweep * (index * 0.618 % 1)
        pitch = highest - (highest + 0.9) * dice.span(0, 1) ** 1.3
        views.append((eye, rotation(2, yaw) @ rotation(0, pitch) @ rotation(1, dice.jitter(0.15))))
    return views


def _capture(dice: Dice, world: World, eye: np.ndarray, turn: np.ndarray, rays: int, reach: float) -> Hits:
    directions = np.ones((rays, 3), np.float32)
    directions[:, ::2] = (2 * dice.rng.random((rays, 2), np.float32) - 1) * _HALF_VIEW
    directions = directions @ turn.T.astype(np.float32)
    directions /= np.sqrt(np.einsum("ij,ij->i", directions, directions))[:, None]
    distance, triangles, normals = world.cast(eye, directions)
    facing = np.einsum("ij,ij->i", normals, directions)
    # Depth cameras see nothing too near, too far or at a grazing angle.
    seen = np.flatnonzero((distance > 0.4) & (distance < reach) & (np.abs(facing) > 0.17))
    eyes = np.broadcast_to(eye.astype(np.float32), (len(seen), 3))
    points = eyes + directions[seen] * distance[seen, None]
    return Hits(points, normals[seen] * -np.sign(facing[seen, None]), triangles[seen], eyes)


def voxel_keys(points: np.ndarray, size: float, offset: float) -> np.ndarray:
    """A number (N,) for each point's voxel, on a grid that starts `offset` voxels before the origin.

    A fraction in it keeps floors and walls off the voxels' boundaries, where they would be sampled twice.
    """
    return (points / size + offset).astype(np.int64) @ np.array([1 << 40, 1 << 20, 1])


def _merge(points: np.ndarray, count: float) -> np.ndarray:
    """The rows of one point for each voxel, on a grid that leaves about `count` voxels occupied."""
    size, offset = 0.03, 1000.37
    for _ in range(3):
        occupied = np.count_nonzero(np.diff(np.sort(voxel_keys(points, size, offset)))) + 1
        size *= float(occupied / count) ** 0.6
    return np.unique(voxel_keys(points, size, offset), return_index=True)[1]


def _lost(dice: Dice, room: Room, world: World, hits: Hits) -> np.ndarray:
    """Which samples (N,) fall in a hole: on dark or shiny things, at random, or above the ragged top edge."""
    patches = 0.5 + 0.75 * noise(hits.points / 0.16, dice.seed())
    dropout = world.per_triangle("dropout")[hits.triangles]
    broad = noise(hits.points / 0.7, dice.seed())
    top = room.size[2] + dice.pick(-0.8, -0.6, -0.5, -0.4, -0.35, -0.3, 0.2) + 0.35 * broad + 0.12 * patches
    unreflective = patches.clip(0.01, 0.99) < dropout
    return unreflective | (broad + 0.25 * patches > dice.span(0.85, 1.2)) | (hits.points[:, 2] > top)
