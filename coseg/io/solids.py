"""GLB and STL, on trimesh with all of its tidying switched off."""

import io
import logging
from dataclasses import replace
from pathlib import Path

import trimesh

from coseg.frame import Frame
from coseg.io.columns import check_count, cut_off
from coseg.io.convert import from_trimesh
from coseg.scene import Scene

logging.getLogger("trimesh").addHandler(logging.NullHandler())


def read(path: Path) -> Scene:
    kind = path.suffix.lower()[1:]
    with path.open("rb") as file:
        (_check_glb if kind == "glb" else _check_stl)(file.read(84), path)
    content = path.read_bytes()
    if kind == "glb" and b"KHR_draco_mesh_compression" in content:
        raise ValueError("its meshes are compressed with Draco. Export it without compression")
    # From memory, so that trimesh follows no link to another file or address.
    loaded = trimesh.load_scene(io.BytesIO(content), file_type=kind, process=False)
    frame = Frame().updated("file", "m", "y") if kind == "glb" else Frame()
    return replace(from_trimesh(loaded), path=path, known_frame=frame)


def _check_glb(head: bytes, path: Path) -> None:
    if not head.startswith(b"glTF"):
        raise ValueError("it is not a GLB file")
    if (size := path.stat().st_size) < (stated := int.from_bytes(head[8:12], "little")):
        raise cut_off(size, stated, "bytes")


def _check_stl(head: bytes, path: Path) -> None:
    stated, size = int.from_bytes(head[80:], "little"), path.stat().st_size
    if size != 84 + 50 * stated and b"solid" in head.lower() and b"\0" not in head:
        with path.open("rb") as file:
            file.seek(max(size - 1000, 0))
            if b"endsolid" not in file.read().lower():
                raise ValueError("it is cut off before its endsolid line")
        return
    check_count(3 * stated)
    if size != 84 + 50 * stated:
        raise ValueError(f"it holds {(size - 84) // 50:,} triangles where its header describes {stated:,}")
