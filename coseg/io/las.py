"""LAS, LAZ and COPC, on laspy. Points are unpacked and packed a chunk at a time, so one copy is in memory."""

import copy
from dataclasses import dataclass
from pathlib import Path

import laspy
import numpy as np
from laspy.vlrs.vlrlist import VLRList

from coseg.io import copc
from coseg.io.atomic import atomic_write
from coseg.io.columns import Columns, check_count, spread
from coseg.io.instances import OWN_FIELDS
from coseg.io.labels import FIELDS_BY_FORMAT
from coseg.io.las_checks import check_bounds, check_extent, read_records
from coseg.io.las_units import stated_frame
from coseg.notes import Notes
from coseg.scene import Scene

_CHUNK = 1_000_000
_LONGEST_RECORD = 65_535
_OURS = "fspcs"
# Records that describe where and how the points are stored, which writing them changes.
_LAYOUT_RECORDS = {("laszip encoded", 22204), ("LASF_Spec", 4), ("copc", 1), ("copc", 1000)}


@dataclass(frozen=True)
class Extras:
    """The header, and its records as the bytes they were: laspy rewrites the ones that it understands."""

    header: laspy.LasHeader
    records: list[laspy.VLR]
    extended_records: list[laspy.VLR]


def read(path: Path) -> Scene:
    with path.open("rb") as file:
        records, extended = read_records(file)
        file.seek(0)
        reader = laspy.LasReader(file, closefd=False, laz_backend=laspy.LazBackend.Lazrs)
        header, count = reader.header, reader.header.point_count
        check_count(count)
        check_extent(file, header)
        empty = _unpack(laspy.ScaleAwarePointRecord.zeros(0, header=header))
        rows = np.empty(count, [(name, values.dtype) for name, values in empty.items()])
        for start in range(0, count, _CHUNK):
            for name, values in _unpack(reader.read_points(_CHUNK)).items():
                rows[name][start : start + _CHUNK] = values
    check_bounds(rows, header)
    ours = b"".join(record.record_data for record in records if record.user_id == _OURS)
    notes = Notes.from_json(ours) if ours else Notes()
    return Scene(path, rows, Extras(header, records, extended), stated_frame(header), notes=notes)


def save(path: Path, columns: Columns, extras: Extras, notes: Notes) -> None:
    """Write the points in their format. Columns that it does not have become extra bytes."""
    header = copy.deepcopy(extras.header)
    if header.version.minor == 0:  # laspy does not write it, and 1.1 has the same layout
        header.version = laspy.header.Version(1, 1 if header.point_format.id < 2 else 2)
    ours = (*FIELDS_BY_FORMAT["las"], *OWN_FIELDS)
    header.remove_extra_dims([n for n in header.point_format.extra_dimension_names if n.lower() in ours])
    known = _unpack(laspy.ScaleAwarePointRecord.zeros(0, header=header))
    header.remove_extra_dims([name for name in known if name not in columns])
    header.add_extra_dims([laspy.ExtraBytesParams(n, v.dtype) for n, v in columns.items() if n not in known])
    content = notes.to_json()
    header.vlrs = _kept(extras.records) + [
        laspy.VLR(_OURS, 1, "Class names and frame, as JSON", content[start : start + _LONGEST_RECORD])
        for start in range(0, len(content), _LONGEST_RECORD)
    ]
    count, extended = len(columns["x"]), _kept(extras.extended_records)
    compress = path.suffix.lower() == ".laz"

    def points_at(rows: slice) -> laspy.ScaleAwarePointRecord:
        return _pack({name: values[rows] for name, values in columns.items()}, header)

    with atomic_write(path) as file:
        if compress and (index := copc.find_index(extras.records + extras.extended_records, count)):
            copc.write(file, header, index, extended, points_at)
            return
        with laspy.LasWriter(file, header, compress, closefd=False, encoding_errors="ignore") as writer:
            for start in range(0, count, _CHUNK):
                writer.write_points(points_at(slice(start, start + _CHUNK)))
            if extended:
                writer.write_evlrs(VLRList(extended))


def largest_class(extras: Extras) -> int:
    return int(extras.header.point_format.dimension_by_name("classification").max)


def _kept(records: list[laspy.VLR]) -> list[laspy.VLR]:
    return [r for r in records if r.user_id != _OURS and (r.user_id, r.record_id) not in _LAYOUT_RECORDS]


def _unpack(points: laspy.ScaleAwarePointRecord) -> Columns:
    """Scaled x, y and z, bit fields one by one, and extra bytes as they are stored."""
    columns = {axis: np.asarray(getattr(points, axis)) for axis in "xyz"}
    for name in list(points.point_format.dimension_names)[3:]:
        columns |= spread(
            name, points.array[name] if name in points.array.dtype.names else np.array(points[name])
        )
    return columns


def _pack(columns: Columns, header: laspy.LasHeader) -> laspy.ScaleAwarePointRecord:
    points = laspy.ScaleAwarePointRecord.zeros(len(columns["x"]), header=header)
    for axis, scale, offset in zip("xyz", header.scales, header.offsets, strict=True):
        points.array[axis.upper()] = np.rint((columns[axis] - offset) / scale)
    for name in list(header.point_format.dimension_names)[3:]:
        if name in points.array.dtype.names:
            for part, view in spread(name, points.array[name]).items():
                view[:] = columns[part]
        else:
            points[name] = columns[name]
    return points
