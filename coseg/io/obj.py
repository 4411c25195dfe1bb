"""Wavefront OBJ, a row for each `v` line. Mesh libraries split and reorder those by material and uv."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from coseg.io import table
from coseg.io.columns import check_count
from coseg.mesh import Mesh, Texture, triangulate
from coseg.scene import Scene, to_bytes

_MAP_OPTIONS = re.compile(r"^(-\w+(\s+(on|off|[-+.\d]+))+\s+)*")


def read(path: Path) -> Scene:
    vertices: list[list[float]] = []
    uv: list[list[float]] = []
    # By material, each polygon's vertex indices and uv indices.
    faces: dict[str, tuple[list[list[int]], list[list[int]]]] = defaultdict(lambda: ([], []))
    libraries, material, stated = [], "", 0
    with table.open_text(path) as file:
        for number, line in table.numbered(file):
            keyword, *words = line.partition(" #")[0].split() or [""]
            try:
                if keyword == "v":
                    vertices.append(_vertex(words))
                elif keyword == "vt":
                    uv.append([*map(float, words), 0.0, 0.0][:2])
                elif keyword == "f":
                    corners = [[*word.split("/"), ""] for word in words]
                    if len(corners) < 3 or len(corners[-1]) != len(corners[0]):
                        raise ValueError
                    faces[material][0].append([_index(corner[0], len(vertices)) for corner in corners])
                    faces[material][1].append([_index(corner[1] or "0", len(uv)) for corner in corners])
                elif keyword == "#" and words[:1] == ["Faces:"] and words[-1].isdecimal():
                    stated = int(words[-1])
                elif keyword == "usemtl":
                    material = " ".join(words)
                elif keyword == "mtllib":
                    libraries.append(_beside(path, " ".join(words)))
            except ValueError:
                raise ValueError(f"line {number:,} ({line[:40]!r}) is malformed or cut off") from None
    check_count(len(vertices))
    _check_whole(path, sum(len(polygons) for polygons, _ in faces.values()), max(stated, bool(uv)))

    values = np.array(vertices)
    used: list[Path] = []
    images = _materials(libraries, used)
    triangles, textures, start = [np.empty((0, 3), int)], [], 0
    for material, (polygons, uv_polygons) in faces.items():
        triangles.append(triangulate(polygons))
        corners_uv, end = triangulate(uv_polygons), start + len(triangles[-1])
        if triangles[-1].min() < 0 or triangles[-1].max() >= len(values) or corners_uv.max() >= len(uv):
            raise ValueError("a face refers to a vertex that it does not have")
        if material in images:  # index -1, for a corner without uv, finds the last row
            textures.append(
                Texture(images[material], np.arange(start, end), np.array([*uv, [0, 0]])[corners_uv])
            )
        start = end
    mesh = Mesh(np.concatenate(triangles), textures)
    colors = None
    if not np.isnan(values[:, 3:]).all():  # vertex colours win over a material's plain colour
        colors, mesh = (
            to_bytes(values[:, 3:]),
            Mesh(mesh.triangles, [t for t in textures if t.image.size > 3]),
        )
    if mesh.textures:
        colors = mesh.painted(np.full((len(values), 3), 200, np.uint8) if colors is None else colors)
    return replace(
        Scene.from_arrays(values[:, :3], colors),
        path=path,
        mesh=mesh if start else None,
        attachments=tuple(file for file in used if file.is_file()),
        remarks=tuple(f"{file} is missing, so its colours are too." for file in used if not file.is_file()),
    )


def _check_whole(path: Path, found: int, expected: int) -> None:
    """OBJ has no counts. But MeshLab leaves one in a comment, and uv are there for the sake of faces."""
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        if found < expected and file.read() not in b"\r\n":
            raise ValueError(f"it is cut off after {found:,} faces")


def _vertex(words: list[str]) -> list[float]:
    """x, y and z, and a colour or NaN."""
    if len(words) < 3:
        raise ValueError
    values = [float(word) for word in words]
    return values[:6] if len(values) >= 6 else [*values[:3], np.nan, np.nan, np.nan]


def _index(word: str, count: int) -> int:
    """From 0. The file counts from 1, or back from the latest with negative numbers."""
    index = int(word)
    return index - 1 if index >= 0 else count + index


def _beside(path: Path, name: str) -> Path:
    """A file that another names. Exporters often leave the absolute path of another machine."""
    named = path.parent / name.strip('"').replace("\\", "/")
    return named if named.is_file() else path.parent / named.name


def _materials(libraries: list[Path], used: list[Path]) -> dict[str, np.ndarray]:
    """By material, its (H, W, 3) image, which is one pixel for a plain colour. Adds the files to `used`."""
    images, name = {}, ""
    used += libraries
    for library in filter(Path.is_file, libraries):
        with table.open_text(library) as file:
            for _, line in table.numbered(file):
                keyword, *words = line.split() or [""]
                if keyword == "newmtl":
                    name = " ".join(words)
                elif keyword == "Kd" and name not in images:
                    images[name] = to_bytes(np.resize(np.array(words, float), (1, 1, 3)))
                elif keyword == "map_Kd":
                    used.append(_beside(library, _MAP_OPTIONS.sub("", " ".join(words))))
                    if used[-1].is_file():
                        with Image.open(used[-1]) as image:
                            images[name] = np.asarray(image.convert("RGB"))
    return images
