import os
import shutil
from itertools import count

import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.commands.live import follow_labels
from fourfold.tasks.commands.score import new_batches, open_inbox, score
from sklearn.metrics import roc_auc_score
from small_pipelines import build, customers
from stand_ins import release_build

import fourfold
from fourfold.core.disk import read_json
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.files.cells import Coded
from fourfold.params.schedules import Schedule
from fourfold.releases.listing import releases_text
from fourfold.releases.live.truths import read_truths
from fourfold.releases.store import Releases
from fourfold.targets.amount import Amount
from fourfold.targets.classes import ManyClasses, TwoClasses
from fourfold.targets.tags import Tags

pytestmark = pytest.mark.xdist_group("live_scores")

FLIPPED = {"yes": "no", "no": "yes"}


@pytest.fixture(scope="module")
def released(trained_project, tmp_path_factory):
    root = tmp_path_factory.mktemp("live")
    for name, metric in {"table": "roc_auc", "values": "rmse", "texts": "accuracy"}.items():
        release_build(PipelinePaths(trained_project, name), root, metric)
    return root


class Desk:
    """Delivers files, each later than the last, and runs what a schedule runs."""

    def __init__(self, root, source):
        self.root, self.source, self.clock = root, source, count(1000)

    def rows(self, name="table"):
        frame = pd.read_csv(self.source / f"data/raw/{name}.csv")
        return frame.assign(id=[f"+47 {number}" for number in range(len(frame))])

    def deliver(self, name, frame):
        (path := self.root / name).parent.mkdir(exist_ok=True)
        frame.to_parquet(path) if name.endswith(".parquet") else frame.to_csv(path, index=False)
        os.utime(path, (next(self.clock),) * 2)

    def run(self, name="table", key=(), **options):
        paths = PipelinePaths(self.root, name)
        with open_inbox(paths, "in", "out", **options) as inbox:
            found = new_batches(paths, inbox, list(key))
            for each in [each for each in found if not each.is_of_labels]:
                score(inbox, each)
            delivered = [each.files[0] for each in found if each.is_of_labels]
            return follow_labels(paths, inbox, list(key), delivered)

    def scores(self):
        found = read_json(self.root / "out/live/scores.json")["scores"]
        return {each["labels"]: each for each in found}


@pytest.fixture
def desk(released, trained_project, tmp_path):
    return Desk(shutil.copytree(released, tmp_path / "project"), trained_project)


@pytest.mark.parametrize("format", ["csv", "csv.gz", "parquet", "json", "xlsx"])
def test_later_labels_find_their_predictions(desk, format):
    rows = desk.rows()
    desk.deliver("in/monday.csv", rows.drop(columns="left"))
    assert not desk.run(key=["ID"], format=format).markdown
    next(desk.root.glob(f"out/*.{format}")).unlink()
    labels = rows.sample(300, random_state=0)
    desk.deliver("in/labels.parquet", labels[["left", "id"]])
    assert not desk.run(key=["ID"], format=format).has_fallen
    chances = fourfold.load(desk.source / "artifacts/table/bundle").predict(labels)
    expected = roc_auc_score(labels["left"], chances["probability_yes"])
    live = desk.scores()["all"]
    assert (live["rows"], live["value"]) == (300, pytest.approx(expected, abs=1e-5))
    assert live["low"] < live["value"] < live["high"]
    assert (
        live["test"] == read_json(desk.source / "artifacts/table/metrics.json")["test"]["roc_auc"]
    )


def test_flipped_labels_raise_one_alarm_even_after_many_good_ones(desk):
    rows = desk.rows()
    desk.deliver("in/good.csv", pd.concat([rows] * 10))
    assert not desk.run().has_fallen
    desk.deliver("in/bad.csv", rows[:40].replace({"left": FLIPPED}))
    assert desk.run().has_fallen
    assert {k: v["has_fallen"] for k, v in desk.scores().items()} == {"all": False, "latest": True}
    lines = releases_text(Releases.open(desk.root, "table")).splitlines()
    assert ["latest 40" in line for line in lines if "FALLEN" in line] == [True]
    assert not desk.run().has_fallen
    assert len((desk.root / "out/live/history.jsonl").read_text().splitlines()) == 3


@pytest.mark.parametrize(("name", "target"), [("values", "price"), ("texts", "topic")])
def test_amounts_and_many_classes_are_watched(desk, name, target):
    rows = desk.rows(name)
    desk.deliver("in/rows.csv", rows)
    assert not desk.run(name, ["id"]).has_fallen
    wrong = rows.assign(**{target: np.random.default_rng(0).permutation(rows[target])})
    desk.deliver("truth/corrected.csv", wrong)
    assert desk.run(name, ["id"], labels="truth").has_fallen
    assert desk.scores()["all"]["rows"] == len(rows)


def test_a_label_goes_to_its_keys_last_prediction_or_waits_for_one(desk):
    rows = desk.rows()
    first, second = rows[:200], rows[200:].assign(id=rows["id"][:200].to_numpy())
    desk.deliver("truth/early.csv", first[:50][["id", "left"]])
    assert not desk.run(key=["id"], labels="truth").markdown
    for month, part in enumerate([first, second]):
        desk.deliver(f"in/{month}.csv", part.drop(columns="left"))
        desk.deliver(f"truth/{month}.csv", part[["id", "left"]][0 if month else 50 :])
    desk.run(key=["id"], labels="truth")
    assert (desk.scores()["all"]["rows"], desk.scores()["all"]["value"] > 0.95) == (400, True)


def test_a_key_that_is_set_later_reaches_old_predictions(desk):
    rows = desk.rows().assign(id=range(400))
    desk.deliver("in/monday.csv", rows.drop(columns="left"))
    desk.run()
    desk.deliver("truth/good.csv", rows[["id", "left"]].astype({"id": float}))
    desk.deliver("truth/bad.csv", rows[["age", "left"]])
    [failure] = desk.run(key=["id"], labels="truth").failures
    assert failure.startswith("bad.csv: A file of labels needs the key 'id'")
    assert desk.scores()["all"]["rows"] == 400


def test_rows_keep_their_weights_and_their_own_thresholds(desk, tmp_path):
    rows = customers(600).assign(size=np.arange(600) % 7 + 1)
    evaluate = {"costs": {"false_positive": 5, "false_negative": "income"}, "metric": "accuracy"}
    built = build(tmp_path / "built", rows[:300], data={"weight": "size"}, evaluate=evaluate)
    release_build(built, desk.root, "accuracy")
    desk.deliver("in/new.csv", new := rows[300:])
    desk.run("model")
    are_right = fourfold.load(built.bundle).predict(new)["prediction"] == new["left"]
    expected = np.average(are_right, weights=new["size"])
    assert desk.scores()["all"]["value"] == pytest.approx(expected, abs=1e-5)


def test_a_few_labels_or_one_class_raise_no_false_alarm(desk):
    rows = desk.rows()
    desk.deliver("in/few.csv", rows[:20].replace({"left": FLIPPED}))
    assert not desk.run().has_fallen
    desk.deliver("in/few.csv", rows[rows["left"] == "no"])
    desk.run()
    assert (desk.scores()["latest"]["metric"], desk.scores()["latest"]["has_fallen"]) == (
        "accuracy",
        False,
    )


@pytest.mark.parametrize(
    ("target", "labels", "truths", "odd"),
    [
        (TwoClasses("y", [0, 1]), ["1.0", "False", "NA", "soon"], [1, 0, -1, -1], 1),
        (ManyClasses("y", ["a", "b", "NA"]), ["B", "new", "NA", "?"], [1, 3, 2, -1], 0),
        (Tags("y", ["a", "b"]), ["b|a", "[]", "NA"], [[1, 1], [0, 0], [-1, -1]], 0),
        (Amount("y"), ["$1,200.50", "$3", "NA", "soon"], [1200.5, 3, np.nan, np.nan], 1),
    ],
)
def test_labels_are_read_as_training_read_them(target, labels, truths, odd):
    _, found, is_odd = read_truths(target, Coded.of(labels), {}, ",")
    np.testing.assert_equal(found, truths)
    assert is_odd.sum() == odd


def test_labels_need_a_key_and_a_folder_of_their_own(desk):
    with pytest.raises(ValueError, match="needs `key`"):
        Schedule(score="table", every="1h", inputs="in", labels="truth")
    with pytest.raises(FourfoldError, match="Give `labels` a folder of its own"):
        desk.run(key=["id"], labels="in")
