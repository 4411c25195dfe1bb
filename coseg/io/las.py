"""LAS, LAZ and COPC, on laspy. Points are unpacked and packed a chunk at a time, so one copy is in memory."""

import copy
import logging
import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import laspy
import numpy as np
from laspy.vlrs.vlrlist import VLRList

from coseg.io.atomic import atomic_write
from coseg.io.columns import Columns, check_count, cut_off, spread
from coseg.io.labels import FIELDS_BY_FORMAT
from coseg.io.las_units import stated_frame
from coseg.notes import Notes
from coseg.scene import Scene

_CHUNK = 1_000_000
_LONGEST_RECORD = 65_535
_OURS = "fspcs"
# Records that describe where and how the points are stored, which writing them changes.
_LAYOUT_RECORDS = {("laszip encoded", 22204), ("LASF_Spec", 4), ("copc", 1), ("copc", 1000)}

logging.getLogger("laspy").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Extras:
    """The header, and its records as the bytes they were: laspy rewrites the ones that it understands."""

    header: laspy.LasHeader
    records: list[laspy.VLR]
    extended_records: list[laspy.VLR]


def read(path: Path) -> Scene:
    with path.open("rb") as file:
        records, extended = _read_records(file)
        file.seek(0)
        reader = laspy.LasReader(file, closefd=False, laz_backend=laspy.LazBackend.Lazrs)
        header, count = reader.header, reader.header.point_count
        check_count(count)
        _check_extent(file, header)
        empty = _unpack(laspy.ScaleAwarePointRecord.zeros(0, header=header))
        rows = np.empty(count, [(name, values.dtype) for name, values in empty.items()])
        for start in range(0, count, _CHUNK):
            for name, values in _unpack(reader.read_points(_CHUNK)).items():
                rows[name][start : start + _CHUNK] = values
    _check_bounds(rows, header)
    ours = b"".join(record.record_data for record in records if record.user_id == _OURS)
    notes = Notes.from_json(ours) if ours else Notes()
    return Scene(path, rows, Extras(header, records, extended), stated_frame(header), notes=notes)


def save(path: Path, columns: Columns, extras: Extras, notes: Notes) -> None:
    """Write the points in their format. Columns that it does not have become extra bytes."""
    header = copy.deepcopy(extras.header)
    header.remove_extra_dims(
        [n for n in header.point_format.extra_dimension_names if n.lower() in FIELDS_BY_FORMAT["las"]]
    )
    known = _unpack(laspy.ScaleAwarePointRecord.zeros(0, header=header))
    header.remove_extra_dims([name for name in known if name not in columns])
    header.add_extra_dims([laspy.ExtraBytesParams(n, v.dtype) for n, v in columns.items() if n not in known])
    content = notes.to_json()
    header.vlrs = _kept(extras.records) + [
        laspy.VLR(_OURS, 1, "Class names and frame, as JSON", content[start : start + _LONGEST_RECORD])
        for start in range(0, len(content), _LONGEST_RECORD)
    ]
    compress = path.suffix.lower() == ".laz"
    with (
        atomic_write(path) as file,
        laspy.LasWriter(file, header, compress, closefd=False, encoding_errors="ignore") as writer,
    ):
        for start in range(0, len(columns["x"]), _CHUNK):
            writer.write_points(_pack({n: v[start : start + _CHUNK] for n, v in columns.items()}, header))
        if extended := _kept(extras.extended_records):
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


def _read_records(file: BinaryIO) -> tuple[list[laspy.VLR], list[laspy.VLR]]:
    """The records before the points and those after. laspy would trust a damaged count or length."""
    head, size = file.read(375), os.fstat(file.fileno()).st_size
    if not head.startswith(b"LASF") or len(head) < 227:
        raise ValueError("it is not a LAS or LAZ file, or its header is cut off")
    start, points_start, count = struct.unpack_from("<HII", head, 94)
    if points_start > size:
        raise cut_off(size, points_start, "bytes of its header")
    after = struct.unpack_from("<QI", head, 235) if head[25] >= 4 else (0, 0)
    return (
        _read_run(file, start, count, points_start, struct.Struct("<2x16sHH32s")),
        _read_run(file, *after, size, struct.Struct("<2x16sHQ32s")),
    )


def _read_run(file: BinaryIO, start: int, count: int, end: int, layout: struct.Struct) -> list[laspy.VLR]:
    records = []
    for index in range(count):
        file.seek(min(start, end))
        user, key, length, description = layout.unpack(file.read(layout.size).ljust(layout.size, b"\0"))
        start += layout.size + length
        if start > end:
            raise cut_off(index, count, "header records")
        user, description = (text.split(b"\0")[0].decode("ascii", "ignore") for text in (user, description))
        records.append(laspy.VLR(user, key, description, file.read(length)))
    return records


def _check_extent(file: BinaryIO, header: laspy.LasHeader) -> None:
    size, start = os.fstat(file.fileno()).st_size, header.offset_to_point_data
    if not header.are_points_compressed:
        end = (
            header.start_of_first_evlr
            if header.number_of_evlrs
            else header.start_of_waveform_data_packet_record
        )
        found = ((end if start < end < size else size) - start) // header.point_format.size
        if found < header.point_count:
            raise cut_off(found, header.point_count)
        if found > header.point_count + 1:
            raise ValueError(f"it holds {found:,} points where its header describes {header.point_count:,}")
        return
    # The decompressor sets memory aside for as many chunks as their table claims, and aborts if it cannot.
    file.seek(start)
    table = int.from_bytes(file.read(8), "little", signed=True)
    if table == -1:  # written as a stream, with the table's place at the very end
        file.seek(size - 8)
        table = int.from_bytes(file.read(8), "little")
    if not start < table <= size - 8:
        raise ValueError("it is cut off within its compressed points")
    file.seek(table + 4)
    if int.from_bytes(file.read(4), "little") > min(header.point_count + 1, size):
        raise ValueError("its table of compressed chunks is damaged")
    file.seek(start)


def _check_bounds(rows: np.ndarray, header: laspy.LasHeader) -> None:
    """LAZ has no checksum, and damage decompresses into points that are scattered far and wide."""
    if not (np.isfinite([header.scales, header.offsets]).all() and header.scales.all()):
        raise ValueError("its header has no usable scale and offset")
    margin = (header.maxs - header.mins).max()
    if header.are_points_compressed and margin > 0:
        for axis, low, high in zip("xyz", header.mins - margin, header.maxs + margin, strict=True):
            if 0 < (outside := np.count_nonzero((rows[axis] < low) | (rows[axis] > high))) < len(rows):
                raise ValueError(
                    f"it is damaged: {outside:,} points lie far outside the bounds in its header"
                )
