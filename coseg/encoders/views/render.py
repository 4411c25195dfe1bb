"""Drawing a cloud as overlapping oriented discs, so that it looks like a photograph of surfaces."""

import numba
import numpy as np

FOCAL = 0.65  # in image widths: a 75 degree field of view
_NEAR = 0.25
_LAYER = 0.05  # discs within this depth of the nearest one are the same surface, and blend


@numba.njit(cache=True, nogil=True, fastmath=True)
def render(
    points: np.ndarray,
    normals: np.ndarray,
    radii: np.ndarray,
    colors: np.ndarray,
    pose: np.ndarray,
    size: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw (n, 3) discs with (n, 3) colours in 0..1 from a (4, 3) pose: right, down, forward, position.

    Returns:
        (size, size, 4) image, whose last channel is 1 where something was drawn, and (size, size) depth.
    """
    focal, half = np.float32(FOCAL * size), np.float32(size / 2)
    depth = np.full((size, size), 1e9, np.float32)
    image = np.zeros((size, size, 4), np.float32)
    for blending in (False, True):
        for i in range(len(points)):
            x, y, z = _rotate(
                pose, points[i, 0] - pose[3, 0], points[i, 1] - pose[3, 1], points[i, 2] - pose[3, 2]
            )
            radius = radii[i]
            if z < _NEAR or max(abs(x), abs(y)) - radius > z * half / focal:
                continue
            nx, ny, nz = _rotate(pose, normals[i, 0], normals[i, 1], normals[i, 2])
            plane = nx * x + ny * y + nz * z
            shade = np.float32(0.75 + 0.25 * abs(plane) / np.sqrt(x * x + y * y + z * z))
            u, v, reach = focal * x / z + half, focal * y / z + half, 1.2 * focal * radius / z
            for row in range(max(0, int(v - reach)), min(size, int(v + reach) + 1)):
                ray_y = (np.float32(row + 0.5) - half) / focal
                for column in range(max(0, int(u - reach)), min(size, int(u + reach) + 1)):
                    if z - radius > depth[row, column] + _LAYER:
                        continue
                    ray_x = (np.float32(column + 0.5) - half) / focal
                    slope = nx * ray_x + ny * ray_y + nz
                    hit = plane / slope if abs(slope) > 1e-4 else np.float32(0)
                    off = ((hit * ray_x - x) ** 2 + (hit * ray_y - y) ** 2 + (hit - z) ** 2) / radius**2
                    if off >= 1:
                        continue
                    if not blending:
                        depth[row, column] = min(depth[row, column], hit)
                    elif hit < depth[row, column] + _LAYER:
                        weight = np.float32((1 - off) ** 4 + 1e-6)
                        for channel in range(3):
                            image[row, column, channel] += weight * shade * colors[i, channel]
                        image[row, column, 3] += weight
    for row in range(size):
        for column in range(size):
            total = max(image[row, column, 3], 1e-9)
            for channel in range(4):
                image[row, column, channel] /= total
    return image, depth


@numba.njit(cache=True, nogil=True, fastmath=True)
def _rotate(pose: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z,
    )


def visible_points(
    points: np.ndarray, pose: np.ndarray, depth: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points at most `slack` behind the drawn surface.

    Returns:
        (m,) indices, (m, 2) image row and column in 0..1, and (m,) depth.
    """
    local = np.einsum("ij,kj->ik", points - pose[3], pose[:3])  # `@` would wake threads that slow torch
    z = local[:, 2]
    inside = np.flatnonzero(
        (z > _NEAR) & (np.maximum(abs(local[:, 0]), abs(local[:, 1])) * FOCAL < 0.499 * z)
    )
    place = FOCAL * local[inside][:, [1, 0]] / z[inside, None] + 0.5
    row, column = (place * len(depth)).astype(int).T
    seen = z[inside] < depth[row, column] + slack
    return inside[seen], place[seen], z[inside[seen]]
