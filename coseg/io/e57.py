"""E57, on libE57Format: all of its scans, each moved by its pose into the file's frame."""

from pathlib import Path

import numpy as np
import pye57
from pye57 import libe57
from pye57.utils import convert_spherical_to_cartesian, get_fields, get_node

from coseg.frame import Frame
from coseg.io.columns import Columns, check_count, cut_off
from coseg.scene import Scene

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_NAMES = {"colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}
_CHUNK = 500_000


def read(path: Path) -> Scene:
    try:
        with pye57.E57(str(path)) as file:
            scans = [file.data3d[index] for index in range(file.scan_count)]
            counts = [scan["points"].childCount() for scan in scans]
            check_count(sum(counts))
            kinds: dict[str, np.dtype] = dict.fromkeys("xyz", np.dtype("f8"))
            for scan in scans:  # a field that a scan lacks is zero on its rows
                for name, kind in _numeric_fields(scan).items():
                    if name not in _CARTESIAN:
                        own = _NAMES.get(name, name)
                        kinds[own] = np.promote_types(kind, kinds.get(own, kind))
            rows = np.zeros(sum(counts), [*kinds.items(), *([("scan", "i4")] if len(scans) > 1 else [])])
            for index, (scan, part) in enumerate(zip(scans, np.split(rows, np.cumsum(counts)), strict=False)):
                if len(part):
                    _read_scan(file, scan, part)
                if len(scans) > 1:
                    part["scan"] = index
    except libe57.E57Exception as error:
        fault = str(error).splitlines()[0].split(" (")[0]
        raise ValueError(f"it is damaged or not an E57 file ({fault})") from error
    return Scene(path, rows, known_frame=Frame().updated("file", "m", "z"))


def _numeric_fields(scan: libe57.StructureNode) -> dict[str, np.dtype]:
    prototype, kinds = libe57.StructureNode(scan["points"].prototype()), {}
    for name in get_fields(prototype):
        node = get_node(prototype, name)
        if isinstance(node, libe57.IntegerNode):
            kinds[name] = np.promote_types(*map(np.min_scalar_type, (node.minimum(), node.maximum())))
        elif isinstance(node, libe57.FloatNode):
            kinds[name] = np.dtype("f4" if node.precision() == libe57.E57_SINGLE else "f8")
        elif isinstance(node, libe57.ScaledIntegerNode):
            kinds[name] = np.dtype("f8")
    return kinds


def _read_scan(file: pye57.E57, scan: libe57.StructureNode, rows: np.ndarray) -> None:
    """Fill (n,) structured rows. pye57's own readers drop invalid rows and clip 16-bit colour."""
    size = min(len(rows), _CHUNK)
    arrays, buffers = (
        {name: np.empty(size) for name in _numeric_fields(scan)},
        libe57.VectorSourceDestBuffer(),
    )
    for name, array in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, array, size, True, True))
    reader, start = scan["points"].reader(buffers), 0
    try:
        while count := reader.read():
            chunk = {name: array[:count] for name, array in arrays.items()}
            for name, values in (chunk | dict(zip("xyz", _placed(chunk, scan).T, strict=True))).items():
                if name not in _CARTESIAN:
                    rows[_NAMES.get(name, name)][start : start + count] = values
            start += count
    finally:
        reader.close()
    if start < len(rows):
        raise cut_off(start, len(rows))


def _placed(chunk: Columns, scan: libe57.StructureNode) -> np.ndarray:
    """(n, 3) coordinates in the file's frame; NaN where the scanner measured no range."""
    if _CARTESIAN[0] in chunk:
        points, state = np.column_stack([chunk[name] for name in _CARTESIAN]), "cartesianInvalidState"
    else:
        points = convert_spherical_to_cartesian(np.column_stack([chunk[name] for name in _SPHERICAL]))
        state = "sphericalInvalidState"
    if scan.isDefined("pose"):
        pose = scan["pose"]
        rotation = (
            [pose["rotation"][k].value() for k in "wxyz"] if pose.isDefined("rotation") else [1, 0, 0, 0]
        )
        shift = (
            [pose["translation"][k].value() for k in "xyz"] if pose.isDefined("translation") else [0, 0, 0]
        )
        points = pye57.E57.to_global(points, rotation, np.array(shift))
    if state in chunk:
        points[chunk[state] != 0] = np.nan
    return points
