"""`dvc repro` and `fourfold run` over one cache."""

import json
import os
import shutil

from projects import commit_all, digests, editing_params, reproduce, shell, stages_run


def test_both_drivers_make_the_same_bytes_and_share_one_cache(trained_project, project, tmp_path):
    by_dvc, by_prefect = tmp_path / "one", tmp_path / "another folder"
    for root in (by_dvc, by_prefect):
        shell(tmp_path, f"fourfold init '{root}' --example empty")
        shutil.copy(project / "params.yaml", root)
        shutil.copy(project / "data/raw/table.csv", root / "data/raw")
    tables = [shell(by_dvc, "dvc repro"), shell(by_prefect, "fourfold run")]

    for printed in tables:
        assert "table" in printed[printed.rindex("export") :].split("\n", 1)[1]
        assert not any(noise in printed for noise in ("CUDA", "oneDNN", "Warning", "WARNING"))
    for root in (by_prefect, trained_project):
        assert digests(root / "artifacts/table") == digests(by_dvc / "artifacts/table")
    assert stages_run(shell(by_prefect, "dvc repro")) == ["versions"]
    assert "Everything is up to date" in shell(by_dvc, "fourfold run")

    # What one driver ran, the other restores.
    first = digests(by_prefect / "artifacts/table")
    params = (by_prefect / "params.yaml").read_text()
    for root in (by_dvc, by_prefect):
        with editing_params(root) as edited:
            edited["pipelines"]["table"]["evaluate"] = {"threshold": 0.9}
        assert "evaluate" in reproduce(root)
        (root / "params.yaml").write_text(params)
    assert "Stage 'evaluate@table' is cached" in shell(by_prefect, "dvc repro")
    assert reproduce(by_dvc) == set()
    for root in (by_dvc, by_prefect):
        assert digests(root / "artifacts/table") == first


def test_experiments_work_and_put_no_rows_into_git(project, tmp_path):
    shutil.copy(project / "data/raw/table.csv", project / "mine.csv")
    with editing_params(project) as params:
        params["pipelines"]["table"]["evaluate"] = {"threshold": 0.5}
    commit_all_but_the_data = "git add -A -- . ':!mine.csv'"
    shell(project, commit_all_but_the_data)
    change = "-S pipelines.table.evaluate.threshold="
    shell(project, f"dvc exp run --temp --name apart {change}0.7")
    shell(project, f"dvc exp run --name here {change}0.9 -S pipelines.table.data.path=mine.csv")

    shown = shell(project, "dvc exp show --csv")
    assert all(word in shown for word in ("apart", "here", "test.accuracy", "threshold"))
    assert "test.accuracy" in shell(project, "dvc metrics show --md")
    assert "mine.csv" in shell(project, "dvc params diff")
    assert "train@table" in shell(project, "dvc dag --mermaid")
    plots = json.loads(shell(project, "dvc plots diff --json"))["data"]
    points = plots["artifacts/table/plots/loss_by_epoch.csv"][0]["content"]["data"]["values"]
    assert {(point["title"], point["x_name"], point["rows"]) for point in points} == {
        ("table: training and validation loss", "Epoch", rows)
        for rows in ("training", "validation")
    }

    commit_all(project)
    in_git = set(shell(project, "git log --all --name-only --format=").split())
    allowed = (".dvc", ".gitignore", ".dvcignore", ".lock", ".yaml", "config", "schema.json")
    assert {name for name in in_git if not name.endswith(allowed)} == {
        ".dvc/plots/fourfold.json",
        "artifacts/table/metrics.json",
    }


def test_a_mistake_stops_dvc_in_its_first_stage(project):
    text = (project / "params.yaml").read_text()
    (project / "params.yaml").write_text(text.replace("table.csv", "tabel.csv"))
    printed = shell(project, "fourfold stage configure table", status=1)
    assert printed == (
        "error: params.yaml:3: pipelines.table.data.path is 'data/raw/tabel.csv', "
        "which doesn't exist. Did you mean 'table.csv'?\n"
    )
    (project / "params.yaml").write_text(text.replace("epochs", "epoch"))
    printed = shell(project, "dvc repro", status=255)
    assert "params.yaml:5: pipelines.table.train.epoch is not a setting" in printed
    assert stages_run(printed) == ["versions", "configure"]


def test_a_setting_that_does_not_suit_the_data_gets_its_line(project):
    text = (project / "params.yaml").read_text()
    (project / "params.yaml").write_text(text.replace("target: left", "target: lefts"))
    command = "fourfold stage configure table && fourfold stage ingest table"
    assert "params.yaml:3: pipelines.table.data.target" in shell(project, command, status=1)


def test_verify_says_what_differs(project):
    table, machine = project / "data/raw/table.csv", project / "artifacts/table/machine.json"
    table.write_text(table.read_text() + "33,61.5,Oslo,yes,no\n")
    machine.write_text(json.dumps(json.loads(machine.read_text()) | {"processor": "Z80"}))
    config = project / "data/processed/table/config/train.json"
    older = json.loads(config.read_text())
    older["code"], older["libraries"]["keras"] = "0", "3.0"
    config.write_text(json.dumps(older))
    with editing_params(project) as params:
        params["pipelines"]["table"]["train"]["epochs"] = 2
    before = digests(project / "artifacts"), digests(project / "data")

    printed = shell(project, "fourfold verify table", status=1)
    for line in (
        "The first step whose output differs is ingest.",
        "data: data/raw/table.csv has changed",
        "settings: train.epochs was 20, and is 2",
        "code: Fourfold's code for 'train' has changed",
        "library: keras was 3.0, and is",
        "machine: processor was Z80, and is",
    ):
        assert line in printed
    assert (digests(project / "artifacts"), digests(project / "data")) == before


def test_init_needs_no_git_identity_and_keeps_what_is_there(tmp_path):
    root = tmp_path / "mine"
    root.mkdir()
    (root / ".gitignore").write_text("secret.txt")
    (root / "rows.csv").write_text("a,b\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "1"}
    env |= {"GIT_CONFIG_KEY_0": "user.useConfigOnly", "GIT_CONFIG_VALUE_0": "true"}
    shell(root, "fourfold init . --example empty", env=env)
    assert shell(root, "git status --short") == "?? rows.csv\n"
    assert (root / ".gitignore").read_text().startswith("secret.txt\n")
    assert "no pipelines yet" in shell(root, "dvc repro", env=env)
    assert "already has a params.yaml" in shell(root, "fourfold init .", status=1)


def test_help_imports_nothing_heavy(tmp_path):
    printed = shell(tmp_path, "python -X importtime -m fourfold.cli.main --help")
    assert "rollback" in printed
    assert not any(library in printed for library in ("numpy", "pydantic", "ruamel", "dvc."))
    assert "Did you mean 'predict'?" in shell(tmp_path, "fourfold perdict", status=2)
    assert "fourfold init" in shell(tmp_path, "fourfold run", status=1)
