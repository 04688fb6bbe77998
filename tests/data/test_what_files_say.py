"""Nothing that a file or a folder of parts says about a cell is lost on the way in."""

import json
import re
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fourfold.core.errors import FourfoldError
from fourfold.files.cells import as_text
from fourfold.files.frames import cells_of
from fourfold.files.tables import read_sources, table_sources
from fourfold.files.tables.rows import Reader
from fourfold.files.tables.whole import read_table

IDS = [1234567890123456781, None, 1234567890123456782]


def texts(cells):
    return [as_text(cell) for cell in cells.tolist()]


def for_training(path):
    table = read_table(table_sources(path), Reader(["y"]))
    return {name: texts(cells) for name, cells in table.columns.items()}


def for_prediction(path):
    chunks = read_sources(table_sources(path), Reader(["y"], as_written=True))
    return pd.concat([chunk for _, chunk in chunks])


def column(path, name):
    """Training and prediction must agree on it."""
    cells = for_training(path)[name]
    assert cells == texts(for_prediction(path)[name])
    return cells


def parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64(), pa.decimal128(38, 0)])
def test_long_ids_in_parquet_stay_exact(tmp_path, kind):
    path = parquet(tmp_path / "a.parquet", id=pa.array(IDS, kind), y=[0, 1, 0])
    assert column(path, "id") == list(map(as_text, IDS))


def test_long_ids_in_text_stay_exact(bench):
    records = "".join(json.dumps({"id": each, "y": 1}) + "\n" for each in IDS)
    assert column(bench.write(records, "a.jsonl"), "id") == list(map(as_text, IDS))
    assert column(bench.write({"id": IDS, "y": [0, 1, 0]}), "id") == list(map(as_text, IDS))


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "int64[pyarrow]", object])
def test_long_ids_in_a_frame_stay_exact(dtype):
    assert cells_of(pd.Series(IDS, dtype=dtype)).tolist() == IDS
    assert cells_of(pd.Series(IDS[::2], dtype="int64")).tolist() == IDS[::2]
    assert texts(cells_of(pd.Series([1, None], dtype=dtype))) == ["1", ""]


def test_decimals_are_amounts_and_keep_their_digits(tmp_path):
    prices = [Decimal("1.10"), None, Decimal("-0.25")]
    path = parquet(tmp_path / "a.parquet", price=prices, y=[0, 1, 0])
    assert for_training(path)["price"] == ["1.1", "", "-0.25"]
    assert texts(for_prediction(path)["price"]) == ["1.10", "", "-0.25"]


def test_a_struct_is_flattened_as_json_is(tmp_path):
    homes = [{"it's": "a", "at": {"id": IDS[0]}}, None, {"it's": "b", "at": None}]
    path = parquet(tmp_path / "a.parquet", home=homes, y=[0, 1, 0])
    assert set(for_training(path)) == {"home.it's", "home.at.id", "y"}
    assert column(path, "home.it's") == ["a", "", "b"]
    assert column(path, "home.at.id") == [str(IDS[0]), "", ""]


@pytest.mark.parametrize("code", ["0042", "1234567890123456781"])
@pytest.mark.parametrize("rows", [3000, 30_000])
@pytest.mark.parametrize("beside", ["a", "0099", '"b, 007"'])
def test_a_code_far_down_a_column_of_numbers_keeps_its_spelling(bench, code, rows, beside):
    path = bench.write("z,x,y\n" + f"{beside},42,0\n" * rows + f"a,,0\na,{code},1\n")
    cells = read_table(table_sources(path), Reader(["y"])).columns["x"]
    assert set(map(as_text, cells.values)) == {"42", "", code}


def test_one_padded_code_among_many_whole_numbers_stays_apart(bench):
    cells = [*map(str, list(range(1500)) * 20), "0042"]
    assert bench.with_cells(cells).table["x"].iloc[[42, -1]].tolist() == ["42", "0042"]


def test_parquet_may_hold_texts_as_bytes(tmp_path):
    pd.DataFrame({"x": ["Orléans".encode(), b"\xff"], "y": [0, 1]}).to_parquet(
        tmp_path / "a.parquet"
    )
    assert column(tmp_path / "a.parquet", "x") == ["Orléans", "\\xFF"]


def test_na_is_kept_where_no_number_stands_beside_it(bench):
    path = bench.write("x,y\n" + "NA,0\n" * 100_000 + "EU,1\n,0\n")
    assert for_training(path)["x"][-3:] == ["NA", "EU", ""]
    assert bench.learn("x,y\nNA,0\n 7,1\n 8,1\n").table["x"].isna().tolist() == [True, False, False]


def book(path, rows, merged=()):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cells in merged:
        workbook.active.merge_cells(cells)
    workbook.save(path)
    return path


def test_a_merged_cell_belongs_to_each_row_and_column_that_it_covers(tmp_path):
    rows = [
        ["Sales"],
        ["city", "shop", "y"],
        ["Oslo", "a", 1],
        [None, "b", 2],
        [None, "c", 3],
        ["Rome", None, 4],
        ["Total", None, 10],
    ]
    shifted = [[], *([None, *row] for row in rows)]
    path = book(tmp_path / "a.xlsx", shifted, ["B2:D2", "B4:B5", "B7:C7", "B8:C8"])
    assert column(path, "city") == ["Oslo", "Oslo", "", "Rome"]
    assert column(path, "shop") == ["a", "b", "c", "Rome"]


def test_an_opendocument_has_merged_cells_too(tmp_path):
    def cell(text, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        cell("shop") + cell("city") + cell("y"),
        cell("a") + cell("Oslo", 'table:number-rows-spanned="2"') + cell(1),
        cell("b") + "<table:covered-table-cell/>" + cell(2),
        cell("c") + "<table:table-cell/>" + cell(3),
    ]
    body = '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
    body += "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path := tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="A">{body}</table:table>'
            "</office:document-content>",
        )
    assert column(path, "city") == ["Oslo", "Oslo", ""]


def test_whole_numbers_in_a_workbook_stay_whole(tmp_path):
    path = book(tmp_path / "a.xlsx", [["id", "y"], [15634602, 1], [None, 0], [2.5, 1]])
    assert list(map(repr, for_prediction(path)["id"])) == ["15634602", "''", "2.5"]


def with_formulas(tmp_path, first, second):
    """A workbook whose two formulas are stored as these cells."""
    rows = [["=TODAY()"], ["x", "z", "y"], [1, "=A3", 0], [2, "=A4", 1]]
    stored = {b"B3": first, b"B4": second}
    path = tmp_path / "stored.xlsx"
    with (
        zipfile.ZipFile(book(tmp_path / "a.xlsx", rows)) as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        for name in old.namelist():
            content = re.sub(
                rb'<c r="(B[34])".*?</c>',
                lambda cell: b'<c r="%s"%s</c>' % (cell[1], stored[cell[1]].encode()),
                old.read(name),
            )
            new.writestr(name, re.sub(rb"(TODAY\(\)</f>).*?</c>", rb"\1<v>0</v></c>", content))
    return path


@pytest.mark.parametrize(
    ("first", "second", "place"),
    [
        ("><f>A3</f><v>1</v>", "><f>A4</f><v/>", "'B4'"),
        ("><f>A3</f><v></v>", '><f t="shared" si="0"/>', "'B3', 'B4'"),
        ("><f>A3</f><v>0</v>", "><f>A4</f><v>0</v>", "'B3', 'B4'"),
    ],
)
def test_a_formula_with_no_stored_value_stops(tmp_path, first, second, place):
    with pytest.raises(FourfoldError, match=f"no value for the formula in {place}.*save it"):
        for_training(with_formulas(tmp_path, first, second))


def test_a_formula_may_have_come_to_an_empty_text(tmp_path):
    path = with_formulas(tmp_path, "><f>A3</f><v>1</v>", ' t="str"><f>""</f><v></v>')
    assert column(path, "z") == ["1", ""]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
def test_a_partitioned_folder(tmp_path, suffix):
    folders = ["city=New%20York", "city=__HIVE_DEFAULT_PARTITION__", "_temporary/0/city=Oslo"]
    for number, folder in enumerate(folders):
        path = parquet(tmp_path / folder / f"part-0.{suffix}", y=[number])
        if suffix != "parquet":
            path.write_text(f"y\n{number}\n" if suffix == "csv" else f'{{"y": {number}}}\n')
        (path.parent / f"part-1.{suffix}").touch()
    assert column(tmp_path, "city") == ["New York", ""]
    assert column(tmp_path, "y") == ["0", "1"]


def delta(folder, commits):
    for number in range(3):
        parquet(folder / f"part {number}.parquet", y=[number])
    (folder / "_delta_log").mkdir(exist_ok=True)
    for version, actions in commits.items():
        log = folder / "_delta_log" / f"{version:020}.json"
        log.write_text("".join(json.dumps(action) + "\n" for action in actions))
    return folder


def part(number, **more):
    return {"path": f"part%20{number}.parquet", **more}


def test_a_delta_table_is_what_its_log_lists(tmp_path):
    commits = {0: [{"add": part(0)}], 1: [{"add": part(1)}, {"remove": part(0)}]}
    delta(tmp_path / "table", commits)
    assert column(tmp_path / "table", "y") == column(tmp_path, "y") == ["1"]


def test_a_delta_log_may_start_at_a_checkpoint(tmp_path):
    checkpoint = tmp_path / "_delta_log" / f"{10:020}.checkpoint.parquet"
    parquet(checkpoint, add=[part(0), None], remove=[None, part(1)])
    delta(tmp_path, {9: [{"add": part(1)}], 11: [{"add": part(2)}]})
    assert column(tmp_path, "y") == ["0", "2"]


@pytest.mark.parametrize(
    ("commits", "message"),
    [
        ({0: [{"add": part(0, deletionVector={"cardinality": 1})}]}, "marks rows as deleted"),
        ({0: [{"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}]}, "names the"),
        ({0: [{"add": part(7)}]}, "aren't there: 'part 7.parquet'"),
        ({1: [{"add": part(0)}]}, "lacks some of the table's history"),
        ({0: [{"add": 3}]}, "is damaged"),
    ],
)
def test_a_delta_table_that_its_files_misstate_is_refused(tmp_path, commits, message):
    with pytest.raises(FourfoldError, match=message):
        for_training(delta(tmp_path, commits))
