"""The fast parser of text gives what `float` gives, or declines."""

import io
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coseg.io import decimals

WORDS = st.from_regex(
    r"-?([0-9]{1,17}|[0-9]{0,9}\.[0-9]{1,9}|[0-9]{1,15}\.)", fullmatch=True
) | st.floats().map(repr)


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=8), st.sampled_from([" ", " \t", ",", "\t"]))
def test_numbers_are_those_of_float_to_the_bit(rows, gap):
    content = "\r\n".join(map(gap.join, rows)).encode()
    columns = decimals.read_columns(io.BytesIO(content), 2, None if " " in gap else gap)
    assert np.column_stack(columns).tobytes() == np.array([[*map(float, row)] for row in rows]).tobytes()


@pytest.mark.parametrize("spelling", ["%r", "%.17g", "%.18g", "%.12f"])
def test_long_numbers_are_rounded_as_float_does(spelling):
    rng = np.random.default_rng(0)
    values = rng.normal(size=5000) * 10.0 ** rng.integers(-1, 7, 5000)
    powers = 2.0 ** np.arange(-12, 60)
    values = np.concatenate([values, powers, np.nextafter(powers, 0), [0]])
    words = [spelling % value for value in values.tolist()]
    words += [
        f"{Decimal(value) + Decimal(np.spacing(value)) / 2:.18g}" for value in values[:5000]
    ]  # near ties
    [found] = decimals.read_columns(io.BytesIO("\n".join(words).encode()), 1)
    assert found.tolist() == [*map(float, words)]


def test_rows_over_many_blocks_stop_at_their_count():
    rng = np.random.default_rng(0)
    values = rng.normal(size=40_000) * 10.0 ** rng.integers(-3, 7, 40_000)
    words = [f"{value:.{index % 8}f}" for index, value in enumerate(values)]
    file = io.BytesIO(
        "".join(f"{word} {index % 256} \n" for index, word in enumerate(words)).encode() + b"3 0 1 2\n"
    )
    rows = decimals.read_rows(file, np.dtype("f4,u1"), len(words))
    assert rows.tolist() == [(float(word), index % 256) for index, word in enumerate(words)]
    assert file.read() == b"3 0 1 2\n"


@pytest.mark.parametrize(
    "content",
    [
        *(
            b"1 2\n%s 4\n" % word
            for word in (b"-", b".", b"-.", b"1.2.3", b"1-2", b"--1", b"1,5", b"1\x002", b"a")
        ),
        *(
            b"1 2 3\n4\n",
            b"1\n2 3 4\n",
            b"1 2\n\n3 4\n",
            b"1\r2\n3 4\n",
            b"1 2\n",
            b"1 2\n3 256\n",
            b"1 2\n3 .5\n",
        ),
    ],
)
def test_anything_irregular_is_declined_and_left_unread(content):
    file = io.BytesIO(content)
    assert decimals.read_rows(file, np.dtype("f4,u1"), 2) is None
    assert file.tell() == 0


def test_an_empty_cell_shifts_no_column():
    assert decimals.read_columns(io.BytesIO(b"1,,2\n3,4\n"), 2, ",") is None
