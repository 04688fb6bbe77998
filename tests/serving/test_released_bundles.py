"""Bundles of format 2, as a released version made them, still give that version's answers.

The archive holds a bundle of each family, trained on made-up rows, some inputs with their answers,
and the drift reference of a release of the image model. Never make it again with newer code.
"""

import base64
import io
import json
import tarfile
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from served import FAMILIES, assert_same_answers, fourfold_command, running

import fourfold
from fourfold.evaluation.drift import Reference, Watch

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "bundles-format-2.tar.xz"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("released"), filter="data")
    return folder


@pytest.fixture(scope="module")
def cases(released):
    stored = json.loads((released / "answers.json").read_text())
    stored["images"]["rows"] = [np.array(pixels, np.uint8) for pixels in stored["images"]["rows"]]
    return stored


def answers_of(case):
    return pd.DataFrame(case["answers"]).drop(columns="reasons")


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize("family", FAMILIES)
def test_python_answers_as_before(family, released, cases):
    model, case = fourfold.load(released / family), cases[family]
    given = model.predict(case["rows"])
    assert [name for name in given if name != "confidence"] == answers_of(case).columns.tolist()
    assert_same_answers(given, answers_of(case))
    assert (given.attrs["unseen"], model.manifest.id) == (case["unseen"], case["id"])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_command_answers_as_before(family, released, cases, tmp_path):
    frame = pd.DataFrame(cases[family]["rows"] if family != "images" else [])
    if family == "images":
        frame["file"] = [f"{number}.png" for number in range(3)]
        for name, pixels in zip(frame["file"], cases[family]["rows"], strict=True):
            (tmp_path / name).write_bytes(png(pixels))
    # The id keeps a row of blanks from being an empty line.
    frame.to_csv(source := tmp_path / "in.csv", index_label="id")
    done = fourfold_command("predict", released / family, source)
    assert done.returncode == 0, done.stderr
    assert_same_answers(pd.read_csv(io.StringIO(done.stdout)), answers_of(cases[family]))
    assert ("1 in 'shop'" in done.stderr) == bool(cases[family]["unseen"])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_server_answers_as_before(family, released, cases):
    case, forms = cases[family], [cases[family]["rows"]]
    if family == "images":  # the model's column is `file`, but requests always said `image`
        images = [base64.b64encode(png(pixels)).decode() for pixels in case["rows"]]
        forms = [[{"image": each} | more for each in images] for more in ({}, {"file": "a.png"})]
    with running("serve", released / family) as url:
        for rows in forms:
            answer = httpx.post(f"{url}/predict", json={"rows": rows}, trust_env=False, timeout=60)
            answer = answer.raise_for_status().json()
            assert_same_answers(answer["predictions"], answers_of(case))
            assert (answer["unseen"], answer["model"]["id"]) == (case["unseen"], case["id"])


def reasons_then_and_now(family, released, cases):
    now = fourfold.load(released / family).predict(cases[family]["rows"], explain=True)["reasons"]
    return [(then["reasons"], new) for then, new in zip(cases[family]["answers"], now, strict=True)]


def test_an_images_reasons_are_as_before(released, cases):
    for then, now in reasons_then_and_now("images", released, cases):
        assert now == [
            each | {"column": "file", "effect": pytest.approx(each["effect"], abs=1e-5)}
            for each in then
        ]


@pytest.mark.parametrize("family", ["table", "values"])
def test_a_row_with_no_text_has_the_same_leading_reason(family, released, cases):
    """A text is now weighed by its words, which changes the orders that columns are tried in."""
    then, now = reasons_then_and_now(family, released, cases)[2]
    assert cases[family]["rows"][2]["note"] is None
    effect = pytest.approx(then[0]["effect"], rel=0.2)
    assert now[0] == then[0] | {"column": then[0]["name"], "effect": effect}


def test_a_texts_leading_word_is_still_a_reason(released, cases):
    for then, now in reasons_then_and_now("texts", released, cases):
        assert {each["name"] for each in then[:1]} <= {each["name"] for each in now}
        assert bool(then) == bool(now)


@pytest.mark.parametrize("darkening", [1, 2])
def test_a_releases_reference_still_tells_drift(darkening, released):
    model = fourfold.load(released / "images")
    pixels = np.random.default_rng(1).integers(0, 4, (300, 6, 6, 3), np.uint8) * 30
    pixels[np.arange(300), :, :, np.arange(300) % 3] += 120
    watch = Watch(Reference.load(released / "images-reference.json"), model.features)
    watch.observe(model.encoder.read(pixels // darkening))
    drifted = {shift.measure: shift.drifted for shift in watch.shifts()}
    measures = ["brightness", "contrast", "colourfulness", "sharpness"]
    assert drifted == dict.fromkeys(measures, darkening > 1)
