"""One model over every type of column and three targets, through every way of using it."""

import base64
import json
import shutil
from dataclasses import replace
from pathlib import Path

import httpx
import jsonschema
import numpy as np
import pandas as pd
import pytest
import small_pipelines
from fourfold.tasks.commands.challengers import gate_of
from fourfold.tasks.commands.score import new_batches, open_inbox, score
from listings import TARGETS, build, write_listings
from playwright.sync_api import expect
from projects import digests, shell
from served import assert_same_answers, fourfold_command, running, wait_for

import fourfold
from fourfold import features
from fourfold.core.disk import of_each_target, read_json
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.evaluation.drift import Reference, Watch
from fourfold.model.batch import predict_file
from fourfold.model.model import Model
from fourfold.params.loading import load_params
from fourfold.releases.gate import Incumbent
from fourfold.releases.known_rows import KnownRows
from fourfold.serving import openapi

pytestmark = pytest.mark.xdist_group("mixed")

COLUMNS = [
    *("prediction_price", "prediction_price_low", "prediction_price_high"),
    *("prediction_sold", "probability_sold_no", "probability_sold_yes"),
    *("prediction_extras", "probability_extras_garden"),
    *("probability_extras_lift", "probability_extras_pool"),
]


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    write_listings((root := tmp_path_factory.mktemp("mixed")) / "listings")
    return build(root)


@pytest.fixture(scope="module")
def model(paths):
    return fourfold.load(paths.bundle)


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """A folder of new listings, and its rows as Python would pass them."""
    frame = write_listings(folder := tmp_path_factory.mktemp("fresh"), 60, seed=1)
    for side in ("front", "kitchen"):
        frame[side] = [folder / cell if isinstance(cell, str) else None for cell in frame[side]]
    return folder, frame


def test_every_column_is_used_and_every_target_learnt(paths, model):
    types = {feature.name: feature.column.type for feature in model.features}
    assert types == {
        **{"area": "number", "city": "category", "listed": "date", "place": "vector"},
        **{"title": "text", "description": "text", "front": "image", "kitchen": "image"},
    }
    price, sold, extras = map(read_json(paths.metrics)["targets"].get, TARGETS)
    assert price["test"]["r2"] > 0.8  # without the photo, 0.55 is the most
    assert price["test"]["rmse"] < price["baselines"]["trees"]["rmse"]
    assert sold["test"]["roc_auc"] > 0.9
    assert extras["test"]["micro_f1"] > 0.95 < extras["test"]["macro_f1"]
    assert len({each["rows"]["test"] for each in (price, sold, extras)}) > 1
    assert model.columns == COLUMNS


def test_the_test_rows_predictions_leave_a_lacking_target_blank(paths):
    written = pd.read_csv(paths.predictions, keep_default_na=False, dtype=str)
    source = pd.read_csv(paths.root / "listings/listings.csv", keep_default_na=False, dtype=str)
    rows = source.iloc[written["row"].astype(int) - 2]
    assert written["actual_sold"].tolist() == rows["sold"].tolist()
    assert written["actual_extras"].tolist() == rows["extras"].replace("[]", "").tolist()
    assert set(COLUMNS) < set(written)


def test_top_ranks_each_targets_labels_under_its_name(model, fresh):
    whole, top = model.predict(fresh[1]), model.predict(fresh[1], top=1)
    assert top.columns.tolist() == [
        *COLUMNS[:3],
        *("prediction_sold", "top_sold_1", "top_sold_1_probability"),
        *("prediction_extras", "top_extras_1", "top_extras_1_probability"),
    ]
    likeliest = whole.filter(like="probability_extras_").idxmax(axis=1)
    assert ("probability_extras_" + top["top_extras_1"]).tolist() == likeliest.tolist()


def as_request(frame):
    def cell(value):
        is_path = hasattr(value, "read_bytes")
        return base64.b64encode(value.read_bytes()).decode() if is_path else value

    cells = frame.astype(object).where(frame.notna(), None)
    return {"rows": [{k: cell(v) for k, v in row.items()} for row in cells.to_dict("records")]}


def test_python_the_command_and_the_server_agree(paths, model, fresh, tmp_path):
    folder, frame = fresh
    expected = model.predict(frame)
    assert np.corrcoef(expected["prediction_price"], frame["price"].fillna(130))[0, 1] > 0.7
    assert_same_answers(pd.concat(map(model.predict, frame.to_dict("records")[:6])), expected[:6])
    archive = shutil.make_archive(tmp_path / "fresh", "zip", folder)
    for source in (folder, folder / "listings.csv", archive):
        done = fourfold_command("predict", paths.bundle, source, "-o", tmp_path / "out.csv")
        assert done.returncode == 0, done.stderr
        written = pd.read_csv(tmp_path / "out.csv").fillna({"prediction_extras": ""})
        assert_same_answers(written, expected)
    with running("serve", paths.bundle) as url, httpx.Client(base_url=url, trust_env=False) as web:
        answer = web.post("/predict", json=as_request(frame)).json()
        assert_same_answers(answer["predictions"], expected)
        operation = web.get("/openapi.json").json()["paths"]["/predict"]["post"]
        explained = web.post("/predict?explain=true", json=as_request(frame[:1]), timeout=60).json()
        for value, part in ((as_request(frame), "requestBody"), (explained, "200")):
            described = operation.get(part) or operation["responses"][part]
            jsonschema.validate(value, described["content"]["application/json"]["schema"])
        assert list(web.get("/model").json()["targets"]) == TARGETS
        assert 'class="extras=garden"' in web.get("/metrics").text
        named = as_request(frame[:1].assign(front=str(frame["front"][0])))
        assert "opens no path" in web.post("/predict", json=named).json()["detail"]


def test_a_row_may_lack_any_text_or_photo(model, fresh):
    row = fresh[1].iloc[20].to_dict()
    blank = dict.fromkeys(["title", "description", "front", "kitchen", "place"])
    prices = model.predict([row, row | {"kitchen": None}, row | blank])["prediction_price"]
    assert abs(prices[1] - prices[0]) < 15  # the kitchen says nothing
    assert abs(prices[2] - (row["area"] + 50)) < 30  # as for a middling photo


def test_each_target_has_its_own_reasons(model, fresh):
    row = fresh[1].iloc[20].to_dict() | {"title": "we saw a lovely new", "description": "our pool"}
    row |= {"area": 128.0, "front": np.full((8, 8, 3), 250, np.uint8)}
    answer = model.predict(row, explain=True).iloc[0]
    assert answer["prediction_extras"] == "pool"
    assert [answer[f"reasons_{name}"][0]["name"] for name in TARGETS] == ["area", "lovely", "pool"]
    assert "front" in {reason["column"] for reason in answer["reasons_price"]}


def test_an_upload_can_name_no_file_on_the_machine(model, fresh, tmp_path):
    fresh[1].to_csv(table := tmp_path / "rows.csv", index=False)
    with pytest.raises(fourfold.FourfoldError, match=r"in one \.zip"):
        predict_file(model, table, tmp_path / "out.csv", confined=True)


def test_drift_is_found_in_each_type_of_column(paths, model, fresh):
    reference = Reference.fit(Dataset.open(paths.ingested), Split.open(paths.split).train)

    def drifted(frame):
        (watch := Watch(reference, model.features)).observe(model.encoder.read(frame))
        return {shift.column for shift in watch.shifts() if shift.drifted}

    assert drifted(fresh[1]) == set()
    changed = {"place": "[5, 5, 5]", "title": "kurz", "kitchen": None, "area": 500}
    assert drifted(fresh[1].assign(**changed)) == set(changed)


def test_the_report_has_a_part_for_each_target(paths, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(paths.report.as_uri())
    verdicts = page.locator(".verdict .eyebrow").all_text_contents()
    assert verdicts == [f"Verdict: {name}" for name in TARGETS]
    assert page.locator("#mistakes img").count() > 10 < page.locator("#mistakes blockquote").count()
    assert "front" in page.locator("#importance .ranges > span").all_inner_texts()[:4]
    assert page.locator("#importance .regions img[alt=front]").count() > 1
    words = page.locator("#importance-2 .card", has_text="Telling words in title")
    assert words.locator("mark:first-child").all_inner_texts() == ["plain", "lovely"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_page_asks_for_every_column(paths, fresh, browser):
    with running("app", paths.bundle) as url:
        wait_for(url)
        (page := browser.new_page()).goto(url)
        answers = page.locator("[data-part=prediction]")
        expect(answers).to_have_count(3)
        before = answers.first.inner_text()
        page.get_by_label("description").fill("the garden and the lift")
        page.get_by_role("button", name="Predict").click()
        expect(answers.last).to_have_text("garden, lift")
        page.locator("input[type=file]").first.set_input_files(fresh[1]["front"][0])
        expect(page.get_by_text("As the network sees it")).to_have_count(1)
        expect(answers.first).not_to_have_text(before)


def test_the_gate_lets_no_target_get_worse(paths, model):
    gate, metrics = gate_of(paths), of_each_target(read_json(paths.metrics))

    def blurred(*places):
        def member(inputs):
            outputs = model.members[0][0](inputs)
            for place in places:
                span = model.encoder.layout.spans[place]
                outputs[::3, span] = np.roll(outputs[::3, span], 1, axis=0)
            return outputs

        return Model(model.encoder, [(member, 1.0)], [head.decision for head in model.heads])

    def ruling(candidate, released):
        own = replace(gate, outputs=candidate.outputs_in(gate.dataset, gate.rows))
        known = KnownRows.of(gate.dataset, gate.split)
        return own.rule(candidate, Incumbent(1, released, known, metrics))

    assert gate.rule(model, None).passes
    assert ruling(model, blurred(0)).passes
    assert not ruling(model, model).passes
    traded = ruling(blurred(2), blurred(0))
    assert not traded.passes
    assert "beats release 1, for 'price'" in traded.reason
    assert "worse than release 1, for 'extras'" in traded.reason


@pytest.mark.parametrize(
    "model",
    [
        {"kind": "rnn", "recipe": "plain", "cell": "gru", "units": 4, "embedding": 4, "wide": True},
        {"kind": "wide_deep", "recipe": "tuned", "units": 8, "members": 2, "blend": False},
    ],
    ids=lambda model: model["kind"],
)
@pytest.mark.slow
def test_any_family_reads_every_column_and_repeats_its_bytes(model, paths, fresh, tmp_path):
    built = []
    for name in ("first", "second")[: 1 + (model["kind"] == "rnn")]:
        shutil.copytree(paths.root / "listings", tmp_path / name / "listings")
        formats = {"formats": ["saved_model", "litert"] * (model["kind"] != "rnn")}
        built.append(build(tmp_path / name, model=model, train={"epochs": 2}, export=formats))
    assert digests(built[0].bundle) == digests(built[-1].bundle)
    predict, row = fourfold.load(built[0].bundle).predict, fresh[1].iloc[20].to_dict()
    others = {"area": 31, "title": "plain", "description": "pool", "front": None, "place": None}
    answers = predict([row, *(row | {name: cell} for name, cell in others.items())])
    assert answers["prediction_price"].nunique() == 1 + len(others)


@pytest.mark.slow
def test_a_search_ranks_by_all_targets(paths, tmp_path):
    shutil.copytree(paths.root / "listings", tmp_path / "listings")
    searched = build(
        tmp_path,
        steps=("configure", "ingest", "split", "tune"),
        model={"kind": "cnn", "filters": [], "units": 8},
        train={"epochs": 6},
        tune={"folds": 2, "space": {"train": {"learning_rate": [1e-7, 0.01]}}},
    )
    summary = read_json(searched.search / "summary.json")
    assert (summary["metric"], summary["winner"]) == ("loss", {"train.learning_rate": 0.01})


@pytest.mark.slow
def test_from_add_to_a_release_that_scores_an_inbox(paths, fresh, tmp_path, monkeypatch):
    shell(tmp_path, "fourfold init project --example empty")
    monkeypatch.chdir(root := tmp_path / "project")
    table = paths.root / "listings" / "listings.csv"
    shell(root, f"fourfold add homes --data {table} --target price --target sold extras")
    data = load_params(root).pipelines["homes"].data
    assert (data.targets, data.images) == (TARGETS, ["front", "kitchen"])
    assert data.task == {"price": "regression", "sold": "classification", "extras": "tags"}
    assert data.positive == {"sold": "yes"}
    text = (root / "params.yaml").read_text()
    (root / "params.yaml").write_text(text.replace("epochs: auto", "epochs: 2"))
    assert "homes: extras" in shell(root, "dvc repro && fourfold promote homes")
    assert "micro F1 of extras" in shell(root, "fourfold releases homes")
    shutil.copytree(fresh[0], root / "inbox")
    with open_inbox(homes := PipelinePaths(root, "homes"), "inbox", None) as inbox:
        [delivery] = new_batches(homes, inbox)
        assert score(inbox, delivery).rows == 60


def test_the_manuals_new_type_of_column_works_throughout(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "contributing.md").read_text()
    exec(manual.split("```python\n")[1].split("```")[0], example := {})
    monkeypatch.setattr(features, "FEATURES", {"colour": example["Colour"], **features.FEATURES})
    random = np.random.default_rng(0)
    shades = random.integers(256, size=(300, 3), dtype=np.uint8)
    frame = pd.DataFrame({"paint": [f"#{each.tobytes().hex()}" for each in shades]})
    frame = frame.assign(size=random.random(300), left=np.where(shades[:, 0] > 128, "yes", "no"))
    paths = small_pipelines.build(tmp_path, frame)
    model = fourfold.load(paths.bundle)
    answer = model.predict({"paint": "#FF0000", "size": 0.5}, explain=True).iloc[0]
    assert (answer["prediction"], answer["reasons"][0]["value"]) == ("yes", "#ff0000")
    assert "paint" in json.dumps(openapi.predict(model, protected=False))
    reference = Reference.fit(Dataset.open(paths.ingested), np.arange(300))
    assert [bins.column for bins in reference.bins] == ["paint", "size"]


@pytest.mark.slow
def test_beside_a_text_a_category_of_few_rows_counts(tmp_path):
    random = np.random.default_rng(0)
    makers = np.repeat(np.arange(400), 3)
    worth = random.normal(100, 30, 400)
    frame = pd.DataFrame(
        {
            "maker": [f"maker-{each:x}x" for each in makers],
            "note": [
                " ".join(random.choice(["a", "dry", "red", "old", "wine"], 9)) for _ in makers
            ],
            "price": worth[makers] + random.normal(0, 3, len(makers)),
        }
    )
    model = {"kind": "ann", "recipe": "tuned", "units": 8, "members": 2}
    data = {"text": "note", "types": {"maker": "category"}}
    paths = small_pipelines.build(tmp_path, frame, "price", data=data, model=model)
    assert read_json(paths.metrics)["test"]["r2"] > 0.5
    unseen = fourfold.load(paths.bundle).predict([{"maker": "another", "note": "dry red"}])
    assert unseen["prediction"][0] == pytest.approx(100, abs=15)
