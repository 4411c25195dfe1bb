"""Working out from its first lines how a text file is laid out: separator, decimal mark, title, header."""

import re
from collections import Counter
from dataclasses import dataclass, field

from coseg.io import table
from coseg.io.columns import free_name
from coseg.io.table import Line

COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|//)")  # but a spreadsheet's #DIV/0! is a cell
_SEPARATORS = (";", ",", "|", "\t", None)
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?((\d+([.,]\d+|\.)?|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
# Meant as a number, so its column must be refused rather than passed over as text.
_ORNATE = re.compile(r"[-+]?(\d{1,3}([,.\s']\d{3})+([.,]\d+)?|\d+([.,]\d+)?\s?(m|cm|mm|ft))")
# As numbers, codes with leading zeros and integers beyond float64 would not come back as they were.
_CODE = re.compile(r"0\d+|-?\d{16,}")
_TITLE = re.compile(r"[#/\s]*(.*?)(?:[\s_]*[(\[](.*)[)\]]|[\s_](m|cm|mm|ft))?", re.DOTALL | re.IGNORECASE)
_AXIS = re.compile(r"(?:pos|position|coord|point)?[\s._]*([xyz])[\s._-]*(?:pos|coord|coordinate)?")
_ALIASES = {
    **dict.fromkeys(["easting", "east", "points:0", "longitude", "lon"], "x"),
    **dict.fromkeys(["northing", "north", "points:1", "latitude", "lat"], "y"),
    **dict.fromkeys(["elevation", "elev", "height", "altitude", "alt", "points:2"], "z"),
    **{"rf": "red", "gf": "green", "bf": "blue"},
}


@dataclass
class Layout:
    """How the rows of a text file are written.

    Attributes:
        separator: None for any run of white space.
        start: The number of the first line of data.
        text: Indices of the columns that are not numbers.
        blank: Those of them that are empty in the first rows.
        preamble: The lines above the data, but for the header.
        titles: The header's cells, if there is one.
    """

    separator: str | None = ","
    decimal: str = "."
    start: int = 1
    width: int = 0
    text: set[int] = field(default_factory=set)
    blank: set[int] = field(default_factory=set)
    preamble: list[str] = field(default_factory=list)
    titles: list[str] | None = None

    @classmethod
    def of(cls, sample: list[Line]) -> "Layout":
        separator = max(_SEPARATORS, key=lambda separator: _fit(sample, separator))
        cells = [table.split(line, separator) for _, line in sample]
        data = [row for row, (_, line) in zip(cells, sample, strict=True) if _is_data(line, row)]
        if not data:
            raise ValueError(
                "no line holds three numbers for x, y and z. Save it as UTF-8 text with a point on each line"
            )
        width = Counter(map(len, data)).most_common(1)[0][0]
        columns = list(zip(*(row for row in data if len(row) == width), strict=True))
        numeric = [index for index, column in enumerate(columns) if _holds_numbers(column)]
        first = next(
            index
            for index, row in enumerate(cells)
            if not COMMENT.match(sample[index][1]) and _starts_data(row, numeric, width)
        )
        numbers = [cell for index in numeric for cell in columns[index]]
        commas, points = (sum(mark in cell for cell in numbers) for mark in ",.")
        layout = cls(separator, "," if commas > points else ".", sample[first][0], width)
        layout.text = set(range(width)) - set(numeric)
        layout.blank = {index for index, column in enumerate(columns) if not any(column)}
        layout.preamble = [line for _, line in sample[:first]]
        layout._take_header()
        named = field_names(layout.titles or [""] * width)
        if layout.titles:  # a named column of other things than coordinates may hold what it likes
            layout.text |= {
                i
                for i in numeric
                if named[i] not in ("x", "y", "z") and not any(map(_NUMBER.fullmatch, columns[i]))
            }
        layout.text |= {
            index
            for index in numeric
            if named[index].lower() not in ("x", "y", "z", "r", "g", "b", "red", "green", "blue")
            and (layout.titles or index not in numeric[:3])
            and any(_CODE.fullmatch(cell) for cell in columns[index])
        }
        return layout

    @property
    def units(self) -> str | None:
        """What the header has in brackets after x, as in `X (mm)`."""
        titles = self.titles or []
        return next(
            (_parts(t)[1] for t, n in zip(titles, field_names(titles), strict=True) if n == "x"), None
        )

    def _take_header(self) -> None:
        for index, line in reversed(list(enumerate(self.preamble))):
            if self.separator is None:  # a unit in brackets is not a column of its own
                line = re.sub(r"\s+(?=[(\[])", "_", line)
            titles = table.split(re.sub(r"^\s*(#|//)+\s*", "", line) or '""', self.separator)
            named = {"x", "y", "z"} <= set(field_names(titles))
            while len(titles) > self.width and not titles[-1]:
                titles.pop()
            if named and self.width - len(titles) == 1 and self.width - 1 in self.blank:
                titles.append("")  # the rows end with a separator
            if named and len(titles) == self.width:
                self.titles = titles
                del self.preamble[index]
                return
            if named and index == len(self.preamble) - 1 and _parts(titles[0])[0].lower() == "x":
                raise ValueError(
                    f"its header has {len(titles)} columns but its rows have {self.width}. "
                    "Name every column, and with decimal commas separate by semicolons"
                )
        last = table.split(self.preamble[-1], self.separator) if self.preamble else []
        if self.separator and len(last) == self.width and sum(map(bool, last)) >= 3:
            self.titles = last
            self.preamble.pop()


def is_table(sample: list[Line]) -> bool:
    """Whether most of these lines are rows of numbers, unlike a README's."""
    return any(
        2 * sum(_is_data(line, table.split(line, separator)) for _, line in sample) >= max(len(sample), 1)
        for separator in _SEPARATORS
    )


def field_names(titles: list[str]) -> list[str]:
    """Distinct field names for a header's cells, with x, y and z for the usual names of those."""
    plain = [_parts(title)[0] for title in titles]
    names: list[str] = []
    for index, (name, title) in enumerate(zip(plain, titles, strict=True)):
        axis = _AXIS.fullmatch(name.lower())
        meaning = axis[1] if axis else _ALIASES.get(name.lower())
        if meaning and (meaning == name.lower() or meaning not in map(str.lower, plain)):
            name = meaning
        elif name.lower() not in ("r", "g", "b", "red", "green", "blue", "intensity"):
            name = title
        names.append(free_name(name or f"column_{index + 1}", names))
    return names


def _parts(title: str) -> tuple[str, str | None]:
    """A header cell's name and its unit."""
    match = _TITLE.fullmatch(title)
    assert match
    return match[1], match[2] or match[3]


def _count_numbers(cells: list[str] | tuple[str, ...]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell) or _ORNATE.fullmatch(cell)) for cell in cells)


def _is_data(line: str, cells: list[str]) -> bool:
    return _count_numbers(cells) >= 3 and not COMMENT.match(line)


def _fit(sample: list[Line], separator: str | None) -> int:
    rows = [(line, table.split(line, separator)) for _, line in sample]
    return sum(_is_data(line, cells) for line, cells in rows)


def _holds_numbers(column: tuple[str, ...]) -> bool:
    filled = [cell for cell in column if cell.lower() not in table.MISSING]
    return 2 * _count_numbers(filled) > len(filled)


def _starts_data(cells: list[str], numeric: list[int], width: int) -> bool:
    """A damaged first row counts too, so that it is reported and not taken for a title."""
    found = [cells[index] for index in numeric if index < len(cells)]
    numbers = _count_numbers(found)
    return numbers >= 2 and (len(cells) == width or bool(_NUMBER.fullmatch(found[0])))
