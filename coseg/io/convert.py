"""Scenes to and from the geometry of Open3D and trimesh. Vertex i is row i, both ways.

As in `Scene.from_arrays`, incoming coordinates are metres with z up; `Scene.with_frame` says otherwise.
Outgoing ones are the file's own.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from coseg.errors import CosegError
from coseg.io.columns import NORMALS, to_rows
from coseg.mesh import Mesh, Texture
from coseg.scene import Scene, to_bytes


def from_open3d(geometry: Any) -> Scene:
    """A scene from a `PointCloud` or `TriangleMesh`, of the legacy or the tensor kind."""
    if hasattr(geometry, "to_legacy"):
        geometry = geometry.to_legacy()
    is_mesh = hasattr(geometry, "triangles")
    names = ("vertices", "vertex_colors", "vertex_normals") if is_mesh else ("points", "colors", "normals")
    points, colors, normals = (np.asarray(getattr(geometry, name)) for name in names)
    scene = Scene.from_arrays(points, to_bytes(colors) if len(colors) else None)
    if len(normals):
        scene = replace(scene, fields=to_rows(scene.columns | dict(zip(NORMALS, normals.T, strict=True))))
    return replace(scene, mesh=Mesh(np.array(geometry.triangles))) if is_mesh else scene


def to_open3d(scene: Scene) -> Any:
    """A legacy `TriangleMesh` if the scene has faces, or else a `PointCloud`, with colours and normals."""
    try:
        from open3d import geometry, utility
    except ImportError as error:
        raise CosegError(
            f"Open3D cannot be imported ({error}). Install it with: pip install open3d"
        ) from error
    points = utility.Vector3dVector(scene.coordinates())
    made: Any
    if scene.mesh:
        made = geometry.TriangleMesh(points, utility.Vector3iVector(scene.mesh.triangles.astype(np.int32)))
    else:
        made = geometry.PointCloud(points)
    colors = None if scene.colors is None else scene.colors / 255
    for name, values in (("colors", colors), ("normals", scene.vectors(*NORMALS))):
        if values is not None:
            setattr(
                made, f"vertex_{name}" if scene.mesh else name, utility.Vector3dVector(values.astype(float))
            )
    return made


def from_trimesh(geometry: Any) -> Scene:
    """A scene from a `Trimesh`, a `PointCloud`, or a `trimesh.Scene` with its parts in their places."""
    parts = [(geometry, np.eye(4))]
    if hasattr(geometry, "graph"):
        nodes = geometry.graph.geometry_nodes
        parts = [
            (part, geometry.graph[n][0])
            for name, part in geometry.geometry.items()
            for n in nodes.get(name, ())
        ]
    points, colors, triangles, textures = [], [], [], []
    rows = faces = 0
    for part, pose in parts:
        own = np.asarray(getattr(part, "faces", ()), int).reshape(-1, 3)
        visual: Any = getattr(part, "visual", None)
        points.append(np.asarray(part.vertices) @ pose[:3, :3].T + pose[:3, 3])
        colors.append(_vertex_colors(visual, len(part.vertices)))
        triangles.append(own + rows)
        if (image := _texture_image(visual)) is not None:
            textures.append(Texture(image, faces + np.arange(len(own)), np.asarray(visual.uv)[own]))
        rows, faces = rows + len(part.vertices), faces + len(own)
    if not rows:
        raise ValueError("it holds no points")
    mesh = Mesh(np.concatenate(triangles), textures)
    painted = mesh.painted(np.concatenate(colors))
    scene = Scene.from_arrays(np.concatenate(points), painted if (painted != 255).any() else None)
    return replace(scene, mesh=mesh if faces else None)


def to_trimesh(scene: Scene) -> Any:
    """A `Trimesh` if the scene has faces, or else a `PointCloud`, with colours."""
    import trimesh

    if scene.mesh:
        return trimesh.Trimesh(
            scene.coordinates(), scene.mesh.triangles, vertex_colors=scene.colors, process=False
        )
    return trimesh.PointCloud(scene.coordinates(), colors=scene.colors)


def _vertex_colors(visual: Any, count: int) -> np.ndarray:
    """(count, 3) uint8: the vertices' own colours, or else the material's, or else white."""
    colors = np.full(3, 255)
    if hasattr(visual, "material"):
        colors = visual.vertex_attributes.get("color", visual.material.main_color)
    elif getattr(visual, "kind", None) and len(visual.vertex_colors):
        colors = visual.vertex_colors
    return np.broadcast_to(to_bytes(np.asarray(colors)[..., :3]), (count, 3))


def _texture_image(visual: Any) -> np.ndarray | None:
    if getattr(visual, "uv", None) is None:
        return None
    image = getattr(visual.material, "baseColorTexture", None) or getattr(visual.material, "image", None)
    return None if image is None else np.asarray(image.convert("RGB"))
