"""OFF meshes, with the vertex colours of COFF."""

import re
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from coseg.io import table
from coseg.io.columns import check_count, cut_off
from coseg.mesh import Mesh, triangulate
from coseg.scene import Scene, to_bytes

# ModelNet's files run the counts on from the keyword, without a line break.
_KEYWORD = re.compile(r"\s*(?:ST)?(C?)(N?)OFF(.*)", re.IGNORECASE)


def read(path: Path) -> Scene:
    with table.open_text(path) as file:
        lines = table.numbered(line.partition("#")[0] for line in file)
        keyword = _KEYWORD.fullmatch(next(lines, (0, ""))[1])
        counts = (keyword[3].split() or next(lines, (0, ""))[1].split()) if keyword else []
        if not keyword or len(counts) < 2:
            raise ValueError("it is not an OFF file, or its header is cut off")
        vertex_count, face_count = map(int, counts[:2])
        check_count(vertex_count)
        first = next(lines, (0, "0"))
        values = np.column_stack(
            table.parse(chain([first], islice(lines, vertex_count - 1)), len(first[1].split()))
        )
        if len(values) < vertex_count or values.shape[1] < 3:
            raise cut_off(len(values), vertex_count, "vertices")
        faces = [_face(*line) for line in lines]
    if len(faces) != face_count:
        raise ValueError(f"it holds {len(faces):,} faces where its header describes {face_count:,}")
    start = 6 if keyword[2] else 3
    scene = Scene.from_arrays(values[:, :3], to_bytes(values[:, start : start + 3]) if keyword[1] else None)
    return replace(scene, path=path, mesh=Mesh(triangulate(faces)) if faces else None)


def _face(number: int, line: str) -> list[int]:
    size, *words = line.split()
    if not size.isdigit() or len(words) < int(size):
        raise ValueError(f"line {number:,} is no whole face")
    return [int(word) for word in words[: int(size)]]
