"""Rows of numbers as lines of text, for every format that has them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np

from coseg.io import decimals
from coseg.io.columns import Columns

Line = tuple[int, str]
MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_CHUNK = 50_000


def open_text(path: Path) -> TextIO:
    """Bytes that are no UTF-8 survive, so a name in another encoding is written back as it came."""
    return path.open(encoding="utf-8-sig", errors="surrogateescape")


def numbered(lines: Iterable[str], first: int = 1) -> Iterator[Line]:
    """Each line with its number in the file, leaving out those with nothing but separators."""
    for number, line in enumerate(lines, first):
        if line.strip(' \t\r\n,;|"\x1a\0'):
            yield number, line.rstrip("\r\n")


def split(line: str, separator: str | None) -> list[str]:
    """The cells of a line. A separator of None stands for any run of white space."""
    if separator is None:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def parse(
    lines: Iterator[Line],
    width: int,
    *,
    separator: str | None = None,
    decimal: str = ".",
    text: Collection[int] = (),
    integers: Collection[int] = (),
) -> list[np.ndarray]:
    """`width` (N,) columns: float64, but strings for the indices in `text`, 64-bit for those in `integers`.

    An empty cell is NaN. A row of another width, or a word among numbers, is an error that names the line.
    """
    kinds = ["O" if index in text or index in integers else "f8" for index in range(width)]
    dtype = np.dtype([(str(index), kind) for index, kind in enumerate(kinds)])
    parts = [np.empty(0, dtype)]
    while chunk := [line for _, line in zip(range(_CHUNK), lines, strict=False)]:
        try:
            parts.append(_parse_plain([line for _, line in chunk], dtype, separator, decimal, bool(text)))
        except ValueError:
            parts.append(np.array([_parse_row(line, kinds, separator, decimal) for line in chunk], dtype))
    columns = [np.concatenate([part[name] for part in parts]) for name in dtype.names or ()]
    for index in integers:
        columns[index] = np.array([int(cell) for cell in columns[index]], object)
    return columns


def read_numbers(path: Path, width: int) -> list[np.ndarray]:
    """(N,) float64 columns of a file that holds nothing but rows of `width` numbers."""
    with path.open("rb") as file, open_text(path) as text:
        return decimals.read_columns(file, width) or parse(numbered(text), width)


def write(
    file: BinaryIO, columns: Columns, *, separator: str = " ", decimal: str = ".", end: str = "\n"
) -> None:
    """Write (N,) columns with the fewest digits that read back as the same values."""
    for start in range(0, len(next(iter(columns.values()))), _CHUNK):
        cells = [_format(values[start : start + _CHUNK], decimal) for values in columns.values()]
        write_cells(file, zip(*cells, strict=True), separator, end)


def write_cells(file: BinaryIO, rows: Iterable[Iterable[object]], separator: str, end: str) -> None:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    file.write(text.getvalue().encode(errors="surrogateescape"))


def spreadsheet(rows: Iterable[Sequence[object]]) -> bytes:
    """CSV in which users' text stays text: UTF-8 with a byte-order mark, or Excel would garble names."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _parse_plain(
    lines: list[str], dtype: np.dtype, separator: str | None, decimal: str, has_text: bool
) -> np.ndarray:
    """NumPy's parser: fast, but it takes no empty cell and does not say where in the file a fault is."""
    if decimal == ",":
        if has_text or separator == "," or any("." in line for line in lines):
            raise ValueError("commas cannot simply be swapped for points")
        lines = [line.replace(",", ".") for line in lines]
    rows = np.loadtxt(lines, dtype, delimiter=separator, comments=None, quotechar='"', ndmin=1)
    if len(rows) != len(lines):
        raise ValueError("an open quotation mark has joined lines")
    return rows


def _parse_row(line: Line, kinds: list[str], separator: str | None, decimal: str) -> tuple:
    number, cells = line[0], split(line[1], separator)
    if len(cells) < len(kinds) or any(cells[len(kinds) :]):
        raise ValueError(
            f"line {number:,} should have {len(kinds)} values but has {len(cells)}. "
            "Mend or delete that line, or copy the file again if it is cut off"
        )
    return tuple(
        cell if kind == "O" else _parse_number(cell, decimal, number)
        for cell, kind in zip(cells, kinds, strict=False)
    )


def _parse_number(cell: str, decimal: str, line: int) -> float:
    if cell.lower() in MISSING:
        return np.nan
    try:
        if decimal == "," and "." in cell:
            raise ValueError
        return float(cell.replace(decimal, ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        mark = "comma" if decimal == "," else "point"
        raise ValueError(
            f"line {line:,} has {cell[:40]!r} where a number is expected. "
            f"Write it with a decimal {mark}, and no unit or thousands separator"
        ) from None


def _format(values: np.ndarray, decimal: str) -> list:
    if values.dtype.kind != "f":
        return (values.astype(np.uint8) if values.dtype.kind == "b" else values).tolist()
    cells = list(map(repr, values.tolist())) if values.itemsize == 8 else values.astype(str).tolist()
    return cells if decimal == "." else [cell.replace(".", decimal) for cell in cells]
