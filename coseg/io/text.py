"""Delimited text: XYZ, TXT, CSV and the like, as people and their programs save it."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np

from coseg.frame import UNITS, Frame
from coseg.io import decimals, table
from coseg.io.atomic import atomic_write
from coseg.io.columns import MAX_POINTS, Columns, check_count, name_columns, narrowed, to_rows
from coseg.io.text_layout import COMMENT, Layout, field_names, is_table
from coseg.notes import Notes
from coseg.scene import Scene

_SAMPLE = 200


@dataclass
class Extras:
    """How to write the rows as they came. `titles` has the header's spelling of each field."""

    layout: Layout = field(default_factory=Layout)
    titles: dict[str, str] = field(default_factory=dict)
    byte_order_mark: bytes = b""
    line_end: str = "\n"


def is_scene(path: Path) -> bool:
    with table.open_text(path) as file:
        return is_table(list(islice(table.numbered(file.read(2**16).splitlines()), _SAMPLE)))


def read(path: Path, columns: list[str] | None = None) -> Scene:
    with path.open("rb") as raw:
        head = raw.read(2**16)
    mark = codecs.BOM_UTF8 if head.startswith(codecs.BOM_UTF8) else b""
    with table.open_text(path) as file:
        lines = table.numbered(file)
        sample = list(islice(lines, _SAMPLE))
        layout = Layout.of(sample)
        _check_size(path)
        values = _read_plain(path, head, mark, layout) or table.parse(
            _data(chain(sample, lines), layout),
            layout.width,
            separator=layout.separator,
            decimal=layout.decimal,
            text=layout.text,
        )
    check_count(len(values[0]))
    titles = layout.titles or [""] * layout.width
    # Separators at the start or the end of every line make no column, nor do tabs that align them.
    filled = [i for i in range(layout.width) if titles[i] or i not in layout.blank or any(values[i])]
    kept = filled if layout.separator == "\t" else range(filled[0], filled[-1] + 1)
    for index in layout.blank:
        with suppress(ValueError):
            values[index] = np.array(
                [float(cell.replace(layout.decimal, ".") or "nan") for cell in values[index]]
            )
    values, titles = [values[i] for i in kept], [titles[i] for i in kept]

    remarks: tuple[str, ...] = ()
    names = field_names(titles)
    if columns or not layout.titles:
        names, remarks = name_columns(values, columns)
        titles = names
    found = dict(zip(names, values, strict=True))
    _check_axes(found, titles)
    for name, column in found.items():
        if column.dtype.kind == "f" and name.lower() not in ("x", "y", "z"):
            found[name] = narrowed(column)

    extras = Extras(layout, dict(zip(names, titles, strict=True)), mark, "\r\n" if b"\r\n" in head else "\n")
    geographic = extras.titles.get("x", "").lower().startswith("lon")
    frame = Frame().updated("file", "deg" if geographic else layout.units if layout.units in UNITS else None)
    return Scene(path, to_rows(found), extras, frame, remarks=remarks)


def save(path: Path, columns: Columns, extras: Extras, notes: Notes) -> None:
    """Write the columns under a header. A file that had none gets it as a comment, unless it is a CSV."""
    layout, end = extras.layout, extras.line_end
    separator = layout.separator or " "
    with atomic_write(path) as file:
        file.write(extras.byte_order_mark)
        file.write("".join(line + end for line in layout.preamble).encode(errors="surrogateescape"))
        if path.suffix.lower() != ".csv" and (layout.separator is None or not layout.titles):
            file.write(b"# ")
        table.write_cells(file, [[extras.titles.get(name, name) for name in columns]], separator, end)
        table.write(file, columns, separator=separator, decimal=layout.decimal, end=end)


def _read_plain(path: Path, head: bytes, mark: bytes, layout: Layout) -> list[np.ndarray] | None:
    """The columns by the fast parser, if all are numbers. `head` is the start of the file."""
    lines = head.removeprefix(mark).splitlines(keepends=True)
    if layout.text or layout.decimal != "." or len(lines) < layout.start:
        return None
    with path.open("rb") as file:
        file.seek(len(mark) + sum(map(len, lines[: layout.start - 1])))
        return decimals.read_columns(file, layout.width, layout.separator)


def _data(lines: Iterator[table.Line], layout: Layout) -> Iterator[table.Line]:
    """The rows of data. Comments among them join the preamble, so that they are written back."""
    for number, line in lines:
        if number < layout.start:
            continue
        if COMMENT.match(line) and 0 not in layout.text:
            layout.preamble.append(line)
        else:
            yield number, line


def _check_size(path: Path) -> None:
    """Text states no count, so a huge file's lines are counted before minutes go into parsing them."""
    if path.stat().st_size > len("0 0 0\n") * MAX_POINTS:
        with path.open("rb") as file:
            lines = sum(block.count(b"\n") for block in iter(lambda: file.read(2**24), b""))
        check_count(max(lines - _SAMPLE, 1))


def _check_axes(columns: dict[str, np.ndarray], titles: list[str]) -> None:
    axes = {name.lower(): values for name, values in columns.items() if name.lower() in ("x", "y", "z")}
    if len(axes) < 3:
        raise ValueError(
            f"its header ({', '.join(titles)[:80]}) does not name x, y and z. Rename them, or give --columns"
        )
    for name, values in axes.items():
        if values.dtype.kind == "O":
            raise ValueError(
                f"its column {name} holds text, such as {values[0][:40]!r}. "
                "Write plain numbers, with no unit or thousands separator"
            )
