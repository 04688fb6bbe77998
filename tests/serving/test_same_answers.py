"""Python, the command and the server share one path from raw input to an answer."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from served import (
    FAMILIES,
    MESSAGES,
    PEOPLE,
    assert_same_answers,
    fourfold_command,
    json_rows,
    pictures,
)

import fourfold

pytestmark = pytest.mark.xdist_group("servers")


def write_input(family, folder):
    """The file that the command reads, and the same rows for Python."""
    if family == "images":
        (source := folder / "pictures").mkdir()
        for number, content in enumerate(pictures()):
            (source / f"{number}.png").write_bytes(content)
        return source, sorted(source.iterdir())
    frame = pd.DataFrame(json_rows(family)).assign(note="an extra column")
    frame.iloc[:, ::-1].to_csv(source := folder / "rows.csv", index=False)
    return source, frame


@pytest.mark.parametrize("family", FAMILIES)
def test_python_the_command_and_the_server_agree(family, model, server, bundles, tmp_path):
    source, data = write_input(family, tmp_path)
    expected = model(family).predict(data)
    unseen = {"city": 1} if family in ("table", "values") else {}
    assert expected.attrs["unseen"] == unseen
    assert expected.iloc[:, -1].nunique() == len(data)

    done = fourfold_command("predict", bundles[family], source, "-o", tmp_path / "out.csv")
    assert done.returncode == 0, done.stderr
    assert ("1 in 'city'" in done.stdout) == bool(unseen)
    assert_same_answers(pd.read_csv(tmp_path / "out.csv"), expected)

    answer = server(family).post("/predict", json={"rows": json_rows(family)}).json()
    assert_same_answers(answer["predictions"], expected)
    assert answer["unseen"] == unseen


@pytest.mark.parametrize(("family", "file"), [("table", "table.csv"), ("values", "values.csv")])
def test_the_bundle_answers_as_the_evaluation_did(family, file, model, trained_project):
    evaluated = pd.read_csv(trained_project / "artifacts" / family / "predictions.csv")
    rows = pd.read_csv(trained_project / "data" / "raw" / file).iloc[evaluated["row"] - 2]
    answers = model(family).predict(rows)
    assert answers.index.equals(rows.index)
    assert_same_answers(answers, evaluated[answers.columns])


def test_a_table_comes_in_any_form(model):
    predict, frame = model("table").predict, pd.DataFrame(PEOPLE)
    expected = predict(PEOPLE)
    assert expected["prediction"].tolist()[:2] == ["yes", "no"]
    forms = [
        frame,
        frame.convert_dtypes(),
        frame.astype({"city": "category"}),
        frame.to_dict("list"),
        frame.to_numpy(object),
        iter(PEOPLE),
    ]
    for data in forms:
        assert_same_answers(predict(data), expected)
    for one in (PEOPLE[0], frame.iloc[0], frame.iloc[:1]):
        assert_same_answers(predict(one), expected.iloc[:1])
    for nothing in ([], frame.iloc[:0]):
        assert predict(nothing).shape == (0, 3)


def test_texts_come_in_any_form(model):
    predict = model("texts").predict
    expected = predict(MESSAGES)
    assert expected["prediction"][[0, 2, 3]].tolist() == ["food", "sport", "travel"]
    assert_same_answers(predict(np.array(MESSAGES)), expected)
    assert_same_answers(pd.concat(map(predict, MESSAGES)), expected)
    assert predict(pd.Series(MESSAGES, index=list("abcd"))).index.tolist() == list("abcd")
    assert_same_answers(predict(MESSAGES * 600).tail(4), expected)


def test_images_come_in_any_form(model, tmp_path):
    predict = model("images").predict
    expected = predict(pictures())
    assert expected["prediction"].tolist() == ["red", "green", "blue"]
    (path := tmp_path / "red.png").write_bytes(pictures()[0])
    image = Image.open(io.BytesIO(pictures()[0]))
    pixels = np.asarray(image)
    for one in (path, str(path), image, pixels, pixels[None], pd.DataFrame({"path": [str(path)]})):
        assert_same_answers(predict(one), expected.iloc[:1])
    assert_same_answers(predict({"image": pixels.tolist()}), expected.iloc[:1])


people = st.fixed_dictionaries(
    {
        "age": st.none() | st.integers(-(10**6), 10**6),
        "income": st.none() | st.floats(),
        "city": st.sampled_from([None, "Oslo", " lima", "NA", "Atlantis", ""]),
        "member": st.sampled_from([None, "yes", "NO", True, False]),
    }
)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(rows=st.lists(people, min_size=1, max_size=5), family=st.sampled_from(["table", "values"]))
def test_a_rows_answer_does_not_depend_on_its_batch(model, rows, family):
    predict = model(family).predict
    alone = pd.concat([predict(row) for row in rows], ignore_index=True)
    assert_same_answers(predict(pd.DataFrame(rows)), alone)
    assert_same_answers(predict(pd.DataFrame(rows * 1100)).tail(len(rows)), alone)


def test_a_missing_column_is_named(model):
    with pytest.raises(fourfold.FourfoldError, match="no column 'income'"):
        model("table").predict(pd.DataFrame(PEOPLE).drop(columns="income"))


def test_prediction_imports_no_training_library(bundles):
    script = (
        "import sys, fourfold, fourfold.model.batch, fourfold.serving.service\n"
        f"fourfold.load(sys.argv[1]).predict({PEOPLE!r}, explain=True)\n"
        "print(*{'tensorflow', 'keras', 'prefect', 'dvc', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, bundles["table"]]) == b"\n"
