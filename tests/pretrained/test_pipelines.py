"""Pipelines with pretrained encoders, from `fourfold add` to the server."""

import base64
import logging
import shutil

import httpx
import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.commands.add import add_pipeline
from fourfold.tasks.commands.challengers import gate_of
from fourfold.tasks.commands.verify import verify
from fourfold.tasks.machinery.runner import run_stage
from playwright.sync_api import expect
from probes import WORDS
from projects import shell, stages_run
from served import assert_same_answers, running, wait_for
from shop import build, with_encoders, write_shop

import fourfold
from fourfold.core.disk import read_json
from fourfold.core.errors import FourfoldError, PassingError
from fourfold.core.paths import PipelinePaths
from fourfold.data.course import Outline, encoder_of
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.evaluation.drift import Reference, Watch
from fourfold.params.loading import load_params
from fourfold.pretrained import choice
from fourfold.releases.gate import Incumbent
from fourfold.releases.known_rows import KnownRows
from fourfold.releases.scoring import Scoring, score_parcel
from fourfold.releases.store import BUNDLE, REFERENCE

pytestmark = pytest.mark.xdist_group("pretrained")
UP_TO_ENCODE = ("configure", "ingest", "split", "embed", "encode")


@pytest.fixture
def root(tmp_path):
    return with_encoders(tmp_path)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return build(with_encoders(tmp_path_factory.mktemp("shop")))


@pytest.fixture(scope="module")
def records(paths):
    frame = pd.read_csv(paths.root / "shop/shop.csv").head(8).astype(object)
    frame["photo"] = [isinstance(p, str) and paths.root / "shop" / p for p in frame["photo"]]
    return frame.where(frame.notna() & frame.ne(False), None).to_dict("records")


def test_photos_are_read_in_detail_beside_the_other_columns(paths):
    assert read_json(paths.metrics)["test"]["r2"] > 0.85  # with no stripes, 0.25 is the most
    network = read_json(paths.network / "network.json")
    assert network["model"]["kind"] == "ann"
    assert "vectors_2" in (paths.network / "summary.txt").read_text()
    assert "head" in read_json(paths.metrics)["baselines"]
    for page in (paths.report, paths.bundle / "model_card.md"):
        assert "pretrained encoder dinov2" in page.read_text() and "licence mit" in page.read_text()


def test_a_rebuild_with_no_cache_has_the_same_bytes(paths, monkeypatch):
    monkeypatch.setattr("fourfold.tasks.commands.verify.changed_inputs", lambda *_: [])  # no DVC
    assert verify(paths, "shop").first_different_step is None


def test_the_bundle_alone_answers_explains_and_bounds_its_work(paths, records, tmp_path):
    bundle = shutil.copytree(paths.bundle, tmp_path / "bundle")
    expected = fourfold.load(bundle).predict(records, explain=True)
    assert {each["column"] for row in expected["reasons"] for each in row} == {*records[0]} - {
        "price"
    }
    rows = [
        row | {"photo": row["photo"] and base64.b64encode(row["photo"].read_bytes()).decode()}
        for row in records
    ]
    with running("serve", bundle) as url, httpx.Client(base_url=url, trust_env=False) as client:
        answer = client.post("/predict", json={"rows": rows}, timeout=60).json()
        long = {"rows": [rows[0] | {"note": "soup " * 15_000}] * 2}
        assert client.post("/predict?explain=true", json=long).status_code == 413
    assert_same_answers(pd.DataFrame(answer["predictions"]), expected.drop(columns="reasons"))
    (bundle / "pretrained/text/tokenizer.json").write_text("{}")
    with pytest.raises(FourfoldError, match=r"tokenizer\.json is not the file that was exported"):
        fourfold.load(bundle)


def test_a_telling_word_is_found_even_in_a_long_text(paths, records):
    model = fourfold.load(paths.bundle)
    for note in ("We saw the Soup!", "the very " * 2000 + "soup " * 1500):
        [reasons] = model.predict(records[0] | {"note": note}, explain=True)["reasons"]
        assert any(each["name"] == "soup" and each["effect"] > 0 for each in reasons)


def test_the_page_shows_a_photos_regions(paths, records, browser):
    with running("app", paths.bundle) as url:
        wait_for(url)
        (page := browser.new_page()).goto(url)
        expect(answer := page.locator("[data-part=prediction]")).to_have_count(1)
        before = answer.inner_text()
        page.locator("input[type=file]").first.set_input_files(records[0]["photo"])
        expect(page.get_by_text("As the network sees it")).to_have_count(1)
        expect(answer).not_to_have_text(before)


def test_a_parcel_for_a_dask_worker_carries_the_encoders(paths, tmp_path):
    shutil.copytree(paths.bundle, tmp_path / BUNDLE)
    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    Reference.fit(dataset, split.train).save(tmp_path / REFERENCE)
    (tmp_path / "new.csv").write_text("size,note,photo\n1,the soup,\n")
    scored, _ = score_parcel(Scoring(tmp_path, tmp_path, ["new.csv"], False).packed("csv"))
    assert scored.rows == 1


def test_the_head_counts_where_no_row_is_held_out(root):
    model = {"kind": "cnn", "recipe": "tuned", "filters": [2], "pretrained": {"image": "dinov2"}}
    data = {"path": "shop", "target": "price", "drop": ["size", "note"], "image_size": [8, 8]}
    paths = build(root, data=data, model=model, split={"validation": 0}, train={"epochs": 1})
    assert "vectors" not in (paths.network / "summary.txt").read_text()
    assert read_json(paths.blend / "weights.json")[0]["a head on frozen vectors"] == 0.5


def test_drift_is_found_in_photos(paths, records):
    model = fourfold.load(paths.bundle)
    reference = Reference.fit(Dataset.open(paths.ingested), Split.open(paths.split).train)
    dark = [records[0] | {"photo": np.full((50, 50, 3), 9, np.uint8)}] * 60
    (watch := Watch(reference, model.features)).observe(model.encoder.read(dark))
    assert "photo" in {shift.column for shift in watch.shifts() if shift.drifted}


def test_an_encoder_moves_no_row_and_the_gate_compares_across_it(paths, root):
    plain = build(root, UP_TO_ENCODE[:3], model={"kind": "ann"})
    dataset, split = Dataset.open(plain.ingested), Split.open(plain.split)
    assert np.array_equal(dataset.row_hashes, Dataset.open(paths.ingested).row_hashes)
    assert np.array_equal(split.test, Split.open(paths.split).test)
    model, gate = fourfold.load(paths.bundle), gate_of(paths)
    assert np.isfinite(model.outputs_in(dataset, split.test)).all()
    released = Incumbent(1, model, KnownRows.of(dataset, split), [read_json(paths.metrics)])
    assert gate.rule(model, None).passes and not gate.rule(model, released).passes


def test_a_change_embeds_only_what_is_new(root, caplog):
    def embedded(**sections):
        caplog.clear()
        with caplog.at_level(logging.INFO, "fourfold"):
            build(root, UP_TO_ENCODE, **sections)
        return [line.split()[1] for line in caplog.messages if line.startswith("Embedded")]

    assert embedded() == ["199", "199"]
    assert embedded(split={"seed": 1}, encode={"outliers": "keep"}) == []
    write_shop(root / "shop", 203)
    assert embedded() == ["3", "3"]


def test_the_tower_stays_where_pixels_tell_or_a_setting_asks_for_it(root):
    def inputs(**sections):
        paths = build(root, UP_TO_ENCODE, **sections)
        return set(encoder_of(paths.encoded, Outline.open(paths.encoded).judged).layout.arrays)

    from sklearn.datasets import load_digits

    np.savez(root / "digits.npz", x=(digits := load_digits()).images[:300], y=digits.target[:300])
    model = {"kind": "cnn", "pretrained": {"image": "dinov2"}}
    assert inputs(data={"path": "digits.npz"}, model=model) == {"pixels", "vectors"}
    assert "pixels" not in inputs(model=model)
    assert "pixels" in inputs(model=model | {"recipe": "tuned", "filters": [4]})


@pytest.mark.slow
def test_fine_tuning_learns_what_the_frozen_encoder_hides_and_a_search_sees_none_of_it(root):
    random = np.random.default_rng(0)
    notes = [random.choice(WORDS.split(), 8) for _ in range(6000)]
    labels = ["yes" if "soup" in each or "map" in each else "no" for each in notes]
    pd.DataFrame({"note": map(" ".join, notes), "label": labels}).to_csv(root / "notes.csv")
    sections = {
        "data": {"path": "notes.csv", "target": "label", "text": "note"},
        "model": {"kind": "ann", "pretrained": {"text": "bert"}},
        "tune": {"method": "grid", "folds": 2, "space": {"model": {"units": [4, 8]}}},
    }

    def head_loss(**train):
        paths = build(root, (*UP_TO_ENCODE, "baselines"), train=train | {"epochs": 1}, **sections)
        rows = np.load(paths.encoded / "trial1/rows.npy")
        chances = np.load(paths.baselines / "0/head/held_out.npy")[:, 0]
        return np.square(chances - Dataset.open(paths.ingested).truths[0][rows]).mean()

    frozen = head_loss(folds=1)
    [before] = read_json((paths := PipelinePaths(root, "model")).pretrained / "encoders.json")[
        "encoders"
    ]
    assert head_loss(fine_tune=True) < 0.7 * frozen
    made = read_json(paths.pretrained / "encoders.json")
    assert made["frozen"] == [before] and made["encoders"][0]["fine_tuned"]
    run_stage(root, "tune", "model")
    assert (pd.read_csv(paths.trials)["status"] == "complete").sum() == 2


@pytest.mark.parametrize(
    ("sections", "said"),
    [
        ({"model": {"kind": "ann"}, "train": {"fine_tune": True}}, "names no encoder"),
        ({"train": {"fine_tune": True, "folds": 3}}, "only the validation rows can be held out"),
        ({"model": {"kind": "ann", "pretrained": {"text": "dinov2"}}}, "reads images, not texts"),
        (
            {"data": {"path": "shop", "target": "price", "drop": ["photo"]}},
            "no column holds images",
        ),
    ],
)
def test_settings_that_cannot_work_say_why(root, sections, said):
    with pytest.raises(FourfoldError, match=rf"params\.yaml.*{said}"):
        build(
            root,
            UP_TO_ENCODE,
            **{"model": {"kind": "ann", "pretrained": {"image": "dinov2"}}} | sections,
        )


def test_an_encoder_that_cannot_be_had_stops_the_run(root):
    with pytest.raises(PassingError, match=r"can't be downloaded.*hf download someone/model"):
        build(root, model={"kind": "ann", "pretrained": {"text": "someone/model"}})
    assert not PipelinePaths(root, "model").encoded.exists()


@pytest.fixture
def project(tmp_path, monkeypatch):
    shell(tmp_path, "fourfold init project --example empty")
    monkeypatch.chdir(with_encoders(tmp_path / "project"))
    return tmp_path / "project"


def test_add_writes_none_without_the_hub_and_dvc_sees_a_folder_change(project):
    words = "--data shop --target price --pretrained image=./dinov2"
    said = shell(project, f"fourfold add shop {words}")
    assert "can't be reached (HF_HUB_OFFLINE is set), so the texts get no pretrained" in said
    assert load_params(project).pipelines["shop"].model.encoders == {"image": "dinov2"}
    shell(project, "dvc repro embed@shop")
    shutil.copytree(project / "vit", project / "dinov2", dirs_exist_ok=True)
    assert "embed" in stages_run(said := shell(project, "dvc repro embed@shop"))
    assert "Embedded 199 of 200 images" in said


def test_add_pins_what_it_chooses_and_says_what_that_costs(project, hub, caplog):
    with caplog.at_level(logging.INFO, "fourfold"):
        add_pipeline(
            project, "shop", {"data": {"path": "shop", "target": "price"}, "split": {}}, None
        )
    chosen = load_params(project).pipelines["shop"].model.encoders
    assert chosen == {"text": choice.ENGLISH, "image": choice.PICTURES}
    assert "88 MB, licence apache-2.0" in caplog.text
    shell(project, "fourfold add bare --data shop --target price --pretrained none")
    assert load_params(project).pipelines["bare"].model.pretrained is None
