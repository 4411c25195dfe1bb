"""PLY, as text or binary. Elements other than the vertices pass through as the bytes they were.

plyfile parses headers and rows with lists. Rows of fixed width go through NumPy, which is many times
faster and keeps all digits of a text file's coordinates even where its header calls them `float`.
"""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyListProperty, PlyParseError, PlyProperty

from coseg.errors import FileError

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*ply[ \t]*(\r\n|\r|\n)(.*?)[\r\n]\s*end_header[ \t]*", re.DOTALL)


@dataclass
class Element:
    """One element of the file: its header lines, row count and data."""

    name: str
    count: int
    properties: list[str] = field(default_factory=list)
    data: bytes = b""


@dataclass
class Extras:
    """All of a PLY but the vertices' values."""

    format: str = "format binary_little_endian 1.0"
    comments: list[bytes] = field(default_factory=list)  # whole lines, in whatever encoding they came
    elements: list[Element] = field(default_factory=lambda: [Element("vertex", 0)])


def read(path: Path) -> tuple[np.ndarray, Extras]:
    """The (N,) structured vertex rows, and the rest of the file."""
    content = path.read_bytes()
    header = _HEADER.match(content)
    try:
        if not header:
            raise ValueError("the header is cut off" if content[:3] == b"ply" else "it is not a PLY file")
        extras = _parse_header(header[2])
        # Exactly one line ending: binary data may itself begin with the byte of one.
        body = content[header.end() + len(header[1]) :]
        return (_read_text if "ascii" in extras.format else _read_binary)(body, extras), extras
    except (ValueError, OverflowError, PlyParseError) as error:
        raise FileError(f"{path}: {error}. Copy or export the file again.") from error


def write(file: BinaryIO, vertices: np.ndarray, extras: Extras) -> None:
    """Write (N,) structured rows in the encoding, and with the other elements, of `extras`."""
    layout = _layout(extras, _vertex_element(extras))
    # Lists keep their declaration, and so do a text file's floats, which are held as doubles.
    declared = {prop.name: prop for prop in layout["vertex"].properties}
    kinds = {name: vertices.dtype[name].str[1:] for name in vertices.dtype.names or ()}
    properties = [
        declared[name] if kind in ("O", "f8") and name in declared else PlyProperty(name, kind)
        for name, kind in kinds.items()
    ]
    vertex = PlyElement("vertex", properties, len(vertices))
    vertex.data = vertices
    ours = Element("vertex", len(vertices), [str(prop) for prop in properties], _encode(vertex, layout))
    elements = [ours if element.name == "vertex" else element for element in extras.elements]

    file.write(b"\n".join([b"ply", extras.format.encode(), *extras.comments, b""]))
    for element in elements:
        file.write("\n".join([f"element {element.name} {element.count}", *element.properties, ""]).encode())
    file.write(b"end_header\n")
    for element in elements:
        file.write(element.data)


def _parse_header(header: bytes) -> Extras:
    extras = Extras("", [], [])
    for line in header.splitlines():
        if line.lstrip().startswith((b"comment", b"obj_info")):
            extras.comments.append(line.strip())
            continue
        match line.decode("ascii", "replace").split():
            case ["format", *_] as words:
                extras.format = " ".join(words)
            case ["element", name, count] if count.isdigit():
                extras.elements.append(Element(name, int(count)))
            case ["property", *_] as words if extras.elements:
                extras.elements[-1].properties.append(" ".join(words))
            case [_, *_] as words:
                raise ValueError(f"the header line {' '.join(words)[:60]!r} is not PLY")
    vertex = _vertex_element(extras)
    if not {"x", "y", "z"} <= {line.split()[-1].lower() for line in vertex.properties}:
        raise ValueError("its vertices have no x, y and z")
    if vertex.count == 0:
        raise ValueError("it holds no points")
    return extras


def _vertex_element(extras: Extras) -> Element:
    return next((element for element in extras.elements if element.name == "vertex"), Element("vertex", 0))


def _lone_header(extras: Extras, element: Element, count: int) -> bytes:
    """The header of a file that holds `count` rows of this element and nothing else."""
    lines = ["ply", extras.format, f"element {element.name} {count}", *element.properties, "end_header\n"]
    return "\n".join(lines).encode()


def _layout(extras: Extras, element: Element) -> PlyData:
    return PlyData.read(io.BytesIO(_lone_header(extras, element, 0)))


def _has_lists(element: PlyElement) -> bool:
    return any(isinstance(prop, PlyListProperty) for prop in element.properties)


def _cut_off(element: Element, found: int) -> ValueError:
    return ValueError(f"it is cut off after {found:,} of {element.count:,} {element.name} rows")


def _read_binary(body: bytes, extras: Extras) -> np.ndarray:
    start = 0
    for element in extras.elements:
        layout = _layout(extras, element)
        if _has_lists(layout[element.name]):
            if element.count > len(body) - start:
                raise ValueError(f"it is cut off within its {element.count:,} {element.name} rows")
            header = _lone_header(extras, element, element.count)
            stream = io.BytesIO(header + body[start:])
            rows, size = PlyData.read(stream)[element.name].data, stream.tell() - len(header)
        else:
            dtype = layout[element.name].dtype(layout.byte_order)
            size = element.count * dtype.itemsize
            if size > len(body) - start:
                raise _cut_off(element, (len(body) - start) // dtype.itemsize)
            rows = np.frombuffer(body, dtype, element.count, start) if size else None
        if element.name == "vertex":
            vertices = rows
        else:
            element.data = body[start : start + size]
        start += size
    if body[start:].strip(b"\0\r\n "):
        raise ValueError(f"it holds {len(body) - start:,} bytes more than its header describes")
    return vertices


def _read_text(body: bytes, extras: Extras) -> np.ndarray:
    lines, start = [line for line in body.splitlines() if line.strip()], 0
    if len(lines) > (described := sum(element.count for element in extras.elements)):
        raise ValueError(f"it holds {len(lines):,} rows where its header describes {described:,}")
    for element in extras.elements:
        own = lines[start : start + element.count]
        if len(own) < element.count:
            raise _cut_off(element, len(own))
        start += element.count
        if element.name == "vertex":
            vertices = _parse_vertices(own, extras)
        else:
            element.data = b"\n".join([*own, b""])
            try:
                PlyData.read(io.BytesIO(_lone_header(extras, element, len(own[-1:])) + b"".join(own[-1:])))
            except PlyParseError as error:
                raise _cut_off(element, element.count - 1) from error
    return vertices


def _parse_vertices(lines: list[bytes], extras: Extras) -> np.ndarray:
    element = _vertex_element(extras)
    layout = _layout(extras, element)["vertex"]
    if _has_lists(layout):
        doubles = [re.sub(r"^property float(32)? ", "property double ", line) for line in element.properties]
        header = _lone_header(extras, Element("vertex", 0, doubles), len(lines))
        return PlyData.read(io.BytesIO(header + b"\n".join(lines)))["vertex"].data

    declared = layout.dtype()
    try:
        values = np.loadtxt(lines, [(name, "f8") for name in declared.names], comments=None, ndmin=1)
    except ValueError as error:
        raise ValueError(f"its vertices are malformed: {str(error).split(';')[0].rstrip('.')}") from error
    with np.errstate(invalid="ignore"):
        rows = values.astype([(n, "f8" if declared[n].kind == "f" else declared[n]) for n in declared.names])
    for name in declared.names:
        if declared[name].kind != "f" and len(wrong := np.flatnonzero(rows[name] != values[name])):
            value = values[name][wrong[0]]
            raise ValueError(f"vertex {wrong[0] + 1} has {name} = {value:g}, which is no {declared[name]}")
    return rows


def _encode(vertex: PlyElement, layout: PlyData) -> bytes:
    if layout.text and not _has_lists(vertex):
        columns = [vertex[prop.name].astype(str).tolist() for prop in vertex.properties]
        return "\n".join([*map(" ".join, zip(*columns, strict=True)), ""]).encode()
    if layout.text:
        cells = (
            [str(v) if np.ndim(v) == 0 else " ".join(map(str, [len(v), *v])) for v in row]
            for row in vertex.data
        )
        return "\n".join([*map(" ".join, cells), ""]).encode()
    stream = io.BytesIO()
    PlyData([vertex], byte_order=layout.byte_order).write(stream)
    return stream.getvalue().partition(b"end_header\n")[2]
