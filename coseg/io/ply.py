"""PLY, as text or binary. Elements other than the vertices pass through as the bytes they were.

plyfile parses headers and rows with lists. Rows of fixed width go through NumPy, which is many times
faster and keeps all digits of a text file's coordinates even where its header calls them `float`.
"""

import io
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote, unquote_to_bytes

import numpy as np
from plyfile import PlyData, PlyElement, PlyHeaderParseError, PlyListProperty, PlyParseError, PlyProperty

from coseg.io import decimals, table
from coseg.io.atomic import atomic_write
from coseg.io.columns import Columns, as_declared, check_count, cut_off, to_rows
from coseg.mesh import Mesh, triangulate
from coseg.notes import Notes
from coseg.scene import Scene

_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*ply[ \t]*(\r\n|\r|\n)(.*?)[\r\n]\s*end_header[ \t]*(?=[\r\n])", re.DOTALL
)
_USUAL_HEADER, _LONGEST_HEADER = 2**13, 2**22
_COMMENT = b"comment "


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


def read(path: Path) -> Scene:
    with path.open("rb") as file:
        head = file.read(_USUAL_HEADER)
        header = _HEADER.match(head[:-1]) or _HEADER.match(head := head + file.read(_LONGEST_HEADER))
        if not header:
            raise ValueError("the header is cut off" if head[:3] == b"ply" else "it is not a PLY file")
        extras = _parse_header(header[2])
        # Exactly one line ending: binary data may itself begin with the byte of one.
        file.seek(header.end() + (2 if header[1] != b"\r" and head.startswith(b"\r\n", header.end()) else 1))
        try:
            if "ascii" in extras.format:
                found = _read_text(file, extras, len(header[0].splitlines()) + 1)
            else:
                found = _read_binary(np.fromfile(file, np.uint8).data, extras)
        except PlyParseError as error:
            raise ValueError(str(error)) from error
    triangles = triangulate(found.get("face", []))
    notes = Notes.from_comments(_COMMENT, extras.comments)
    return Scene(
        path,
        _renamed(found["vertex"], partial(unquote, errors="surrogateescape")),
        extras,
        mesh=Mesh(triangles) if len(triangles) else None,
        notes=notes,
    )


def save(path: Path, columns: Columns, extras: Extras, notes: Notes) -> None:
    with atomic_write(path) as file:
        write(file, to_rows(columns), replace(extras, comments=notes.to_comments(_COMMENT, extras.comments)))


def write(file: BinaryIO, vertices: np.ndarray, extras: Extras) -> None:
    """Write (N,) structured rows in the encoding, and with the other elements, of `extras`."""
    vertices = _renamed(vertices, lambda name: _escaped(name.encode(errors="surrogateescape")))
    # Lists keep their declaration, and so do a text file's floats, which are held as doubles.
    declared = {prop.name: prop for prop in _layout(extras, _vertex_element(extras))["vertex"].properties}
    kinds = {name: vertices.dtype[name].str[1:] for name in vertices.dtype.names or ()}
    properties = [
        declared[name] if kind in ("O", "f8") and name in declared else PlyProperty(name, kind)
        for name, kind in kinds.items()
    ]
    ours = Element("vertex", len(vertices), [str(prop) for prop in properties])
    elements = [ours if element.name == "vertex" else element for element in extras.elements]

    file.write(b"\n".join([b"ply", extras.format.encode(), *extras.comments, b""]))
    for element in elements:
        file.write(
            unquote_to_bytes("\n".join([f"element {element.name} {element.count}", *element.properties, ""]))
        )
    file.write(b"end_header\n")
    for element in elements:
        if element is ours:
            _write_vertices(file, vertices, _layout(extras, ours))
        file.write(element.data)


def _escaped(word: bytes) -> str:
    """plyfile takes ASCII alone, but people name their fields in any language."""
    return quote(word, string.punctuation.replace("%", ""))


def _renamed(rows: np.ndarray, rename: Callable[[str], str]) -> np.ndarray:
    names = rows.dtype.names or ()
    return to_rows({rename(n): rows[n] for n in names}) if any(rename(n) != n for n in names) else rows


def _parse_header(header: bytes) -> Extras:
    extras = Extras("", [], [])
    for line in header.splitlines():
        if line.lstrip().startswith((b"comment", b"obj_info")):
            extras.comments.append(line.strip())
            continue
        match [_escaped(word) for word in line.split()]:
            case ["format", *_] as words:
                extras.format = " ".join(words)
            case ["element", name, count] if count.isdigit():
                extras.elements.append(Element(name, int(count)))
            case ["property", *_] as words if extras.elements:
                extras.elements[-1].properties.append(" ".join(words))
            case [_, *_] as words:
                raise ValueError(f"the header line {unquote(' '.join(words))[:60]!r} is not PLY")
    vertex = _vertex_element(extras)
    if not {"x", "y", "z"} <= {line.split()[-1].lower() for line in vertex.properties}:
        raise ValueError("its vertices have no x, y and z")
    check_count(vertex.count)
    return extras


def _vertex_element(extras: Extras) -> Element:
    return next((element for element in extras.elements if element.name == "vertex"), Element("vertex", 0))


def _lone_header(extras: Extras, element: Element, count: int) -> bytes:
    """The header of a file that holds `count` rows of this element and nothing else."""
    lines = ["ply", extras.format, f"element {element.name} {count}", *element.properties, "end_header\n"]
    return "\n".join(lines).encode()


def _layout(extras: Extras, element: Element) -> PlyData:
    try:
        return PlyData.read(io.BytesIO(_lone_header(extras, element, 0)))
    except PlyHeaderParseError as error:  # its line number is not the file's
        raise ValueError(
            f"its header is malformed at the element {element.name} ({error.message})"
        ) from error


def _has_lists(element: PlyElement) -> bool:
    return any(isinstance(prop, PlyListProperty) for prop in element.properties)


def _corner_list(element: PlyElement) -> str | None:
    """The property of a face element that lists its vertices."""
    lists = [prop.name for prop in element.properties if isinstance(prop, PlyListProperty)]
    return next((name for name in lists if element.name == "face" and name.startswith("vertex_ind")), None)


def _cut_off(element: Element, found: int) -> ValueError:
    return cut_off(found, element.count, f"{element.name} rows")


def _read_binary(body: memoryview, extras: Extras) -> dict[str, Any]:
    """The structured vertex rows under "vertex", and any polygons under "face"."""
    found, start = {}, 0
    for element in extras.elements:
        layout = _layout(extras, element)
        own = layout[element.name]
        if not own.properties or not element.count:
            continue
        dtype = own.dtype(layout.byte_order)
        if _has_lists(own):
            if element.count > len(body) - start:
                raise ValueError(f"it is cut off within its {element.count:,} {element.name} rows")
            rows = None if element.name == "vertex" else _read_even_lists(body, start, layout, element.count)
            size = 0 if rows is None else rows.nbytes
            if rows is None:
                header = _lone_header(extras, element, element.count)
                stream = io.BytesIO(header + body[start:])
                rows, size = PlyData.read(stream)[element.name].data, stream.tell() - len(header)
        else:
            size = element.count * dtype.itemsize
            if size > len(body) - start:
                raise _cut_off(element, (len(body) - start) // dtype.itemsize)
            rows = np.frombuffer(body, dtype, element.count, start)
        if element.name == "vertex":
            found["vertex"] = rows
        else:
            element.data = bytes(body[start : start + size])
            if corners := _corner_list(own):
                found["face"] = rows[corners]
        start += size
    if bytes(body[start:]).strip(b"\0\r\n "):
        raise ValueError(f"it holds {len(body) - start:,} bytes more than its header describes")
    return found


def _read_even_lists(body: memoryview, start: int, layout: PlyData, count: int) -> np.ndarray | None:
    """All rows at once, if every list is as long as in the first row, as in a mesh of triangles."""
    kinds: list[tuple] = []
    lengths = {}
    for prop in layout.elements[0].properties:
        if isinstance(prop, PlyListProperty):
            length_kind, kind = prop.list_dtype(layout.byte_order)
            kinds.append((key := f"{prop.name} length", length_kind))
            if start + np.dtype(kinds).itemsize > len(body):
                return None
            lengths[key] = int(np.frombuffer(body, np.dtype(kinds), 1, start)[key][0])
            kinds.append((prop.name, kind, (lengths[key],)))
        else:
            kinds.append((prop.name, prop.dtype(layout.byte_order)))
    if start + count * np.dtype(kinds).itemsize > len(body):
        return None
    rows = np.frombuffer(body, np.dtype(kinds), count, start)
    return rows if all((rows[key] == length).all() for key, length in lengths.items()) else None


def _read_text(file: BinaryIO, extras: Extras, first_line: int) -> dict[str, Any]:
    """As `_read_binary`. Latin-1 gives every byte back as it came."""
    found: dict[str, Any] = {}
    elements = extras.elements
    first = _layout(extras, elements[0]).elements[0]
    is_table = first.name == "vertex" and not _has_lists(first)
    if is_table and (plain := decimals.read_rows(file, first.dtype(), elements[0].count)) is not None:
        found["vertex"], elements, first_line = plain, elements[1:], first_line + len(plain)
    with io.TextIOWrapper(file, "latin-1") as text:
        lines = table.numbered(text, first_line)
        others = []
        for element in elements:
            own = islice(lines, element.count)
            if element.name == "vertex":
                rows = found["vertex"] = _parse_vertices(own, extras, element)
            else:
                others.append((element, rows := [line for _, line in own]))
            if len(rows) < element.count:
                raise _cut_off(element, len(rows))
        if surplus := sum(1 for _ in lines):
            described = sum(element.count for element in extras.elements)
            raise ValueError(
                f"it holds {described + surplus:,} rows where its header describes {described:,}"
            )
    for element, rows in others:
        element.data = "\n".join([*rows, ""]).encode("latin-1")
        layout = _layout(extras, element)[element.name]
        try:
            _parse_lists(rows[-1:], extras, element)
        except PlyParseError as error:
            raise _cut_off(element, element.count - 1) from error
        if (corners := _corner_list(layout)) and layout.properties[0].name == corners:
            found["face"] = _leading_lists(rows, element.data)
        elif corners:
            found["face"] = _parse_lists(rows, extras, element)[corners]
    return found


def _leading_lists(rows: list[str], data: bytes) -> np.ndarray | list[list[int]]:
    """The list of integers that each row begins with. `data` is the same rows as bytes."""
    triangles = decimals.read_rows(io.BytesIO(data), np.dtype("i4,i4,i4,i4"), len(rows))
    if triangles is not None and (triangles["f0"] == 3).all():
        return triangles.view("i4").reshape(-1, 4)[:, 1:]
    return [[*map(int, words[1 : 1 + int(words[0])])] for words in map(str.split, rows)]


def _parse_lists(rows: list[str], extras: Extras, element: Element) -> np.ndarray:
    content = _lone_header(extras, element, len(rows)) + "\n".join(rows).encode("latin-1")
    return PlyData.read(io.BytesIO(content))[element.name].data


def _parse_vertices(lines: Iterator[table.Line], extras: Extras, element: Element) -> Any:
    layout = _layout(extras, element)["vertex"]
    if _has_lists(layout):
        doubles = [re.sub(r"^property float(32)? ", "property double ", line) for line in element.properties]
        return _parse_lists([line for _, line in lines], extras, Element("vertex", 0, doubles))
    declared = layout.dtype()
    columns = zip(declared.names, table.parse(lines, len(declared)), strict=True)
    return to_rows({name: as_declared(name, values, declared[name]) for name, values in columns})


def _write_vertices(file: BinaryIO, vertices: np.ndarray, layout: PlyData) -> None:
    vertex = layout["vertex"]
    vertex.data = vertices
    if not _has_lists(vertex):
        if layout.text:
            table.write(file, {prop.name: vertex[prop.name] for prop in vertex.properties})
        else:
            file.write(np.ascontiguousarray(vertices, vertex.dtype(layout.byte_order)).view(np.uint8).data)
    elif layout.text:
        for row in vertices:
            cells = [str(v) if np.ndim(v) == 0 else " ".join(map(str, [len(v), *v])) for v in row]
            file.write(f"{' '.join(cells)}\n".encode())
    else:
        stream = io.BytesIO()
        layout.write(stream)
        file.write(stream.getvalue().partition(b"end_header\n")[2])
