"""Finding damage in a LAS or LAZ before its libraries trust a count or a length and exhaust the memory."""

import os
import struct
from typing import BinaryIO

import laspy
import lazrs
import numpy as np

from coseg.io.columns import cut_off

# The separately compressed layers of each point format from 6 on. Each extra byte adds one.
_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}


def read_records(file: BinaryIO) -> tuple[list[laspy.VLR], list[laspy.VLR]]:
    """The records before the points and those after."""
    head, size = file.read(375), os.fstat(file.fileno()).st_size
    if not head.startswith(b"LASF") or len(head) < 227:
        raise ValueError("it is not a LAS or LAZ file, or its header is cut off")
    start, points_start, count = struct.unpack_from("<HII", head, 94)
    if points_start > size:
        raise cut_off(size, points_start, "bytes of its header")
    after, extended = struct.unpack_from("<QI", head, 235) if head[25] >= 4 else (0, 0)
    return (
        _read_run(file, start, count, points_start, struct.Struct("<2x16sHH32s")),
        _read_run(file, after, extended, size, struct.Struct("<2x16sHQ32s")),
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


def check_extent(file: BinaryIO, header: laspy.LasHeader) -> None:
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
    _check_chunks(file, header, table)
    file.seek(start)


def _check_chunks(file: BinaryIO, header: laspy.LasHeader, end: int) -> None:
    layout, points = lazrs.LazVlr(header.vlrs.get("LasZipVlr")[0].record_data), header.point_format
    file.seek(header.offset_to_point_data)
    start, chunks = header.offset_to_point_data + 8, lazrs.read_chunk_table(file, layout)
    if layout.item_size() != points.size or start + sum(size for _, size in chunks) > end:
        raise ValueError("its table of compressed chunks is damaged")
    for _, size in chunks if points.id in _LAYERS else ():
        file.seek(start + points.size + 4)  # past the chunk's first point and its count
        layers = np.frombuffer(file.read(4 * (_LAYERS[points.id] + points.num_extra_bytes)), "<u4")
        if size and layers.sum(dtype=np.int64) > size:
            raise ValueError(f"its compressed points are damaged at byte {start:,}")
        start += size


def check_bounds(rows: np.ndarray, header: laspy.LasHeader) -> None:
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
