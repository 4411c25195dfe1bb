"""Lines of plain decimal numbers, parsed eight digits at a time by integer arithmetic on whole arrays.

It gives what `float` gives, to the bit, several times faster than `np.loadtxt`. It takes only a file that is
regular throughout. Any other is left to `table.parse`, which also says what is wrong with it.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from coseg.io.columns import as_declared

_WORD, _BLOCK = 8, 2**18  # bytes
_SHORT, _LONG = 15, 22  # characters whose digits always make an exact double; whose power of ten does
_MARGIN = b"\n" * 3 * _WORD
_ZEROS, _POINT = np.uint64(int.from_bytes(b"0" * _WORD)), ord(".") ^ ord("0")
_FIVES = 5 ** np.arange(_LONG, dtype=np.int64)
_LAST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(_WORD + 1)], np.uint64)


def read_rows(file: BinaryIO, declared: np.dtype, count: int) -> np.ndarray | None:
    """The next `count` lines as structured rows: integers as declared, and floats as float64.

    None, with the file where it was, unless each line has a number that fits for each field.
    """
    start, done, names = file.tell(), 0, declared.names or ()
    rows = np.empty(count, [(name, "f8" if declared[name].kind == "f" else declared[name]) for name in names])
    with suppress(ValueError):
        for block in _blocks(file, count):
            for name, values in zip(names, _columns(block, len(names), None), strict=True):
                rows[name][done : done + len(values)] = as_declared(name, values, declared[name])
            done += len(values)
    if done == count:
        return rows
    file.seek(start)
    return None


def read_columns(file: BinaryIO, width: int, separator: str | None = None) -> list[np.ndarray] | None:
    """The rest of the file as `width` (N,) float64 columns; None, with the file where it was, if it is not.

    A separator of None stands for any run of white space.
    """
    start = file.tell()
    with suppress(ValueError):
        parts = [list(_columns(block, width, separator)) for block in _blocks(file, sys.maxsize)]
        return [np.concatenate(column) for column in zip(*parts, strict=True)] or None
    file.seek(start)
    return None


def _blocks(file: BinaryIO, count: int) -> Iterator[bytes]:
    """Runs of whole lines, up to `count` lines in all, each with `_MARGIN` in front."""
    while count > 0 and (block := file.read(_BLOCK)):
        text = b"".join([_MARGIN, block, file.readline(_BLOCK)])
        breaks = np.frombuffer(text, np.uint8)[len(_MARGIN) :] == ord("\n")
        if (found := int(np.count_nonzero(breaks))) >= count:
            end = len(_MARGIN) + np.flatnonzero(breaks)[count - 1] + 1
            file.seek(end - len(text), os.SEEK_CUR)
            text = text[:end]
        elif len(block) < _BLOCK:  # a file ends with any number of line breaks
            text = text.rstrip() + b"\n"
        count -= found
        yield text


def _columns(text: bytes, width: int, separator: str | None) -> Iterator[np.ndarray]:
    codes = np.frombuffer(text, np.uint8)
    breaks = codes == ord("\n")
    count, gaps = np.count_nonzero(breaks) - len(_MARGIN), breaks | (codes == ord(separator or " "))
    if separator and np.count_nonzero(gaps) - len(_MARGIN) != count * width:
        raise ValueError("a line has another number of cells")
    if not separator and b"\t" in text:
        gaps |= codes == ord("\t")
    if b"\r" in text:
        gaps[:-1] |= (codes[:-1] == ord("\r")) & breaks[1:]
    # The byte before each number, and its last. The reshaping fails if there are too few or too many.
    befores, lasts = np.flatnonzero(gaps[:-1] != gaps[1:]).reshape(count, width, 2).T
    if not (count > 0 and breaks[-1] and breaks.take(befores[0]).all()):
        raise ValueError("a line is indented, or has another number of values")
    return (_numbers(text, before + 1, last + 1) for before, last in zip(befores, lasts, strict=True))


def _numbers(text: bytes, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(n,) float64 of the numbers between these (n,) offsets."""
    negative = np.frombuffer(text, np.uint8).take(starts) == ord("-")
    lengths = ends - starts - negative
    words = np.ndarray(len(text) - _WORD + 1, "<u8", text, strides=(1,))  # one from each byte on
    # A point is read as a zero at first. Its place, read as a number too, is the power of ten to divide by.
    values, scales = np.zeros((2, len(starts)))
    points, odd, longest, groups = np.zeros(len(starts), np.uint8), lengths > _LONG, lengths.max(), []
    for skipped in range(0, min(longest, _LONG), _WORD):
        own = _LAST_BYTES.take(lengths - skipped, mode="clip")
        digits = (words[ends - (skipped + _WORD)] ^ _ZEROS) & own
        if (is_point := digits.view(np.uint8) == _POINT).any():
            point = is_point.view("<u8")
            digits ^= point * _POINT
            points += np.bitwise_count(point)
            scales += _value(point) * 10.0**skipped
        if digits.view(np.uint8).max() > 9:
            odd |= (digits.view(np.uint8) > 9).view(np.uint64) != 0
        groups.append(_value(digits))
        values += groups[-1] * 10.0**skipped
    if points.any() or longest > _SHORT:
        scales = np.maximum(scales, 1)
        wholes = np.rint(values / (10 * scales)) * points
        values = (values - 9 * wholes * scales) / scales  # one rounding, and so the right one, if it is short
        odd |= points > 1
    if longest > _SHORT:
        is_long = lengths > _SHORT
        odd |= is_long & ((scales < 1e5) | (values * scales > 9e18))
        values = np.where(is_long, _nearest(groups, wholes, scales), values)
    if negative.any():
        values *= 1 - 2.0 * negative
    rows = np.flatnonzero(odd | (points == lengths))
    if len(rows) > 8 + len(starts) // 4:
        raise ValueError("with so many exponents, NumPy's parser is the faster")
    values[rows] = [float(text[a:b]) for a, b in zip(starts[rows].tolist(), ends[rows].tolist(), strict=True)]
    return values


@np.errstate(all="ignore")  # on rows that are not used
def _nearest(groups: list[np.ndarray], wholes: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """(n,) nearest doubles for numbers with 5 to 21 decimals, whose digits fit in an int64.

    A plain division is off by a bit or so. Its remainder is small, so it is exact although products overflow.
    """
    decimals = np.rint(np.log10(scales)).astype(np.int64)
    fives = _FIVES.take(decimals, mode="clip")
    digits = sum(group * 10 ** (_WORD * place) for place, group in enumerate(groups))
    digits = digits - (9 * wholes.astype(np.int64) * fives << decimals)
    fraction, exponent = np.frexp(rough := digits / scales)
    remainder = (digits << 53 - exponent - decimals) - (fraction * 2**53).astype(np.int64) * fives
    return rough + np.ldexp(remainder / fives, exponent - 53)


def _value(digits: np.ndarray) -> np.ndarray:
    """(n,) integers from (n,) words of eight digits. Each step joins neighbours, in lanes twice as wide."""
    for lane, bits, base in (("<u2", 8, 10), ("<u4", 16, 100), ("<u8", 32, 10_000)):
        digits = digits.view(lane) * (base << bits | 1) >> bits
    return digits.view("<i8")
