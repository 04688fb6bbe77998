import json
import re
import shutil

import pandas as pd
import pytest
from fourfold.cli.main import main
from fourfold.tasks.commands.contrast import contrast
from fourfold.tasks.machinery.dvc_repo import opened
from fourfold.tasks.machinery.runner import run_stage
from fourfold.tasks.machinery.versioning import stages_of
from projects import commit_all, copy_with_table_only, editing_params, reproduce, shell

from fourfold.core.disk import read_json

pytestmark = pytest.mark.xdist_group("notebook")
EXPERIMENTS = {
    "nudged": {"evaluate": {"metric": "accuracy", "threshold": 0.45}},
    "timid": {"evaluate": {"metric": "accuracy", "threshold": 0.97}},
    "resplit": {"evaluate": {"metric": "accuracy", "threshold": 0.5}, "split": {"seed": 1}},
}


@pytest.fixture(scope="module")
def experiments(trained_project, tmp_path_factory):
    """A commit, three experiments on it, and the commit's build in the workspace."""
    root = copy_with_table_only(trained_project, tmp_path_factory.mktemp("compare") / "project")
    shell(root, "git config user.name Test && git config user.email test@localhost")

    def build(sections):
        with editing_params(root) as params:
            params["pipelines"]["table"].update(sections)
        reproduce(root)

    build(
        {
            "evaluate": {"metric": "accuracy", "threshold": 0.5},
            "train": {"epochs": 20, "learning_rate": 0.01, "seed": 42},
        }
    )
    commit_all(root)
    for name, sections in EXPERIMENTS.items():
        build(sections | {"train": {"epochs": 20, "learning_rate": 0.01}})
        with opened(root) as repo:
            repo.experiments.save(name=name)
    shell(root, "git reset -q --hard")
    with opened(root) as repo:
        repo.checkout(force=True)
    return root


@pytest.fixture
def compare(experiments, root, capsys):
    """Runs the command in a copy of the project, and gives each line by its first word."""
    shutil.copytree(experiments, root / "copy", symlinks=True)

    def run(*words, status=0):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(root / "copy" / "data")
            capsys.readouterr()
            assert main(["compare", *words]) == status
        printed = "".join(capsys.readouterr())
        assert max(map(len, printed.splitlines())) <= 100
        return {line.split()[0]: line for line in printed.splitlines() if line}

    return run


def test_it_ranks_by_validation_and_says_what_is_beyond_chance(compare, experiments):
    lines, commit = compare(), shell(experiments, "git rev-parse --short HEAD").strip()
    headings = ["name", "split.seed", "threshold", "validation", "test", "against current"]
    assert re.split("  +", lines["name"]) == headings
    rows = [re.split("  +", line) for key, line in lines.items() if key in (commit, *EXPERIMENTS)]
    validation = [float(row[3]) for row in rows]
    assert len(rows) == 4 and validation == sorted(validation, reverse=True)
    score = read_json(experiments / "artifacts/table/metrics.json")["test"]["accuracy"]
    assert lines[commit].endswith(f"{score:.4f}  current")
    assert lines["timid"].endswith("worse")
    assert lines["nudged"].endswith("within chance")
    assert lines["resplit"].endswith("within chance*")
    assert "ROC AUC" in compare("table", "--metric", "roc_auc")["table:"]


def test_the_resamples_are_those_of_the_reported_interval(experiments):
    folder = experiments / "artifacts/table"
    first, *scores = read_json(folder / "resamples.json")["scores"]["roc_auc"]
    reported = read_json(folder / "evaluation.json")["test"]["roc_auc"]
    found = [first, *pd.Series(scores).quantile([0.025, 0.975])]
    assert found == pytest.approx(list(reported.values()), abs=1e-5)


def test_it_follows_the_cache_and_does_without_it(compare, root):
    (root / "copy/.dvc/cache").rename(root / "elsewhere")
    assert compare()["timid"].endswith("not here")
    (root / "copy/.dvc/config.local").write_text("[cache]\n    dir = ../../elsewhere\n")
    assert compare()["timid"].endswith("worse")


def test_a_run_that_stopped_halfway_is_left_out(compare, root):
    with editing_params(root / "copy") as params:
        params["pipelines"]["table"]["train"]["epochs"] = 77
    with stages_of(root / "copy", ["table"]) as stages:
        for stage in list(stages)[:2]:
            stage.reproduce(run_stage)
    assert "epochs: 77" in (root / "copy/dvc.lock").read_text()
    lines = compare()
    assert "workspace" not in lines and "epochs" not in lines["name"]
    assert "The workspace has no finished build" in json.dumps(lines)


def test_mistakes_are_explained(compare, root):
    assert "Did you mean 'table'?" in compare("tabel", status=1)["error:"]
    assert "Did you mean 'roc_auc'?" in compare("--metric", "rocauc", status=1)["error:"]
    shutil.rmtree(root / "copy/.git")
    assert compare()["workspace"].endswith("current")
    (root / "copy/dvc.lock").unlink()
    assert "Run `dvc repro`" in compare(status=1)["error:"]


def test_many_settings_become_a_list_for_each_build():
    usual = {f"train.setting_{number}": "1" for number in range(10)}
    builds = [usual | {key: "2"} for key in usual] + [dict.fromkeys(usual, "x" * 60)]
    headings, cells, note = contrast(builds, 40)
    assert (headings, cells[3]) == (["settings"], ["setting_3=2"])
    assert max(len(line) for [cell] in cells for line in cell.split("\n")) <= 38
    assert "setting_9=1" in note
