"""NumPy's NPY: a table with a row for each point, an image of points, or a structured array."""

from pathlib import Path
from typing import IO

import numpy as np

from coseg.io.columns import check_count, name_columns, spread, to_rows
from coseg.scene import Scene


def is_scene(path: Path) -> bool:
    with path.open("rb") as file:
        return holds_points(*peek(file))


def read(path: Path, columns: list[str] | None = None) -> Scene:
    with path.open("rb") as file:
        return scene_of(path, load(file), columns)


def scene_of(path: Path, array: np.ndarray, columns: list[str] | None = None) -> Scene:
    if not holds_points(array.shape, array.dtype):
        raise ValueError(
            f"its array has the shape {array.shape}. Save a row for each point, x, y and z first"
        )
    if array.dtype.names:
        rows = array.reshape(-1)
        return Scene(
            path, to_rows({k: v for name in array.dtype.names for k, v in spread(name, rows[name]).items()})
        )
    values = list(array.reshape(-1, array.shape[-1]).T)
    check_count(len(values[0]))
    names, remarks = name_columns(values, columns)
    return Scene(path, to_rows(dict(zip(names, values, strict=True))), remarks=remarks)


def holds_points(shape: tuple[int, ...], dtype: np.dtype) -> bool:
    return bool(dtype.names) or (len(shape) in (2, 3) and 3 <= shape[-1] <= 128 and dtype.kind in "iuf")


def peek(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    """An array's shape and type, from its header alone."""
    formats = np.lib.format
    read_header = (
        formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
    )
    shape, _, dtype = read_header(file)
    file.seek(0)
    return shape, dtype


def load(file: IO[bytes]) -> np.ndarray:
    shape, dtype = peek(file)
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which could run code. Save plain arrays of numbers")
    check_count(max([1, *shape]))
    return np.lib.format.read_array(file, allow_pickle=False)
