"""One table, saved in the ways that people save it, reads the same in training and prediction."""

import bz2
import csv
import gzip
import io
import json
import lzma
import unicodedata
import zipfile
from datetime import date, timedelta

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

from fourfold.core.errors import FourfoldError

HEADER = ["age", "income", "city", "member", "joined", "y"]
CITIES = ["Zürich", "São Paulo", "New York, NY", "Orléans"]
ROWS = [
    [
        20 + i * 7 % 23,
        None if i == 4 else 900.25 + 431.5 * i,
        CITIES[i % 4],
        i % 3 == 0,
        date(2020, 1, 20) + timedelta(days=37 * i),
        "yes" if i % 5 < 2 else "no",
    ]
    for i in range(30)
]


def text(change=None, header=HEADER, **options):
    """The table as CSV, with `change` applied to the cells of each type that it lists."""
    change = change or {}
    rows = [[change.get(type(cell), lambda same: same)(cell) for cell in row] for row in ROWS]
    output = io.StringIO()
    csv.writer(output, **{"lineterminator": "\n"} | options).writerows([header, *rows])
    return output.getvalue()


def dated(pattern):
    return text({date: lambda day: day.strftime(pattern)})


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def below_header(line):
    return text().replace("\n", f"\n{line}\n", 1)


def workbook(sheets):
    book, output = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(output)
    return output.getvalue()


def zipped(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()


RECORDS = [
    {name: cell for name, cell in zip(HEADER, row, strict=True) if cell is not None} for row in ROWS
]
JSON_LINES = "".join(json.dumps(record, default=str) + "\n" for record in RECORDS)
LINES = text().splitlines(keepends=True)

SAVED = {
    "semicolons.csv": text(delimiter=";"),
    "tabs.tsv": text(delimiter="\t"),
    "pipes.txt": text(delimiter="|"),
    "spaces.dat": text({type(None): lambda _: "NA"}, delimiter=" "),
    "decimal-comma.csv": text({float: lambda n: str(n).replace(".", ",")}, delimiter=";"),
    "thousands-points.csv": text({float: european}, delimiter=";"),
    "thousands-spaces.csv": text({float: lambda n: european(n).replace(".", "\u202f")}),
    "dollars.csv": text({float: lambda n: f"${n:,.2f}"}),
    "exponents.csv": text({float: lambda n: f"{n:.8E}"}),
    "points-on-whole-numbers.csv": text({int: float}),
    "quoted.csv": text(quoting=csv.QUOTE_ALL),
    "single-quotes.csv": text(quoting=csv.QUOTE_NONNUMERIC, quotechar="'"),
    "spaced.csv": text().replace(", NY", "\1").replace(",", ", ").replace("\1", ", NY"),
    "windows.csv": text(lineterminator="\r\n").encode("cp1252"),
    "old-mac.csv": text(lineterminator="\r"),
    "doubled-line-ends.csv": text(lineterminator="\r\r\n"),
    "bom.csv": text().encode("utf-8-sig"),
    "unicode-text.txt": text(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "decomposed.csv": unicodedata.normalize("NFD", text()),
    "CAPITALS.CSV": text({bool: lambda b: str(b).upper()}, [name.upper() for name in HEADER]),
    "yes-and-no.csv": text({bool: lambda b: "yes" if b else "no"}),
    "day-first.csv": dated("%d/%m/%Y"),
    "month-first.csv": dated("%m/%d/%y"),
    "dots.csv": dated("%d.%m.%Y"),
    "month-names.csv": dated("%B %d, %Y"),
    "short-month-names.csv": dated("%d-%b-%y"),
    "times.csv": dated("%Y/%m/%d 12:00:00 AM"),
    "zones.csv": dated("%Y-%m-%d 02:00:00 +0200"),
    "digits.csv": dated("%Y%m%d"),
    "compact.csv": dated("%Y%m%dT000000"),
    "serials.csv": text({date: lambda day: (day - date(1899, 12, 30)).days}),
    "title.csv": "Customers; all, by age\n\nExported: today,,,,,\n" + text(),
    "sep-line.csv": "sep=;\n" + text(delimiter=";"),
    "units.csv": below_header("years,EUR,,,,"),
    "dashes-for-units.csv": below_header("-,-,,,,"),
    "empty-rows.csv": below_header("\n   \n,,,,,") + ",,,,,\n\n",
    "total.csv": text() + ",9999.5,Total,,,\n",
    "fenced.csv": f"```csv\n{text()}```\n",
    "joined-files.csv": "".join([*LINES[:9], LINES[0], *LINES[9:]]),
    "ending-separators.csv": LINES[0] + "".join(line.replace("\n", ",\n") for line in LINES[1:]),
    "packed.csv.gz": gzip.compress(text().encode()),
    "packed.csv.bz2": bz2.compress(text().encode()),
    "packed.jsonl.xz": lzma.compress(JSON_LINES.encode()),
    "packed.zip": zipped({"a/table.csv": text(), "__MACOSX/a/._table.csv": "\0"}),
    "parts.zip": zipped({"1.csv": "".join(LINES[:9]), "2.csv": "".join([LINES[0], *LINES[9:]])}),
    "rows.jsonl": JSON_LINES,
    "list.json": json.dumps(RECORDS, default=str, indent=1),
    "book.xlsx": workbook({"Notes": [["About"]], "Data": [["Title"], [], HEADER, *ROWS]}),
}


def assert_is_the_table(table):
    ages, incomes, cities, members, days, _ = zip(*ROWS, strict=True)
    table = table.rename(columns=str.lower)
    assert list(table) == HEADER[:-1]
    assert table["age"].tolist() == list(ages)
    np.testing.assert_allclose(table["income"], np.array(incomes, float))
    assert table["city"].tolist() == list(cities)
    assert [cell.lower() in ("true", "yes") for cell in table["member"]] == list(members)
    assert table["joined"].tolist() == list(map(str, days))


@pytest.fixture(scope="module")
def clean(bench):
    return bench.learn(text())


@pytest.mark.parametrize("name", SAVED)
def test_training_and_prediction_read_the_same_table(bench, clean, name):
    path = bench.write(SAVED[name], name)
    learnt = bench.learn(path)
    assert_is_the_table(learnt.table)
    assert learnt.labels == [row[-1] for row in ROWS]
    assert_is_the_table(predicted := clean.read_file(path))
    expected = clean.encoder.transform(clean.rows)["features"]
    np.testing.assert_allclose(clean.encode(predicted)["features"], expected, atol=1e-6)


def test_parquet_keeps_its_types_in_a_folder_with_pattern_marks(bench, clean):
    path = bench.write(b"", "a [1]*/table.parquet")
    frame = pd.DataFrame(ROWS, columns=HEADER)
    with duckdb.connect() as database:
        database.from_df(frame).write_parquet(str(path))
    assert_is_the_table(bench.learn(path).table)
    assert_is_the_table(clean.read_file(path))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Москва", "Новосибирск", "Казань"]),
        ("cp932", ["東京都", "大阪府", "さいたま市"]),
        ("gb18030", ["北京市", "上海市", "广州市"]),
        ("cp949", ["서울특별시", "부산광역시", "대구광역시"]),
        ("cp1252", ["5 € – “bon marché”", "café", "crème brûlée"]),
    ],
)
def test_legacy_character_sets(bench, encoding, words):
    rows = [["x", "y"], *([words[i % 3], i % 2] for i in range(30))]
    learnt = bench.learn(bench.csv(rows).encode(encoding))
    assert learnt.table["x"].tolist()[:3] == words
    one_row = bench.write(bench.csv([["x"], [words[0]]]).encode(encoding))
    assert learnt.read_file(one_row)["x"].tolist() == words[:1]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["Łódź", "Wrocław", "mężczyzna"]),
        ("cp1250", ["Plzeň", "České Budějovice", "Třebíč"]),
        ("cp1257", ["Klaipėda", "Panevėžys", "ištekėjusi"]),
        ("cp1252", ["A Coruña", "Málaga", "Logroño"]),
        ("cp1252", ["Forlì", "città", "caffè"]),
    ],
)
def test_character_sets_that_look_alike_are_told_apart(bench, encoding, words):
    content = "x,y\n" + "".join(f"{word},{row % 2}\n" for row, word in enumerate(words * 4))
    assert bench.learn(content.encode(encoding)).table["x"].tolist()[:3] == words


@pytest.mark.parametrize("words", [["Málaga", "Tromsø", "Forlì"], ["£5", "café", "naïve"]])
def test_too_few_words_to_tell_the_character_set_are_noted_and_can_be_stated(bench, words):
    content = bench.csv([["x", "y"], *([words[i % 3], i % 2] for i in range(30))]).encode("cp1252")
    assert "set data.encoding" in bench.ingest(content).profile["notes"][0]
    assert bench.learn(content, encoding="cp1252").table["x"].tolist()[:3] == words


def test_a_stated_character_set_is_remembered(bench):
    content = ("x,y\n" + "Łódź,0\nGdańsk,1\nŁódź,1\n" * 3).encode("iso8859-2")
    assert "set data.encoding" in bench.ingest(content).profile["notes"][0]
    learnt = bench.learn(content, encoding="latin2")
    assert learnt.table["x"][0] == learnt.read_file(bench.write(content))["x"][0] == "Łódź"


def test_an_accent_far_into_the_file_decides_the_character_set(bench):
    content = "x,y\n" + "plain,0\nsimple,1\nplain,1\n" * 20_000 + "café,0\n"
    assert bench.learn(content.encode("cp1252")).table["x"].iloc[-1] == "café"


TEXTS = ['"Hi" she said, "bye', "no, thanks", ":)", 'a 12" pizza', "fine", '"unclosed, and on'] * 3


def test_tab_separated_texts_with_bare_quotes_and_no_header(bench):
    content = "".join(f"{'ab'[i % 2]}\t{text} {i}\n" for i, text in enumerate(TEXTS))
    expected = [f"{text} {i}" for i, text in enumerate(TEXTS)]
    learnt = bench.learn(content, "text", column_names=["y", "sms"])
    assert learnt.table["sms"].tolist() == expected
    for again in (content, "\n".join(expected), "sms\ty\n" + "\ta\n".join([*expected, ""])):
        assert learnt.read_file(bench.write(again))["sms"].tolist() == expected


def test_a_file_with_no_header_keeps_its_first_row(bench):
    content = "".join(LINES[1:])
    assert bench.learn(content, target="column6").table["column1"].tolist() == [r[0] for r in ROWS]
    with pytest.raises(FourfoldError, match=r"no header.*data\.column_names"):
        bench.ingest(content, target="yes")


def test_column_names_may_replace_a_header(bench):
    assert bench.learn(text(), column_names=[*"abcdey"]).labels == [row[-1] for row in ROWS]


def test_columns_named_by_years_are_a_header(bench):
    rows = [[*range(2015, 2021)], *np.random.default_rng(0).normal(size=(30, 6)).tolist()]
    assert len(bench.ingest(bench.csv(rows), target="2020")) == 30


def test_any_one_character_may_be_the_stated_separator(bench):
    assert_is_the_table(bench.learn(text(delimiter="¦"), separator="¦").table)
    with pytest.raises(FourfoldError, match="must be one character"):
        bench.ingest(text(), separator="||")


def test_backslashes_may_escape_quotes(bench):
    rows = [["x", "y"], *([f'say "{"abc"[i % 3]}", twice', i % 2] for i in range(12))]
    content = bench.csv(rows, doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL)
    assert bench.learn(content).table["x"][0] == 'say "a", twice'


def test_files_named_train_and_test_give_the_split(bench):
    files = {"train.csv": "".join(LINES[:21]), "test.csv": "".join([LINES[0], *LINES[21:]])}
    dataset = bench.ingest(bench.write(zipped(files), "data.zip"))
    assert dataset.given.tolist() == [2] * 10 + [0] * 20
    assert dataset.places.brief()[0] == "test.csv:2"


def with_line(number, line):
    return "".join([*LINES[: number - 1], line + "\n", *LINES[number:]])


REFUSED = {
    "short.csv": (with_line(7, "30,1.5,Oslo"), r"short.csv, line 7: the row has 3 cell"),
    "long.csv": (with_line(7, "30,1.5,Oslo, NO,True,2020-01-01,"), "line 7: the row has 7 cell"),
    "quote.csv": (with_line(7, '30,1.5,"Oslo,True,2020-01-01,no'), "line 7: a quote opens"),
    "cut.csv": (text() + '30,1.5,Oslo,True,2020-01-01,"n', "line 32: a quote opens"),
    "word.csv": (with_line(7, "30,about 5,Oslo,True,2020-01-01,no"), "line 7: 'about 5' in col"),
    "day.csv": (with_line(7, "30,1.5,Oslo,True,2020-02-31,no"), "line 7: '2020-02-31'.*not a date"),
    "cut.csv.gz": (gzip.compress(text().encode())[:-20], "cut.csv.gz can't be read"),
    "bad.jsonl": (JSON_LINES + "{oops\n", "line 31: this is not valid JSON"),
    "deep.jsonl": ('{"a":' * 40 + "1" + "}" * 40, "levels of nesting"),
    "deeper.jsonl": ('{"a":' * 100_000, "nested too deeply"),
    "text.parquet": (text(), "can't be read as Parquet"),
    "text.xlsx": (text(), "can't be read as a workbook"),
    "binary.csv": (SAVED["book.xlsx"], "not a text file"),
    "empty.csv": ("", "is empty"),
    "header.csv": (LINES[0], "no rows"),
    "two.xlsx": (workbook({"A": [HEADER, *ROWS], "B": [HEADER, *ROWS]}), "'A', 'B'.*data.sheet"),
    "unlike.zip": (zipped({"1.csv": text(), "2.csv": "age,y\n1,no\n"}), "differ in the column"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_damaged_file_is_refused_with_its_line(bench, name):
    content, message = REFUSED[name]
    with pytest.raises(FourfoldError, match=message):
        bench.ingest(bench.write(content, name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", with_line(7, ",,,,,")),
        ("a.xlsx", workbook({"A": [HEADER, ROWS[0], [], *ROWS[2:]]})),
    ],
)
def test_prediction_says_that_it_skipped_an_empty_row(bench, clean, monkeypatch, name, content):
    said = []
    monkeypatch.setattr("fourfold.model.pieces.say", said.append)
    assert len(clean.read_file(bench.write(content, name))) == len(ROWS) - 1
    assert said == [f"{name}: skipped 1 row(s) in which every cell is empty."]


def test_prediction_names_the_line_of_a_bad_cell(bench, clean):
    with pytest.raises(FourfoldError, match=r"table\.csv, line 7: 'about 5'") as caught:
        clean.read_file(bench.write(REFUSED["word.csv"][0]))
    assert caught.value.field == "income"
