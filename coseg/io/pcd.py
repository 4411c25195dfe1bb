"""PCD, the Point Cloud Library's format, in its three encodings. The viewpoint is kept and never applied."""

import io
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import lzf
import numpy as np

from coseg.io import decimals, table
from coseg.io.atomic import atomic_write
from coseg.io.columns import Columns, as_declared, check_count, cut_off, free_name, spread, to_rows
from coseg.io.labels import FIELDS
from coseg.notes import Notes
from coseg.scene import Scene

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(.*?[\r\n][ \t]*DATA[ \t]+\w+)[ \t]*(\r\n|\r|\n)", re.DOTALL | re.I)
_PACKED = ("rgb", "rgba")
_LZF_BEST_RATIO = 100


@dataclass(frozen=True)
class Field:
    """One name of the header's FIELDS, and the scene's columns for its COUNT values."""

    name: str
    dtype: np.dtype
    columns: list[str]

    @property
    def is_packed(self) -> bool:
        """Colour bytes in a float. As numbers some are NaN, so the scene holds them as uint32."""
        return self.name.lower() in _PACKED and self.dtype == "f4"


@dataclass(frozen=True)
class Extras:
    comments: list[bytes]
    header: dict[str, list[str]]
    fields: list[Field]


def read(path: Path) -> Scene:
    with path.open("rb") as file:
        match = _HEADER.match(file.read(2**18))
        if not match:
            raise ValueError("it is not a PCD file, or its header is cut off")
        extras = _parse_header(match[1])
        count = _count(extras.header)
        file.seek(match.end())
        encoding = extras.header["DATA"][0].lower()
        if encoding == "ascii":
            columns = _read_text(file, extras.fields, count, len(match[0].splitlines()) + 1)
        elif encoding in ("binary", "binary_compressed"):
            columns = _read_binary(file, extras.fields, count, encoding != "binary")
        else:
            raise ValueError(f"its encoding {encoding!r} is not one of PCD's")
    return Scene(path, to_rows(columns), extras, notes=Notes.from_comments(b"# ", extras.comments))


def save(path: Path, columns: Columns, extras: Extras, notes: Notes) -> None:
    encoding = extras.header["DATA"][0].lower()
    fields = [field for field in extras.fields if all(name in columns for name in field.columns)]
    fields = [field for field in fields if field.name.lower() not in FIELDS]  # ours have new types
    known = {name for field in fields for name in field.columns}
    fields += [Field(name, values.dtype, [name]) for name, values in columns.items() if name not in known]
    if encoding == "ascii":  # as the Point Cloud Library does
        fields = [Field(f.name, np.dtype("u4"), f.columns) if f.is_packed else f for f in fields]
    described = {
        "FIELDS": [field.name for field in fields],
        "SIZE": [str(field.dtype.itemsize) for field in fields],
        "TYPE": [field.dtype.kind.upper() for field in fields],
        "COUNT": [str(len(field.columns)) for field in fields],
    }
    header = {"VERSION": ["0.7"]} | described | extras.header | described
    lines = [" ".join([key, *words]).encode(errors="surrogateescape") for key, words in header.items()]
    ordered = {name: columns[name] for field in fields for name in field.columns}
    with atomic_write(path) as file:
        file.write(b"\n".join([*notes.to_comments(b"# ", extras.comments), *lines, b""]))
        if encoding == "ascii":
            table.write(file, ordered)
        elif encoding == "binary":
            file.write(to_rows(ordered).view(np.uint8).data)
        else:
            plain = b"".join(np.column_stack([columns[name] for name in f.columns]).tobytes() for f in fields)
            packed = lzf.compress(plain, len(plain) + len(plain) // 16 + 64)
            file.writelines([struct.pack("<II", len(packed), len(plain)), packed])


def _parse_header(content: bytes) -> Extras:
    lines = [line.strip() for line in content.splitlines() if line.strip()]
    entries = [line.decode(errors="surrogateescape").split() for line in lines if not line.startswith(b"#")]
    header = {words[0].upper(): words[1:] for words in entries}
    names = header.get("FIELDS", [])
    described = [header.get("TYPE", []), header.get("SIZE", []), header.get("COUNT", ["1"] * len(names))]
    if not names or any(len(words) != len(names) for words in described):
        raise ValueError("its header does not give a SIZE, TYPE and COUNT for each of its FIELDS")
    fields: list[Field] = []
    for name, kind, size, count in zip(names, *described, strict=True):
        if not re.fullmatch(r"([iu][1248]|f[48]) [1-9]\d{0,3}", f"{kind.lower()}{size} {count}"):
            raise ValueError(f"its field {name} has TYPE {kind}, SIZE {size} and COUNT {count}")
        own = free_name(name, [other for field in fields for other in (field.name, *field.columns)])
        fields.append(
            Field(name, np.dtype(f"<{kind.lower()}{size}"), [*spread(own, np.empty((0, int(count))))])
        )
    return Extras([line for line in lines if line.startswith(b"#")], header, fields)


def _count(header: dict[str, list[str]]) -> int:
    width, height = (int(header.get(key, ["1"])[0]) for key in ("WIDTH", "HEIGHT"))
    count = int(header["POINTS"][0]) if "POINTS" in header else width * height
    check_count(count)
    if "WIDTH" in header and count != width * height:
        raise ValueError(
            f"its header has {count:,} POINTS, but a WIDTH and HEIGHT of {width:,} by {height:,}"
        )
    return count


def _read_text(file: BinaryIO, fields: list[Field], count: int, first_line: int) -> Columns:
    flat = [(name, field) for field in fields for name in field.columns]
    long = [index for index, (_, field) in enumerate(flat) if field.dtype in ("i8", "u8")]
    if long or not (parsed := decimals.read_columns(file, len(flat))):
        with io.TextIOWrapper(file, "ascii", "replace") as text:
            parsed = table.parse(table.numbered(text, first_line), len(flat), integers=long)
    if (found := len(parsed[0])) != count:
        surplus = ValueError(f"it holds {found:,} rows where its header describes {count:,}")
        raise cut_off(found, count) if found < count else surplus
    columns = {}
    for (name, field), values in zip(flat, parsed, strict=True):
        if field.is_packed:  # written either as the integer or as the float with its bits
            with np.errstate(invalid="ignore", over="ignore"):
                whole = values.astype("u4")
                columns[name] = whole if (whole == values).all() else values.astype("f4").view("u4")
        else:
            columns[name] = as_declared(name, values, field.dtype)
    return columns


def _read_binary(file: BinaryIO, fields: list[Field], count: int, compressed: bool) -> Columns:
    kinds = [np.dtype(("<u4" if field.is_packed else field.dtype, (len(field.columns),))) for field in fields]
    row = np.dtype([(str(index), kind) for index, kind in enumerate(kinds)])
    content, size = file.read(), count * row.itemsize
    if compressed:
        packed, plain = struct.unpack_from("<II", content.ljust(8, b"\0"))
        if not 0 < packed <= len(content) - 8:
            raise cut_off(max(len(content) - 8, 0), packed, "compressed bytes")
        fits = plain == size <= _LZF_BEST_RATIO * packed
        content = (fits and lzf.decompress(content[8 : 8 + packed], size)) or b""
        if len(content) != size:
            raise ValueError("its compressed data does not match its header")
        starts = np.cumsum([0] + [count * kind.itemsize for kind in kinds])  # one field after another
        arrays = [
            np.frombuffer(content, kind, count, start) for kind, start in zip(kinds, starts, strict=False)
        ]
    else:
        if len(content) < size:
            raise cut_off(len(content) // row.itemsize, count)
        if content[size:].strip(b"\0\r\n "):
            raise ValueError(f"it holds {len(content) - size:,} bytes more than its header describes")
        arrays = [np.frombuffer(content, row, count)[name] for name in row.names or ()]
    return {
        name: values
        for field, array in zip(fields, arrays, strict=True)
        for name, values in zip(field.columns, array.T, strict=True)
    }
