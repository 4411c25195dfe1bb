"""Writing a COPC back as a COPC: a LAZ whose chunks are the nodes of an octree, with an index of them."""

import struct
from collections.abc import Callable
from typing import BinaryIO

import laspy
import lazrs
import numpy as np
from laspy.vlrs.known import LasZipVlr
from laspy.vlrs.vlrlist import VLRList

_INFO, _HIERARCHY = ("copc", 1), ("copc", 1000)
_NODE = np.dtype([("key", "<i4", 4), ("offset", "<u8"), ("bytes", "<i4"), ("points", "<i4")])
_ROOT_PAGE_AT = 40  # in the info record
_EXTENDED_RECORD_HEAD = 60


def find_index(records: list[laspy.VLR], count: int) -> tuple[bytes, np.ndarray] | None:
    """The info record and the (n,) nodes in file order; None unless they index exactly `count` points."""
    found = {(record.user_id, record.record_id): record.record_data for record in records}
    if _INFO not in found or _HIERARCHY not in found:
        return None
    nodes = np.frombuffer(found[_HIERARCHY], _NODE, len(found[_HIERARCHY]) // _NODE.itemsize)
    nodes = nodes[nodes["points"] >= 0]  # the others link to further pages, which become one
    return (found[_INFO], nodes[np.argsort(nodes["offset"])]) if nodes["points"].sum() == count else None


def write(
    file: BinaryIO,
    header: laspy.LasHeader,
    index: tuple[bytes, np.ndarray],
    extended_records: list[laspy.VLR],
    points_at: Callable[[slice], laspy.PackedPointRecord],
) -> None:
    """Each node keeps its points, but they are longer now, so the index gets new offsets."""
    info, nodes = laspy.VLR(*_INFO, "COPC info", index[0]), index[1].copy()
    layout = lazrs.LazVlr.new_for_compression(
        header.point_format.id, header.point_format.num_extra_bytes, True
    )
    header.vlrs.insert(0, info)
    header.vlrs.append(LasZipVlr(layout.record_data()))
    header.partial_reset()
    header.are_points_compressed = True
    header.write_to(file, encoding_errors="ignore")

    compressor, filled, start = lazrs.LasZipCompressor(file, layout), nodes["points"] > 0, 0
    for count in nodes["points"][filled].tolist():
        if start:
            compressor.finish_current_chunk()
        points = points_at(slice(start, start + count))
        header.grow(points)
        compressor.compress_many(np.frombuffer(points.array, np.uint8))
        start += count
    compressor.done()

    header.start_of_first_evlr, header.number_of_evlrs = file.tell(), 1 + len(extended_records)
    file.seek(header.offset_to_point_data)
    sizes = np.array([size for _, size in lazrs.read_chunk_table(file, layout)])
    nodes["bytes"][filled] = sizes
    nodes["offset"][filled] = header.offset_to_point_data + 8 + np.cumsum(sizes) - sizes
    file.seek(header.start_of_first_evlr)
    page = laspy.VLR(
        *_HIERARCHY, "EPT hierarchy", nodes[np.argsort(nodes["key"][:, 0], kind="stable")].tobytes()
    )
    VLRList([page, *extended_records]).write_to(file, as_extended=True)

    info.record_data = bytearray(info.record_data)
    struct.pack_into(
        "<QQ",
        info.record_data,
        _ROOT_PAGE_AT,
        header.start_of_first_evlr + _EXTENDED_RECORD_HEAD,
        nodes.nbytes,
    )
    file.seek(0)
    header.write_to(file, ensure_same_size=True, encoding_errors="ignore")
