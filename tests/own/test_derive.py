"""Columns that SQL derives: what is refused, what they hold, and that callers never send them."""

import json

import httpx
import numpy as np
import pandas as pd
import pytest
from served import running
from small_pipelines import build

import fourfold
from fourfold.core.errors import SettingError
from fourfold.data.encoder import Encoder
from fourfold.data.ingestion import ingest
from fourfold.data.splitting import split_rows
from fourfold.data.sql import RefusedSql, sealed_cursor
from fourfold.evaluation.drift import Reference, Watch
from fourfold.params.data import DataSettings
from fourfold.params.encode import EncodePlan
from fourfold.params.split import SplitSettings

pytestmark = pytest.mark.xdist_group("derive")


def flats(rows=400):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "asking": random.uniform(100, 900, rows).round(1),
            "rooms": random.integers(0, 6, rows),
            "home town": random.choice(["Oslo", "Lima"], rows),
            "lift": random.choice(["yes", "no"], rows),
            "listed": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(99, size=rows), "D"),
            "email": [f"p{row}@{'ab'[row % 2]}.example" for row in range(rows)],
        }
    )
    is_cheap = frame["asking"] < 170 * frame["rooms"]
    return frame.assign(sold=np.where(is_cheap, "yes", "no"))


def ingested(root, derive, frame=None, **data):
    (flats() if frame is None else frame).to_csv(root / "rows.csv", index=False)
    settings = DataSettings(path="rows.csv", target="sold", derive=derive, **data)
    return ingest(root, settings, None, {}, root / "ingested")


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("sold = 'yes'", "reads the target"),
        ("SOLD.upper()", "reads the target"),
        ("list_transform([1], lambda x: x + length(sold))[1]", "reads the target"),
        ("asking / avg(asking)", "only its own row"),
        ("geomean(asking)", "only its own row"),
        ("lag(asking) OVER ()", "has a window"),
        ("(SELECT max(c0) FROM given)", "has a subquery"),
        ("asking + length(read_text('rows.csv'))", "no function of one row"),
        ("unnest([asking, rooms])", "no function of one row"),
        ("asking FROM 'rows.csv'", "one expression"),
        ("asking; SELECT 1", "one expression"),
        ("asking, rooms", "one expression"),
        ("home town", "double quotes"),
        ("columns(*)", "name each column"),
        ("asking * random()", "different times"),
        ("now() - listed", "different times"),
        ("current_date - listed", "different times"),
        ("age(listed)", "different times"),
        ("listed > ago(INTERVAL 1 DAY)", "different times"),
        ("askin / 2", "Did you mean 'asking'"),
        ("sqroot(asking)", "Did you mean 'sqrt'"),
        ("asking +", "no SQL expression"),
        ("email * 2", "email is a category"),
        ("[asking]", "must give a number"),
        ("email::INTEGER", "no value in any row"),
        ("new + asking", "depends on itself"),
        ("'asking'", "reads no column"),
    ],
)
def test_what_is_refused(tmp_path, sql, words):
    with pytest.raises(SettingError, match=words) as caught:
        ingested(tmp_path, {"new": sql})
    assert caught.value.key == "data.derive.new"


def test_the_engine_itself_reaches_no_file(tmp_path):
    (path := tmp_path / "own.csv").write_text("a\n1\n")
    with pytest.raises(RefusedSql, match="disabled"), sealed_cursor() as cursor:
        cursor.execute(f"SELECT * FROM read_csv('{path}')").fetchall()


def test_the_target_cannot_come_back_by_another_name(tmp_path):
    with pytest.raises(SettingError, match="another column"):
        ingested(tmp_path, {"Sold": "asking"})
    frame = flats().assign(paid=lambda rows: np.where(rows["sold"] == "yes", rows["asking"], 0))
    with pytest.raises(SettingError, match="'new' is only that again"):
        ingested(tmp_path, {"new": "paid > 0"}, frame, drop=["paid"])


def test_values_are_those_of_the_typed_cells(tmp_path):
    derive = {
        "dear": "per_room > 200 AND lift",
        "per_room": "Asking / rooms -- blank where there are none",
        "size": "ln(rooms)",
        "local": "\"home town\" = 'Oslo'",
        "host": "split_part(email, '@', 2)",
        "waited": "TIMESTAMP '2024-06-01' - listed",
        "month": "date_trunc('month', listed)",
        "day": "dayofweek(listed)",
    }
    dataset = ingested(tmp_path, derive, types={"day": "category"}, drop=["size"])
    fitted = Encoder.fit(dataset, np.arange(300), EncodePlan(crosses=True))
    encoder = Encoder.from_json(json.loads(json.dumps(fitted.to_json())))
    row = {"asking": "900", "rooms": 3, "home town": " OSLO", "lift": "Y", "email": "x@b.example"}
    records = [row | {"listed": "2024-05-30 12:00"}, dict.fromkeys([*row, "listed"])]
    rows = encoder.completed(encoder.read([*records, records[0] | {"rooms": 0}]))

    assert {each.name: each.values(rows[each.name]) for each in encoder.derived} == {
        "dear": ["true", None, None],
        "per_room": [300, None, None],
        "local": ["true", None, "true"],
        "host": ["b.example", None, "b.example"],
        "waited": [1.5, None, 1.5],
        "month": ["2024-05-01", None, "2024-05-01"],
        "day": ["4", None, "4"],
    }
    assert encoder.unseen(encoder.read([row | {"listed": None}])) == {}
    assert len(encoder.transform(encoder.read(flats()[:0]))["features"]) == 0


def test_the_test_rows_stay_the_same(tmp_path):
    def tested(derive, **data):
        return set(split_rows(ingested(tmp_path, derive, **data), SplitSettings()).test.tolist())

    derive = {"per_room": "asking / rooms", "host": "email[-9:]"}
    assert tested(None) == tested(derive) == tested(derive, drop=["asking", "rooms"])


def test_callers_send_only_the_raw_columns(tmp_path):
    frame, derive = flats(), {"spare": "170 * rooms - asking"}
    paths = build(tmp_path, frame, "sold", data={"derive": derive, "drop": ["asking", "rooms"]})
    model, raw = fourfold.load(paths.bundle), frame.drop(columns=["sold", "email"])
    answers = model.predict(raw)
    assert (answers["prediction"] == frame["sold"]).mean() > 0.95
    assert model.predict(tmp_path / "rows.csv")["prediction"].tolist() == [*answers["prediction"]]

    row = json.loads(raw[:1].astype({"listed": str}).to_json(orient="records"))
    with (
        running("serve", paths.bundle) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        [served] = client.post("/predict?explain=true", json={"rows": row}).json()["predictions"]
    assert served["probability_yes"] == pytest.approx(answers["probability_yes"][0], abs=1e-5)
    assert served["reasons"][0]["column"] in ("asking", "rooms")
    assert "170 * rooms - asking" in (paths.bundle / "model_card.md").read_text()
    assert "derived as 170 * rooms - asking" in paths.report.read_text()

    watch = Watch(Reference.fit(ingested(tmp_path, derive), np.arange(400)), model.features)
    watch.observe(model.encoder.read(raw.assign(asking=raw["asking"] * 3)))
    assert [shift.column for shift in watch.shifts() if shift.drifted] == ["asking"]
