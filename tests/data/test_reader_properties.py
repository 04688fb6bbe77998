"""Whatever a CSV writer wrote comes back, wherever the blocks of the file end."""

import csv
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourfold.core.errors import FourfoldError
from fourfold.data.encoder import Encoder
from fourfold.features.column import Column
from fourfold.features.text import Text
from fourfold.files import limits
from fourfold.files.dates import read_date
from fourfold.files.numbers import read_number
from fourfold.files.places import FileForm
from fourfold.files.tables import delimited, whole
from fourfold.model.pieces import read_pieces

quick = settings(derandomize=True, deadline=None, max_examples=60)
NAMES = ["key", "first", "second"]
ENCODER = Encoder([Text(Column(name, "text")) for name in NAMES], [], FileForm(), [])
cells = st.text('ab1 ,;\t|"\né日', max_size=6)
tables = st.lists(st.tuples(cells, cells), min_size=1, max_size=25).map(
    lambda rows: [[f"row{index}", *row] for index, row in enumerate(rows)]
)


def small_blocks(size):
    return patch.multiple(delimited, HEAD_CHARACTERS=60, BLOCK_CHARACTERS=size, HEAD_ROWS=3)


def read_back(path):
    return [piece.shown for piece in read_pieces(path, ENCODER)]


@quick
@given(
    tables,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(1, 80),
)
def test_cells_and_lines_come_back(bench, rows, separator, quoting, end, size):
    options = {"delimiter": separator, "quoting": quoting, "lineterminator": end}
    with small_blocks(size):
        chunks = read_back(bench.write(bench.csv([NAMES, *rows], **options)))
    assert [row for chunk in chunks for row in chunk.to_numpy().tolist()] == rows
    lines = np.cumsum([2, *("".join(row).count("\n") + 1 for row in rows)])[:-1]
    assert [line for chunk in chunks for line in chunk.index] == lines.tolist()


@quick
@given(tables, st.data(), st.sampled_from([["x"], ["x", "a,b"], ["x", "", "", "z"]]))
def test_a_ragged_row_is_never_passed_over(bench, rows, data, ragged):
    place = data.draw(st.integers(0, len(rows)))
    line = bench.csv([NAMES, *rows[:place]]).count("\n") + 1
    path = bench.write(bench.csv([NAMES, *rows[:place], ragged, *rows[place:]]))
    with small_blocks(40), pytest.raises(FourfoldError, match=f"line {line}: the row has"):
        read_back(path)


@quick
@given(
    st.lists(st.sampled_from(["1", "2.5", "", " ", "NA", "n/a", "1,200.5", "-3e2"]), max_size=30),
    st.integers(10, 200),
)
def test_block_sizes_change_no_value(bench, odd, size):
    numbers = [*map(str, range(15)), *odd]
    table = {"x": numbers, "c": [*"ab, c" * 9][: len(numbers)], "y": [*"uv" * 23][: len(numbers)]}
    whole = bench.ingest(table, keep=["x"])
    with small_blocks(size):
        pieces = bench.ingest(table, keep=["x"])
    assert (pieces.columns, pieces.targets, pieces.form) == (
        whole.columns,
        whole.targets,
        whole.form,
    )
    assert pieces.row_hashes.tolist() == whole.row_hashes.tolist()


@quick
@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_a_grouped_number_has_one_reading(number, marks):
    reading = read_number(f"{number:,}".translate(str.maketrans(",.", marks)))
    assert {reading.usual, reading.other} - {None} == {float(number)}


@quick
@given(st.dates(), st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%A, %B %d, %Y"]))
def test_a_date_has_one_reading(day, pattern):
    day = day.replace(year=1904 + 4 * (day.year % 40))
    seconds = (np.datetime64(day, "s") - np.datetime64(0, "s")).astype(float)
    assert read_date(day.strftime(pattern))[:2] == (seconds, seconds)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("0123456789.,-+e%$():/ TZjanpm", max_size=22) | st.text(max_size=8))
def test_any_cell_is_read_or_refused(cell):
    for reading in (read_number(cell), read_date(cell)):
        assert not any(value is not None and np.isinf(value) for value in reading[:2])


@quick
@given(st.binary(max_size=60), st.sampled_from(["csv", "jsonl", "csv.gz", "zip", "npz", "xlsx"]))
def test_any_bytes_are_refused_in_words(bench, content, suffix):
    with pytest.raises(FourfoldError):
        bench.ingest(bench.write(content, f"file.{suffix}"))


@pytest.mark.parametrize(
    ("limit", "value", "unit"),
    [
        ("TABLE_BYTES", 100, "bytes"),
        ("COLUMNS", 2, "columns"),
        ("TRAINING_CELLS", 50, "cells"),
        ("CLASSES", 2, "classes"),
        ("TEXT_CHARACTERS", 20, "characters"),
    ],
)
def test_limits(bench, monkeypatch, limit, value, unit):
    texts = [f"a text of rather more than twenty letters, number {i}" for i in range(30)]
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(FourfoldError, match=f"limit of {value} {unit}"):
        bench.ingest({"text": texts, "x": range(30), "y": [*"abc" * 10]})


def test_an_endless_line_is_refused(bench):
    with pytest.raises(FourfoldError, match="line 3, has more than the limit of 16,000,000 char"):
        bench.ingest(b"x,y\n1,2\n" + b"x" * (limits.LINE_CHARACTERS + 1))


def test_too_many_cells_are_refused_before_they_are_read(bench, monkeypatch):
    content = b"x,y\n" + b"1,0\n2,1\n3,0\n" * 30_000
    monkeypatch.setattr(whole, "_ENOUGH_TO_JUDGE", 1000)
    with small_blocks(10_000):
        monkeypatch.setattr(limits, "TRAINING_CELLS", 200_000)
        assert len(bench.ingest(content)) == 90_000
        monkeypatch.setattr(limits, "TRAINING_CELLS", 150_000)
        with pytest.raises(FourfoldError, match="limit of 150,000 cells"):
            bench.ingest(content[:200_004] + b"a ragged row\n" + content[200_004:])
