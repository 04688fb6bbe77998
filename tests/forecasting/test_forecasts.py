"""Whole forecasting pipelines, through each way of asking them."""

import os
import re
import shutil

import httpx
import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.commands.challengers import challenger_of
from fourfold.tasks.commands.live import follow_labels
from fourfold.tasks.commands.score import new_batches, open_inbox, score
from fourfold.tasks.graph import STEPS
from fourfold.tasks.machinery.runner import run_stage
from made_series import FORECAST, SHOPS, forecasting, sales, to_forecast
from playwright.sync_api import expect
from projects import digests, editing_params, shell
from served import fourfold_command, running, wait_for
from stand_ins import release_build

import fourfold
from fourfold.core.disk import read_json
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.releases.listing import releases_text
from fourfold.releases.scoring import Scoring
from fourfold.releases.store import Releases

pytestmark = pytest.mark.xdist_group("forecasts")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return forecasting(tmp_path_factory.mktemp("shops"), sales())


@pytest.fixture(scope="module")
def model(built):
    return fourfold.load(built.bundle)


@pytest.fixture(scope="module")
def release(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    shutil.copytree(built.bundle, folder / "bundle")
    challenger_of(built).keep(folder)
    return folder


def test_it_forecasts_each_shop_with_its_offers(model):
    found, truth = model.predict(to_forecast()), sales(307).groupby("shop").tail(7)
    assert list(found) == ["shop", "day", "prediction", "prediction_low", "prediction_high"]
    assert found["shop"].tolist() == truth["shop"].tolist()
    assert found["day"].dt.strftime("%Y-%m-%d").tolist() == truth["day"].tolist()
    assert np.abs(found["prediction"] / truth["sold"].to_numpy() - 1).mean() < 0.1
    with_and_without = [
        model.predict(to_forecast().assign(offer=planned))
        for planned in (
            to_forecast().eval("offer * (sold == sold) + (sold != sold)"),
            to_forecast().eval("offer * (sold == sold)"),
        )
    ]
    assert (with_and_without[0]["prediction"] > 1.2 * with_and_without[1]["prediction"]).all()
    widths = (found["prediction_high"] - found["prediction_low"]).to_numpy().reshape(3, 7)
    assert (np.diff(widths) >= -1e-9).all()


def test_the_scores_follow_from_the_listed_backtests(built):
    listed, metrics = pd.read_csv(built.predictions), read_json(built.metrics)
    actual = listed.merge(sales(), on=["shop", "day"])
    np.testing.assert_allclose(actual["actual"], actual["sold"])
    misses = (listed["prediction"] - listed["actual"]).abs()
    origins = pd.to_datetime(listed["day"]) - pd.to_timedelta(listed["steps_ahead"], "D")
    history = sales().assign(day=lambda rows: pd.to_datetime(rows["day"])).set_index("day")
    scales = history.groupby("shop")["sold"].apply(lambda y: y.diff(7).abs().expanding().mean())
    expected = {
        "mase": np.mean(misses.to_numpy() / scales[[*zip(listed["shop"], origins, strict=True)]]),
        "smape": (200 * misses / (listed["prediction"] + listed["actual"])).mean(),
        "rmse": (misses**2).mean() ** 0.5,
        "mae": misses.mean(),
        "coverage": listed["actual"].between(listed.prediction_low, listed.prediction_high).mean(),
    }
    assert metrics["test"] == pytest.approx(expected, rel=1e-4)
    assert 0.8 < metrics["test"]["coverage"] < 0.98
    assert metrics["test"]["mase"] < 0.6 * metrics["baselines"]["seasonal_naive"]["mase"]
    assert all(f"{each}: the series" in built.report.read_text() for each in ("best", "worst"))


def test_the_report_fits_a_phone_and_scores_the_training_period(built, browser):
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto(built.report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#baselines table").bounding_box()["width"] < 360
    cells = page.locator(".gaps td").all_inner_texts()
    training, held_out, _ = (float(cell.split()[0]) for cell in cells)
    assert held_out == pytest.approx(read_json(built.metrics)["validation"]["mase"], abs=1e-3)
    assert 0.5 < training / held_out < 2


def test_later_values_change_no_earlier_forecast(built, tmp_path):
    frame, cutoff = sales(), "2023-10-01"
    frame.loc[frame["day"] >= cutoff, ["sold", "rain"]] *= -7
    before, after = (
        pd.read_csv(paths.predictions).drop(columns="actual")
        for paths in (built, forecasting(tmp_path, frame))
    )
    origins = pd.to_datetime(before["day"]) - pd.to_timedelta(before["steps_ahead"], "D")
    is_earlier = origins < cutoff
    assert 100 < is_earlier.sum() < len(before)
    pd.testing.assert_frame_equal(before[is_earlier], after[is_earlier], check_exact=True)
    assert not before.equals(after)


def test_every_interface_gives_the_same_forecast(built, model, tmp_path):
    history, expected = to_forecast(), model.predict(to_forecast())
    history.sample(frac=1, random_state=0).to_csv(file := tmp_path / "history.csv", index=False)
    done = fourfold_command("predict", built.bundle, file, "-o", tmp_path / "out.csv")
    assert "Wrote 21 prediction(s)" in done.stdout, done.stderr
    with running("serve", built.bundle) as url, httpx.Client(base_url=url, trust_env=False) as http:
        served = http.post(
            "/predict",
            content=f'{{"rows": {history.to_json(orient="records")}}}',
            headers={"Content-Type": "application/json"},
        )
        assert http.get("/model").json()["forecast"]["horizon"] == 7
        assert "prediction_low" in http.get("/openapi.json").text
        refused = http.post("/predict", json={"rows": history[:3].to_dict("records")})
    assert refused.status_code == 422
    assert "needs 7 or more past values" in refused.text
    answers = [pd.read_csv(tmp_path / "out.csv"), pd.DataFrame(served.json()["predictions"])]
    for found in [model.predict(file), *answers]:
        found["day"] = pd.to_datetime(found["day"])
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-5)


def test_a_new_and_short_series_gets_a_forecast_of_its_own_size(model):
    history = to_forecast()
    new = history.query("shop == 'south'").tail(10).assign(shop="east")
    found = model.predict(pd.concat([history, new])).groupby("shop")["prediction"].mean()
    assert 0.5 < found["east"] / SHOPS["south"] < 2
    alone = model.predict(history.query("shop == 'west'"))["prediction"].mean()
    assert found["west"] == pytest.approx(alone, rel=1e-5)


@pytest.mark.parametrize(
    ("history", "words"),
    [
        (
            sales(),
            "needs 'offer' for 7 steps ahead, and the series 'north' has no row for 2023-10-29",
        ),
        (pd.concat([to_forecast(), sales()[:1]]), "second row for the series 'north'"),
        (to_forecast().drop(columns="rain"), "rain"),
    ],
    ids=range(3),
)
def test_a_history_that_will_not_do_is_named(model, history, words):
    with pytest.raises(FourfoldError, match=words):
        model.predict(history)


def test_the_page_draws_a_forecast(built, model, browser, tmp_path):
    to_forecast().to_csv(file := tmp_path / "history.csv", index=False)
    with running("app", built.bundle) as url, browser.new_page() as page:
        wait_for(url)
        page.goto(url)
        page.locator("input[type=file]").set_input_files(file)
        expect(page.locator('img[src^="data:image/svg"]')).to_be_visible()
        with page.expect_download() as download:
            page.get_by_text("Download all 21 forecasts").click()
        found = pd.read_csv(download.value.path())
    np.testing.assert_allclose(found["prediction"], model.predict(file)["prediction"], rtol=1e-5)


@pytest.mark.parametrize("kind", ["ann", "rnn", "cnn"])
def test_each_family_learns_alone(tmp_path, kind):
    model, train = {"kind": kind, "recipe": "tuned", "blend": False}, {"epochs": 2, "refit": False}
    metrics = read_json(forecasting(tmp_path, sales(), model=model, train=train).metrics)
    assert "network" not in metrics
    assert metrics["test"]["mase"] < 0.7 * metrics["baselines"]["seasonal_naive"]["mase"]


def test_counts_that_are_mostly_zero_get_their_mean(tmp_path):
    items, days = np.divmod(np.arange(20 * 150), 150)
    counts = np.random.default_rng(0).poisson(0.1 + items / 50)
    frame = pd.DataFrame({"item": items, "t": days, "sold": counts})
    forecast = {"time": "t", "horizon": 5, "series": ["item"]}
    paths = forecasting(tmp_path, frame, forecast)
    found = fourfold.load(paths.bundle).predict(frame)
    assert read_json(paths.evaluation)["metric"] == "rmse"
    assert found["prediction"].mean() == pytest.approx(counts.mean(), rel=0.25)
    assert found["prediction_low"].min() == 0


def test_the_gate_weighs_a_retrain(built, release, tmp_path):
    assert challenger_of(built).rule(None, 0).passes
    released = fourfold.load(release / "bundle")
    same = challenger_of(built).rule(released, 1)
    assert (same.passes, same.comparisons["release 1"].outcome) == (False, "ties")

    blind = forecasting(
        tmp_path / "blind",
        sales(303),
        FORECAST | {"known": []},
        train={"epochs": 1, "refit": False},
    )
    assert "It is worse than release 1" in challenger_of(blind).rule(released, 1).reason

    frame = sales(700)
    later = frame["day"] > "2023-11"
    frame.loc[later, "sold"] /= np.where(frame["offer"], 3, 1)[later]  # offers now repel
    ruling = challenger_of(forecasting(tmp_path / "later", frame)).rule(released, 1)
    assert ruling.passes
    assert "Release 1 has decayed" in ruling.reason


@pytest.mark.parametrize("is_disturbed", [False, True])
def test_scoring_watches_the_error_since_the_release(release, tmp_path, is_disturbed):
    history = to_forecast(400)
    luck = np.random.default_rng(0).uniform(0.5, 1.5, len(history))
    history["sold"] *= np.where((history["day"] > "2023-11") & is_disturbed, luck, 1)
    history.to_csv(tmp_path / "new.csv", index=False)
    scored = Scoring(release, tmp_path, ["new.csv"], is_loose=False).run(tmp_path / "out.csv")
    assert (scored.rows, len(scored.shifts), scored.has_drifted) == (21, 1, is_disturbed)
    assert (scored.live.metric, scored.live.has_fallen) == ("mase", is_disturbed)


def test_a_scored_history_gives_the_release_a_live_score(built, tmp_path):
    release_build(built, tmp_path, "mase")
    paths = PipelinePaths(tmp_path, built.name)
    with open_inbox(paths, "in", None) as inbox:
        to_forecast(400).to_csv(inbox.inputs / "new.csv", index=False)
        os.utime(inbox.inputs / "new.csv", (0, 0))  # spares the wait for files to settle
        score(inbox, *new_batches(paths, inbox))
        assert not follow_labels(paths, inbox, [], []).has_fallen
    assert re.search(r"sold +all \d+ +MASE", releases_text(Releases.open(tmp_path, built.name)))


def test_from_add_through_a_search_to_a_release(root):
    sales().to_csv(root.parent / "sales.csv", index=False)
    add = "fourfold add sales --data ../sales.csv --target sold --forecast 7 --time day"
    assert "--series COLUMN" in shell(root, add, status=1)
    assert "A season of 7 steps" in shell(root, f"{add} --series Shop --known offer")
    with editing_params(root) as params:
        pipeline = params["pipelines"]["sales"]
        assert FORECAST.items() <= dict(pipeline["forecast"]).items()
        pipeline["train"]["epochs"] = 2
        pipeline["tune"] = {"folds": 2, "space": {"train": {"learning_rate": [0.003, 0.5]}}}
    assert "chose train.learning_rate 0.003" in shell(root, "dvc repro")
    assert "Released sales@1. It beats the naive forecast" in shell(root, "fourfold promote sales")
    assert "MASE" in shell(root, "fourfold releases sales")
    shutil.rmtree(root / ".fourfold/sales/checkpoint", ignore_errors=True)
    first = digests(root / "artifacts/sales/bundle")
    for step in list(STEPS)[list(STEPS).index("train") :]:
        run_stage(root, step, "sales")
    assert digests(root / "artifacts/sales/bundle") == first
