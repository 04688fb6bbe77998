"""A project that the first release of Fourfold made, under today's code.

Its pipeline `table` was released after 1, 2 and 20 epochs, and the last release was rolled back.
Its dvc.yaml has a stage of the user's own.
"""

import json
import shutil
import tarfile
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.graph import dvc_yaml
from projects import digests, editing_params, reproduce, shell, stages_run
from ruamel.yaml import YAML
from served import running
from sklearn.metrics import log_loss

import fourfold
from fourfold.core.paths import PipelinePaths
from fourfold.data.splitting import Split
from fourfold.model.manifest import FORMAT_VERSION
from fourfold.releases.scoring import Scoring
from fourfold.releases.store import Releases

pytestmark = pytest.mark.xdist_group("released-project")

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "project-with-releases.tar.xz"


def unpacked(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder / "project"


@pytest.fixture
def old(tmp_path):
    return unpacked(tmp_path)


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    root = unpacked(tmp_path_factory.mktemp("rebuilt"))
    (root / "scores.json").unlink()
    # That dvc.yaml has no `versions` stage, so DVC alone can't notice the upgrade.
    shell(root, "fourfold stage versions && dvc repro")
    return root


def answering(root):
    return Releases.open(root, "table").current.number


def held_out_rows(root):
    lines = pd.read_csv(PipelinePaths(root, "table").predictions)["row"]
    return pd.read_csv(root / "data/raw/table.csv").iloc[lines - 2]


def test_its_releases_are_listed(old):
    listed = [line.split() for line in shell(old, "fourfold releases table").splitlines()]
    assert listed[1][:3] == ["3", "rolled", "back"]
    assert listed[2][:3] == ["2", "released", "be49558b457a"]
    assert listed[3][0] == "1"


def test_its_releases_answer_as_they_did(old, monkeypatch):
    monkeypatch.chdir(old)
    rows = held_out_rows(old)
    for which, loss in (("1", 0.598048), ("released", 0.46274), ("3", 0.317108)):
        chances = fourfold.load(f"table@{which}").predict(rows)["probability_yes"]
        assert log_loss(rows["left"], chances) == pytest.approx(loss, abs=1e-5)


def test_its_release_is_served(old):
    rows = held_out_rows(old)[:5]
    with running("serve", "table@released", cwd=old) as address:
        request = Request(
            f"{address}/predict",
            f'{{"rows": {rows.to_json(orient="records")}}}'.encode(),
            {"Content-Type": "application/json"},
        )
        with build_opener(ProxyHandler({})).open(request) as response:
            served = pd.DataFrame(json.load(response)["predictions"])
    expected = fourfold.load(old / "releases/table/2/bundle").predict(rows)
    np.testing.assert_allclose(served["probability_yes"], expected["probability_yes"], atol=1e-6)


def test_its_release_still_notices_drift(old, tmp_path):
    rows = held_out_rows(old)
    rows.assign(age=rows["age"] + 40).to_csv(tmp_path / "new.csv", index=False)
    scoring = Scoring(old / "releases/table/2", tmp_path, ["new.csv"], is_loose=False)
    shifts = scoring.run(tmp_path / "answers.csv").shifts
    assert [shift.column for shift in shifts if shift.drifted] == ["age"]


def test_it_builds_and_keeps_the_users_stage(old, rebuilt):
    before, after = ((root / "dvc.yaml").read_text() for root in (old, rebuilt))
    assert before[before.index("  # Mine: keep") :] in after
    assert (rebuilt / "scores.json").read_bytes() == (
        rebuilt / "artifacts/table/metrics.json"
    ).read_bytes()
    assert fourfold.load(rebuilt / "artifacts/table/bundle").manifest.version == FORMAT_VERSION
    was, now, fresh = (
        YAML(typ="safe").load(text)["stages"] for text in (before, after, dvc_yaml())
    )
    assert was != now == fresh | {"scores": was["scores"]}
    assert set(stages_run(shell(rebuilt, "dvc repro"))) <= {"versions"}


def test_under_the_old_stages_it_asks_for_a_second_run_which_builds(old):
    with editing_params(old) as params:
        params["pipelines"]["table"]["train"]["epochs"] = 3
    assert "Run `dvc repro` again" in " ".join(shell(old, "dvc repro", status=255).split())
    shell(old, "dvc repro")
    assert fourfold.load(old / "artifacts/table/bundle").manifest.version == FORMAT_VERSION


def test_it_holds_back_promotes_and_rolls_back(old, rebuilt, tmp_path):
    root = shutil.copytree(rebuilt, tmp_path / "copy")
    first = digests(root / "releases/table/1")
    assert "since a rollback" in shell(root, "fourfold promote table", status=1)
    assert answering(root) == 2
    shell(root, "fourfold rollback table")
    assert answering(root) == 1

    with editing_params(root) as params:
        params["pipelines"]["table"]["model"]["units"] = 16
        params["pipelines"]["table"]["train"]["epochs"] = 8
    reproduce(root)
    printed = " ".join(shell(root, "fourfold promote table", status=1).split())
    assert "It ties with release 1" in printed
    # The rows were split anew, so only those that both held out are fair.
    before, after = (Split.open(PipelinePaths(each, "table").split) for each in (old, root))
    fair = np.intersect1d(before.test, np.concatenate([after.test, after.validation]))
    assert f"on {len(fair)} held-out rows" in printed
    assert "Released table@4" in shell(root, "fourfold promote table --force")
    assert answering(root) == 4

    shell(root, "fourfold rollback table")
    assert answering(root) == 1
    assert digests(root / "releases/table/1") == first
