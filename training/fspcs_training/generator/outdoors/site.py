"""A square of land: its relief, what covers it and what stands on it."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import map_coordinates

from ..materials import Material
from ..model import Model, Pose
from ..shapes import Mesh, sheet
from ..world import World

CELL = 0.25  # metres
Cells = tuple[np.ndarray, ...]

_SPECK = Mesh(np.zeros((1, 3)), np.zeros((1, 3), int))


class Site:
    """Rasters (S, S) over a square centred on the origin, indexed by x and then y, and a list of objects."""

    def __init__(self, width: float, cover: Material) -> None:
        self.half = float(np.ceil(width / 2))
        axis = np.arange(-self.half, self.half + CELL, CELL, dtype=np.float32)
        self.x, self.y = np.meshgrid(axis, axis, indexing="ij")
        self.height = np.zeros_like(self.x)
        self.taken = np.zeros(self.x.shape, bool)
        self.cover = np.zeros(self.x.shape, np.uint32)
        self.covers = [(Model("ground").add("surface", cover, _SPECK), Pose())]
        self._standing: list[tuple[Model, Pose]] = []
        self._draped: list[tuple[Model, Pose]] = []

    def holds(self, at: Pose, margin: float) -> bool:
        return max(abs(at.x), abs(at.y)) < self.half + margin

    def cell_of(self, points: np.ndarray) -> Cells:
        """The raster indices under points (N, 2 or 3)."""
        return tuple(((points[:, :2].T + self.half) / CELL).round().astype(int).clip(0, len(self.x) - 1))

    def elevation(self, points: np.ndarray) -> np.ndarray:
        """The ground's height (N,) under points (N, 2 or 3)."""
        return map_coordinates(self.height, (points[:, :2].T + self.half) / CELL, order=1, mode="nearest")

    def rectangle(self, at: Pose, width: float, depth: float) -> Cells:
        """The cells of a rectangle centred on a pose."""
        low, high = zip(*self.cell_of(at.enclose(np.outer((-0.5, 0.5), (width, depth, 0)))), strict=True)
        window = np.s_[low[0] : high[0] + 1, low[1] : high[1] + 1]
        x, y, cos, sin = self.x[window] - at.x, self.y[window] - at.y, np.cos(at.yaw), np.sin(at.yaw)
        rows, columns = np.nonzero(
            (abs(cos * x + sin * y) <= width / 2) & (abs(cos * y - sin * x) <= depth / 2)
        )
        return rows + low[0], columns + low[1]

    def free(self, cells: Cells) -> Cells:
        return tuple(axis[~self.taken[cells]] for axis in cells)

    def claim(self, at: Pose, width: float, depth: float) -> bool:
        """Reserve a rectangle, unless some of it is taken or it is off the site."""
        cells = self.rectangle(at, width, depth)
        if not len(cells[0]) or self.taken[cells].any():
            return False
        self.taken[cells] = True
        return True

    def level(self, at: Pose, width: float, depth: float) -> None:
        """Cut and fill a platform, with banks around it."""
        target = self.elevation(np.array([at[:2]]))
        for margin, share in (4, 0.25), (3, 0.35), (2, 0.5), (1, 1):
            cells = self.free(self.rectangle(at, width + margin, depth + margin))
            self.height[cells] += share * (target - self.height[cells])
        self.height[self.rectangle(at, width, depth)] = target

    def lay(self, cells: Cells, kind: str, material: Material, yaw: float = 0, part: str = "surface") -> None:
        """Cover some cells, with the material's pattern turned by `yaw`."""
        self.cover[cells] = len(self.covers)
        self.covers.append((Model(kind).add(part, material, _SPECK), Pose(yaw=yaw)))

    def stand(self, model: Model, at: Pose) -> None:
        """Add an upright object; the pose's z counts from the ground."""
        self._standing.append((model, at))

    def drape(self, model: Model, at: Pose) -> None:
        """Add an object that follows the slope of the ground."""
        self._draped.append((model, at))

    def settled(self) -> list[tuple[Model, Pose]]:
        """Every object, lowered onto the ground as it finally is."""
        placed = [
            (m, at._replace(z=at.z + self.elevation(np.array([at[:2]]))[0])) for m, at in self._standing
        ]
        for model, at in self._draped:
            pieces = []
            for piece in model.pieces:
                lift = self.elevation(at.apply(piece.mesh.vertices))[:, None] * (0, 0, 1)
                pieces.append(piece._replace(mesh=Mesh(piece.mesh.vertices + lift, piece.mesh.faces)))
            placed.append((replace(model, pieces=pieces), at))
        return placed


class Landscape(World):
    """A finished site that rays can be cast into. `stride` is the terrain mesh's step in cells along x and y.

    Ground cover is finer than that mesh. So cover number i is triangle i, which has no area and only
    carries labels and a material, and a ray that meets the terrain is said to have hit it.
    """

    def __init__(self, site: Site, stride: tuple[int, int]) -> None:
        terrain = sheet(*(grid[:: stride[0], :: stride[1]] for grid in (site.x, site.y, site.height)))
        ground = Model("ground").add("surface", Material((0, 0, 0)), terrain)
        super().__init__([*site.covers, (ground, Pose()), *site.settled()])
        self.site = site
        self._terrain_end = len(site.covers) + len(terrain.faces)

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        distance, triangles, normals = super().cast(origins, directions)
        rows = np.flatnonzero(triangles < self._terrain_end)
        points = origins[rows] + distance[rows, None] * directions[rows]
        triangles[rows] = self.site.cover[self.site.cell_of(points)]
        return distance, triangles, normals


def beside(at: Pose, x: float, y: float, yaw: float = 0) -> Pose:
    """A pose given in another's frame."""
    return at.compose(Pose(x, y, 0, yaw))
