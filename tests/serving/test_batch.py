import csv
import json
import os
import pty
import shutil
import subprocess
import termios

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from served import (
    COMMAND,
    PEOPLE,
    assert_same_answers,
    edit_bundle,
    fourfold_command,
    picture,
    pictures,
)

import fourfold
from fourfold.core.errors import FourfoldError
from fourfold.files.writers import write_chunks
from fourfold.model.batch import predict_file

WRITE = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: duckdb.from_df(frame).write_parquet(str(path)),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}
READ = {
    "csv": pd.read_csv,
    "csv.gz": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "json": lambda path: pd.DataFrame(json.loads(path.read_text())),
    "jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_text().splitlines())),
    "parquet": lambda path: duckdb.read_parquet(str(path)).df(),
    "xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
}


@pytest.fixture
def people(tmp_path):
    pd.DataFrame(PEOPLE).assign(id=range(4)).to_csv(path := tmp_path / "people.csv", index=False)
    return path


def many_people(count):
    ages = np.random.default_rng(0).integers(18, 80, count)
    return pd.DataFrame({"id": range(count), **PEOPLE[0], "age": ages})


@pytest.mark.parametrize("form", WRITE)
def test_each_format_is_read_and_written(form, model, tmp_path):
    frame = pd.DataFrame(PEOPLE).assign(id=range(4))
    WRITE[form](frame, source := tmp_path / f"in.{form}")
    summary = predict_file(model("table"), source, target := tmp_path / f"out.{form}")
    assert (summary.rows, summary.unseen) == (4, {"city": 1})
    written = READ[form](target)
    assert written.columns.tolist() == [*frame, "prediction", "probability_no", "probability_yes"]
    assert written["id"].tolist() == [0, 1, 2, 3]
    assert_same_answers(written, model("table").predict(frame))
    assert sorted(tmp_path.iterdir()) == [source, target]


@pytest.mark.parametrize("form", WRITE)
def test_chunks_make_one_file(form, tmp_path):
    chunks = [{"a": [None], "b": [1]}, {"a": ["x"], "b": [2.5]}]
    write_chunks(map(pd.DataFrame, chunks), target := tmp_path / "runs [1]" / f"out.{form}")
    written = READ[form](shutil.move(target, tmp_path / target.name))
    assert written.fillna("").to_dict("list") == {"a": ["", "x"], "b": [1, 2.5]}


def test_a_long_file_keeps_its_order(model, tmp_path):
    (frame := many_people(400_000)).to_csv(source := tmp_path / "in.csv", index=False)
    seen = []
    predict_file(model("table"), source, tmp_path / "out.csv", observe=seen.append)
    written = pd.read_csv(tmp_path / "out.csv")
    assert len(seen) > 1
    assert np.concatenate([rows["age"] for rows in seen]).tolist() == frame["age"].tolist()
    assert written["id"].tolist() == frame["id"].tolist()
    np.testing.assert_allclose(
        written["probability_yes"], model("table").predict(frame)["probability_yes"], atol=1e-6
    )


def test_a_late_error_names_its_line_and_leaves_the_old_output(model, tmp_path):
    many_people(200_000).to_csv(source := tmp_path / "in.csv", index=False)
    with source.open("a") as file:
        file.write("7,old,1,Oslo,no\n")
    (target := tmp_path / "out.csv").write_text("from before")
    with pytest.raises(FourfoldError, match="line 200002: 'old' in column 'age'"):
        predict_file(model("table"), source, target)
    assert target.read_text() == "from before"
    assert sorted(tmp_path.iterdir()) == [source, target]


def test_the_input_is_never_replaced(model, people, tmp_path):
    before = people.read_bytes()
    (link := tmp_path / "link.csv").symlink_to(people)
    for source, target in [(people, people), (people, link), (link, people), (tmp_path, people)]:
        with pytest.raises(FourfoldError, match="the input"):
            predict_file(model("table"), source, target)
    assert people.read_bytes() == before


def test_a_wrong_place_is_explained(table_copy, people, tmp_path):
    cases = [
        (tmp_path / "nowhere.csv", tmp_path / "out.csv", "no file or folder"),
        (people, tmp_path / "out.docx", "which format"),
        (people, tmp_path, "is a folder"),
        (people, people / "out.csv", "the input|Can't write"),
        (people, table_copy / "encoder.json", "would change a bundle"),
    ]
    for source, target, message in cases:
        with pytest.raises(FourfoldError, match=message):
            predict_file(fourfold.load(table_copy), source, target)


def test_a_file_with_no_rows_gives_a_header(model, tmp_path):
    (source := tmp_path / "in.csv").write_text("age,income,city,member\n")
    predict_file(model("values"), source, target := tmp_path / "out.csv", explain=True)
    expected = "age,income,city,member,prediction,prediction_low,prediction_high,reasons\n"
    assert target.read_text() == expected


def test_an_earlier_prediction_is_kept(model, people, tmp_path):
    predict_file(model("table"), people, once := tmp_path / "once.csv")
    predict_file(model("values"), once, twice := tmp_path / "twice.csv")
    written = pd.read_csv(twice)
    assert written["input_prediction"].equals(pd.read_csv(once)["prediction"])
    assert written["prediction"].dtype == float


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_row_that_overflows_is_named(bundles, tmp_path):
    bundle = shutil.copytree(bundles["values"], tmp_path / "bundle")
    huge = {"scale": 1e308, "mean": 1.7e308}
    edit_bundle(bundle, "encoder.json", lambda s: s | {"targets": [s["targets"][0] | huge]})
    pd.DataFrame(PEOPLE[1::-1]).to_csv(source := tmp_path / "in.csv", index=False)
    with pytest.raises(FourfoldError, match=r"in\.csv, line 3: .* has no answer"):
        predict_file(fourfold.load(bundle), source, tmp_path / "out.csv")


FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1", "-1e3+A1"]
HARMLESS = ["-5", "+1.5e-3", "-1 234,50", "-12%", "-$5", "-", "a=b", " x", 'say "hi", twice']


def test_formulas_stay_text(tmp_path):
    frame = pd.DataFrame({"=header": FORMULAS + HARMLESS, "number": -1.5})
    write_chunks([frame], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        cells, numbers = zip(*csv.reader(file), strict=True)
    assert list(cells) == [f"'{text}" for text in ["=header", *FORMULAS]] + HARMLESS
    assert set(numbers[1:]) == {"-1.5"}

    write_chunks([frame], tmp_path / "out.xlsx")
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [cell.value for cell in column[:2]] == ["=header", "=1+1"]
    assert "f" not in {cell.data_type for cell in column}


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(texts=st.lists(st.text(st.sampled_from(',"\n\r\t =+-@#1aé\\')), min_size=1, max_size=20))
def test_any_text_comes_back_from_a_csv(texts, tmp_path_factory):
    target = tmp_path_factory.mktemp("text") / "out.csv"
    write_chunks([pd.DataFrame({"text": texts, "row": 1})], target)
    with target.open(newline="", encoding="utf-8") as file:
        cells = [row["text"] for row in csv.DictReader(file)]
    assert [cell.removeprefix("'") for cell in cells] == texts
    assert not any(cell.lstrip().startswith(("=", "@")) for cell in cells)


def test_images_come_as_a_file_an_archive_a_table_or_arrays(model, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for name, content in zip("abc", pictures(), strict=True):
        (folder / f"{name}.png").write_bytes(content)
    (folder / ".DS_Store").write_bytes(b"litter")
    shutil.make_archive(tmp_path / "all", "zip", folder)
    (tmp_path / "list.csv").write_text("id,path\n1,pictures/c.png\n2,pictures/a.png\n")
    np.savez(
        tmp_path / "arrays.npz", x=model("images").encoder.read([picture(1), picture(0)])["image"]
    )
    cases = {
        "pictures/b.png": (["b.png"], ["green"]),
        "all.zip": (["a.png", "b.png", "c.png"], ["red", "green", "blue"]),
        "list.csv": (["pictures/c.png", "pictures/a.png"], ["blue", "red"]),
        "arrays.npz": ([0, 1], ["green", "red"]),
    }
    for source, (places, labels) in cases.items():
        predict_file(model("images"), tmp_path / source, tmp_path / "out.csv")
        written = pd.read_csv(tmp_path / "out.csv")
        assert written["index" if "index" in written else "path"].tolist() == places
        assert written["prediction"].tolist() == labels

    (tmp_path / "list.csv").write_text("id,path\n1,pictures/c.png\n2,\n")
    with pytest.raises(FourfoldError, match=r"list\.csv, line 3: Column 'image' is blank"):
        predict_file(model("images"), tmp_path / "list.csv", tmp_path / "out.csv")
    (folder / "broken.png").write_bytes(b"not a picture")
    with pytest.raises(FourfoldError, match=r"broken\.png"):
        predict_file(model("images"), folder, tmp_path / "out.csv")


def test_an_uploaded_table_may_name_no_file_outside_its_archive(model, tmp_path):
    (path := tmp_path / "red.png").write_bytes(picture(0))
    (table := tmp_path / "list.csv").write_text(f"path\n{path}\n")
    with pytest.raises(FourfoldError, match=r"in one \.zip"):
        predict_file(model("images"), table, tmp_path / "out.csv", confined=True)


def test_with_no_output_only_the_csv_goes_to_stdout(bundles, people):
    done = fourfold_command("predict", bundles["table"], people, "--explain")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [row["id"] for row in rows] == ["0", "1", "2", "3"]
    assert "age = 75 (+" in rows[0]["reasons"]
    assert "never saw" in done.stderr


def test_a_terminal_gets_a_progress_bar(bundles, people, tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    words = ["predict", bundles["table"], people, "-o", tmp_path / "out.csv"]
    subprocess.run([*COMMAND, *words], stderr=terminal, check=True)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as file:
        assert b"Predicting:   0%|" in file.read(4096)
