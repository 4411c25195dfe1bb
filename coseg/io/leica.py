"""PTS and PTX: one scan after another, each a count and then rows of x y z, intensity and colour."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from coseg.frame import Frame
from coseg.io import table, text
from coseg.io.columns import check_count, cut_off, name_columns, narrowed, to_rows
from coseg.scene import RGB, Scene

_NAMES = {3: [*"xyz"], 4: [*"xyz", "intensity"], 7: [*"xyz", "intensity", *RGB]}


def read(path: Path, columns: list[str] | None = None) -> Scene:
    is_ptx = path.suffix.lower() == ".ptx"
    scans: list[np.ndarray] = []
    with table.open_text(path) as file:
        lines = table.numbered(file)
        for line in lines:
            if not (is_ptx or scans or line[1].strip().isdigit()):
                return text.read(path, columns)  # many programs write PTS without the count
            count = _count(line) * (_count(next(lines, line)) if is_ptx else 1)
            if count:
                check_count(count + sum(map(len, scans)))
            pose = _pose(lines) if is_ptx else None
            if count:
                scans.append(_scan(lines, count, pose))
    check_count(sum(map(len, scans)))
    if len({scan.shape[1] for scan in scans}) > 1:
        raise ValueError("its scans have different columns. Export them with the same settings")

    values = list(np.concatenate(scans).T)
    names, remarks = name_columns(values, columns or _NAMES.get(len(values)))
    found = {
        name: v if name in ("x", "y", "z") else narrowed(v) for name, v in zip(names, values, strict=True)
    }
    if len(scans) > 1:
        found["scan"] = np.repeat(np.arange(len(scans), dtype=np.int32), [len(scan) for scan in scans])
    return Scene(
        path, to_rows(found), known_frame=Frame().updated("file", up="z" if is_ptx else None), remarks=remarks
    )


def _count(line: table.Line) -> int:
    if not line[1].strip().isdigit():
        raise ValueError(f"line {line[0]:,} has {line[1][:40]!r} where a scan's size or the end is expected")
    return int(line[1])


def _numbers(lines: Iterator[table.Line], count: int, what: str) -> np.ndarray:
    """(count, k) values of the next lines."""
    if (first := next(lines, None)) is None:
        raise cut_off(0, count, what)
    cells = first[1].split()
    decimal = "," if any("," in cell.rstrip(",") for cell in cells) and "." not in first[1] else "."
    values = table.parse(chain([first], islice(lines, count - 1)), len(cells), decimal=decimal)
    if len(values[0]) < count:
        raise cut_off(len(values[0]), count, what)
    return np.column_stack(values)


def _pose(lines: Iterator[table.Line]) -> np.ndarray:
    """(4, 4) matrix for row vectors, from the scanner's frame to the site's."""
    _numbers(lines, 4, "lines of a scanner's position")
    pose = _numbers(lines, 4, "lines of a scan's matrix")
    if pose.shape != (4, 4):
        raise ValueError("a scan's matrix is not 4 by 4")
    return pose


def _scan(lines: Iterator[table.Line], count: int, pose: np.ndarray | None) -> np.ndarray:
    values = _numbers(lines, count, "points")
    if pose is not None:
        no_return = ~values[:, :3].any(axis=1)
        values[:, :3] = values[:, :3] @ pose[:3, :3] + pose[3, :3]
        values[no_return, :3] = np.nan
    return values
