"""KITTI's scans: no header, and four float32 for each point. SemanticKITTI's labels come along."""

from pathlib import Path

import numpy as np

from coseg.frame import Frame
from coseg.io import label_files
from coseg.io.columns import check_count, name_columns, to_rows
from coseg.scene import Scene

_KITTI = [*"xyz", "intensity"]
_NUSCENES = [*_KITTI, "ring"]


def is_scene(path: Path) -> bool:
    return path.stem.isdigit() or path.stat().st_size % (4 * len(_names(path))) == 0


def read(path: Path, columns: list[str] | None = None) -> Scene:
    names = columns or _names(path)
    count, rest = divmod(path.stat().st_size, 4 * len(names))
    if rest:
        raise ValueError(
            f"its size is no multiple of {4 * len(names)} bytes, so it is cut off or not float32 "
            f"{','.join(names)}. Copy it again, or give --columns"
        )
    check_count(count)
    values = np.fromfile(path, "<f4").reshape(count, -1).T
    found = dict(zip(name_columns(list(values), names)[0], values, strict=True))
    # Other bytes, read as floats, span all magnitudes.
    if np.mean((np.abs(values[:3]) > 1e7) | ((values[:3] != 0) & (np.abs(values[:3]) < 1e-20))) > 0.01:
        raise ValueError("its values are no float32 coordinates. Export it as KITTI's .bin, or as PLY")

    name = f"{path.stem}.label"
    candidates = (path.with_name(name), path.absolute().parent.parent / "labels" / name)
    beside = next((file for file in candidates if file.is_file()), None)
    frame = Frame().updated("file", "m", "z")
    if beside is None:
        return Scene(path, to_rows(found), known_frame=frame)
    labels, notes = label_files.read(beside, count)
    return Scene(path, to_rows(found | labels), known_frame=frame, notes=notes, attachments=(beside,))


def _names(path: Path) -> list[str]:
    return _NUSCENES if path.name.lower().endswith(".pcd.bin") else _KITTI
