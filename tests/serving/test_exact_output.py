"""The output repeats the input's cells, in every pair of formats."""

import csv
import gzip
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import product

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from served import PEOPLE

from fourfold.files.writers import write_chunks
from fourfold.model.batch import predict_file

TEXT_FORMS = {"csv": ",", "csv.gz": ",", "tsv": "\t"}
FORMS = [*TEXT_FORMS, "json", "jsonl", "parquet", "xlsx"]
LONG_ID = 9_007_199_254_740_993_001


def opened(path, mode):
    return (gzip.open if path.suffix == ".gz" else open)(path, mode, newline="", encoding="utf-8")


def write(rows, path):
    """With other libraries than the product's. A format that lacks a type gets text."""
    form, table = path.name.partition(".")[2], [list(rows[0]), *(row.values() for row in rows)]
    if form in TEXT_FORMS:
        with opened(path, "wt") as file:
            csv.writer(file, delimiter=TEXT_FORMS[form]).writerows(table)
    elif form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif form == "xlsx":
        book = openpyxl.Workbook()
        for row in table:
            book.active.append([str(cell) if is_too_long(cell) else cell for cell in row])
        book.save(path)
    else:
        lines = [json.dumps(row, default=str) for row in rows]
        path.write_text("\n".join(lines) if form == "jsonl" else f"[{','.join(lines)}]")


def is_too_long(cell):
    return isinstance(cell, Decimal) or (isinstance(cell, int) and abs(cell) >= 10**15)


def read(path):
    form = path.name.partition(".")[2]
    if form == "parquet":
        return pq.read_table(path).to_pylist()
    if form == "json":
        return json.loads(path.read_bytes(), parse_float=Decimal)
    if form == "jsonl":
        return [json.loads(line, parse_float=Decimal) for line in path.read_bytes().splitlines()]
    if form == "xlsx":
        sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
        names, *rows = sheet.to_python()
        rows = [[int(c) if type(c) is float and c.is_integer() else c for c in r] for r in rows]
    else:
        with opened(path, "rt") as file:
            names, *rows = csv.reader(file, delimiter=TEXT_FORMS[form])
    return [dict(zip(names, row, strict=True)) for row in rows]


def is_repeated(cell, written):
    if cell is None:
        return written in (None, "")
    if isinstance(cell, bool):
        return str(written).lower() == str(cell).lower()
    if isinstance(cell, float):
        return float(written) == cell
    if isinstance(cell, Decimal):
        return Decimal(str(written)) == cell
    return str(written) == str(cell)


CELLS = {
    "id": st.integers(-(2**63), 2**63 - 1),
    "count": st.integers(0, 10**9),
    "amount": st.integers(-(10**12), 10**12).map(lambda cents: cents / 100),
    "exact": st.integers(-(10**24), 10**24).map(lambda whole: Decimal(whole).scaleb(-4)),
    "flag": st.booleans(),
    "day": st.dates(date(1950, 1, 1), date(2100, 1, 1)),
    "code": st.sampled_from(["007", "NA", "null", "1e5", "12345678901234567890", "true", "%s"]),
    "note": st.text(',;"\n\t \\aé東1').map("x{}y".format),
}
rows = st.lists(
    st.fixed_dictionaries({name: st.none() | cells for name, cells in CELLS.items()}),
    min_size=1,
    max_size=4,
)
UNSHRUNK = [Phase.explicit, Phase.generate]  # an example takes 49 runs
EXTREMES = {"id": LONG_ID, "count": 15634602, "exact": Decimal(f"{LONG_ID}.25"), "code": "007"}


@settings(derandomize=True, max_examples=5, deadline=None, database=None, phases=UNSHRUNK)
@given(rows=rows)
@example(rows=[dict.fromkeys(CELLS) | EXTREMES, dict.fromkeys(CELLS)])
def test_every_pair_of_formats_repeats_the_cells(rows, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    rows = [PEOPLE[0] | {name: row[name] for name in CELLS} for row in rows]
    for form in FORMS:
        write(rows, folder / f"in.{form}")
    for first, second in product(FORMS, FORMS):
        predict_file(model("table"), folder / f"in.{first}", target := folder / f"out.{second}")
        for row, written in zip(rows, read(target), strict=True):
            changed = {n: (c, written[n]) for n, c in row.items() if not is_repeated(c, written[n])}
            assert not changed, f"from {first} to {second}"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("odd", [99.75, 2**40, LONG_ID, 10**40, "none", None, 0.1 + 0.2])
def test_a_lone_cell_keeps_its_type_among_whole_numbers(form, odd, tmp_path):
    columns = [[100] * 1500, [*[100] * 1500, odd]]
    chunks = [pd.DataFrame({"amount": cells, "row": 1}, dtype=object) for cells in columns]
    write_chunks(chunks, target := tmp_path / f"out.{form}")
    *usual, last = [row["amount"] for row in read(target)]
    assert set(map(float, usual)) == {100}
    assert is_repeated(odd, last)


def test_a_long_workbook_with_one_blank_keeps_its_whole_numbers(model, tmp_path):
    rows = [PEOPLE[0] | {"id": 15634602, "age": None if n == 2001 else 40} for n in range(2500)]
    write(rows, source := tmp_path / "in.xlsx")
    predict_file(model("table"), source, target := tmp_path / "out.csv")
    assert {(row["id"], row["age"]) for row in read(target)} == {
        ("15634602", "40"),
        ("15634602", ""),
    }


def test_parquet_gets_a_type_that_holds_each_column(tmp_path):
    moment = datetime(2024, 1, 31, 10, 0, 0, 123456)
    cells = {
        "BIGINT": [LONG_ID, None],
        "UBIGINT": [2**64 - 1, 0],
        "DECIMAL(38,2)": [Decimal("1.50"), LONG_ID],
        "DOUBLE": [1, 2.5],
        "BOOLEAN": [None, True],
        "DATE": [moment.date(), None],
        "TIME": [time(10, 30), None],
        "TIMESTAMP": [None, moment],
        "TIMESTAMP WITH TIME ZONE": [moment.replace(tzinfo=UTC), None],
        "VARCHAR": ["", 'a\r\n"b"\0' * 400_000],
    }
    frame = pd.DataFrame(cells, dtype=object)
    write_chunks([frame[:0], frame[:1], frame[1:]], target := tmp_path / "out.parquet")
    assert list(map(str, duckdb.read_parquet(str(target)).types)) == list(cells)
    assert pq.read_table(target).to_pydict() == cells


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_only_a_text_files_empty_cell_is_a_blank(form, model, tmp_path):
    rows = [PEOPLE[0] | {"note": note} for note in ("", None, "=1")]
    for name, notes in {"in.jsonl": ["", None, "=1"], "in.csv": [None, None, "=1"]}.items():
        write(rows, tmp_path / name)
        predict_file(model("table"), tmp_path / name, target := tmp_path / f"out.{form}")
        assert [row["note"] for row in read(target)] == notes


def test_a_workbook_shows_a_text_files_numbers_as_they_were(tmp_path):
    texts = ["12.50", "-3", "007", str(LONG_ID), "-0", "a\rb\x01", "_x0041_"]
    write_chunks([{"a": np.array(texts, object)}], tmp_path / "out.xlsx", from_text=True)
    assert [row["a"] for row in read(tmp_path / "out.xlsx")] == [12.5, -3, *texts[2:]]
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].number_format == "0.00"
    write_chunks([{"a": np.array(texts, object)}], tmp_path / "out.xlsx")
    assert [row["a"] for row in read(tmp_path / "out.xlsx")] == texts
