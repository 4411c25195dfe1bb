"""Placed objects as one triangle soup that rays can be cast into."""

import numpy as np

from .kinds import KINDS
from .materials import Material
from .model import Model, Pose
from .shapes import Mesh, merged


class World:
    """Geometry in the scene's frame, with labels and a material for every triangle."""

    def __init__(self, placed: list[tuple[Model, Pose]]) -> None:
        # Imported late so that the label vocabulary is available without this optional library.
        import open3d

        members = [member for model, pose in placed for member in model.walk(pose)]
        materials: dict[Material, int] = {}
        meshes, labels, face_counts = [], [], []
        for instance, (model, pose) in enumerate(members):
            whole = merged([piece.mesh for piece in model.pieces])
            meshes.append(Mesh(pose.apply(whole.vertices), whole.faces))
            for mesh, material, part in model.pieces:
                number = materials.setdefault(material, len(materials))
                labels.append((KINDS.index(model.kind), instance, part, number))
                face_counts.append(len(mesh.faces))
        soup, columns = merged(meshes), np.repeat(np.array(labels, np.int32), face_counts, axis=0)
        self._kind, self._instance, self._part, self._material = columns.T
        self._materials = list(materials)
        self._poses = np.array([pose for _, pose in members])
        self._tensor = open3d.core.Tensor.from_numpy
        self._scene = open3d.t.geometry.RaycastingScene(nthreads=1)
        self._scene.add_triangles(
            self._tensor(soup.vertices.astype(np.float32)), self._tensor(soup.faces.astype(np.uint32))
        )

    def labels(self, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The kind, instance and part (N,) of some triangles (N,), as `GeneratedScene` has them."""
        instance = np.unique(self._instance[triangles], return_inverse=True)[1].astype(np.int32)
        return self._kind[triangles], instance, self._part[triangles]

    def per_triangle(self, name: str) -> np.ndarray:
        """One numeric field of `Material` for every triangle (T,)."""
        return np.array([getattr(material, name) for material in self._materials])[self._material]

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each ray's distance (N,), infinite for a miss, triangle (N,) and normal (N, 3) of either sign."""
        hits = self._scene.cast_rays(self._tensor(_rays(origins, directions)), nthreads=1)
        return hits["t_hit"].numpy(), hits["primitive_ids"].numpy(), hits["primitive_normals"].numpy()

    def blocked(self, origins: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Whether anything lies on each segment from `origins` to `origins + steps`, both (N, 3)."""
        return self._scene.test_occlusions(self._tensor(_rays(origins, steps)), tfar=1.0, nthreads=1).numpy()

    def albedo(self, points: np.ndarray, normals: np.ndarray, triangles: np.ndarray) -> np.ndarray:
        """Unlit sRGB colours (N, 3) in [0, 1] of points (N, 3) on the given triangles (N,)."""
        poses = self._poses[self._instance[triangles]]
        points, normals = _unturn(points - poses[:, :3], poses[:, 3]), _unturn(normals, poses[:, 3])
        material = self._material[triangles]
        order = np.argsort(material, kind="stable")
        colors = np.empty_like(points)
        for rows in np.split(order, np.flatnonzero(np.diff(material[order])) + 1):
            colors[rows] = self._materials[material[rows[0]]].paint(points[rows], normals[rows])
        return colors


def _rays(origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
    rays = np.empty((len(directions), 6), np.float32)
    rays[:, :3], rays[:, 3:] = origins, directions
    return rays


def _unturn(vectors: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    (x, y, z), cos, sin = vectors.T, np.cos(yaw), np.sin(yaw)
    return np.stack([cos * x + sin * y, cos * y - sin * x, z], axis=1)
