"""A change reruns the stages that it affects and no others, as DVC itself decides."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from fourfold.tasks import ingest
from fourfold.tasks.graph import STEPS
from fourfold.tasks.machinery import fingerprint
from fourfold.tasks.machinery.fingerprint import Sources, source_files
from fourfold.tasks.machinery.versioning import stale_stages
from projects import digests, editing_params, reproduce, shell, stages_run

from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths

ALL = {"configure", *STEPS}
RETRAINS = {"configure", "tune", "train", "blend", "evaluate", "export"}


@pytest.mark.parametrize(
    ("section", "change", "expected"),
    [
        ("data", {"drop": ["member"]}, ALL),
        ("split", {"seed": 1}, ALL - {"ingest"}),
        ("encode", {"outliers": "keep"}, ALL - {"ingest", "split", "embed", "tune"}),
        ("model", {"units": 4}, RETRAINS),
        ("train", {"epochs": 2}, RETRAINS),
        ("tune", {"folds": 2, "space": {"train": {"learning_rate": [0.003, 0.03]}}}, RETRAINS),
        ("evaluate", {"threshold": 0.8}, {"configure", "evaluate", "export"}),
        ("export", {"formats": ["onnx"]}, {"configure", "export"}),
        ("train", {"seed": 42, "batch_size": "auto"}, {"configure"}),  # the defaults, spelt out
    ],
)
def test_a_change_of_settings(project, section, change, expected):
    with editing_params(project) as params:
        params["pipelines"]["table"].setdefault(section, {}).update(change)
    assert reproduce(project) == expected


def test_schedules_and_dask_rerun_nothing(project):
    with editing_params(project) as params:
        params["schedules"] = {"nightly": {"retrain": "table", "cron": "0 2 * * *"}}
        params["dask"] = {"scheduler": "tcp://127.0.0.1:1"}
    assert reproduce(project) == set()


def test_new_data_reruns_all_and_old_data_comes_from_the_cache(project):
    table, bundle = project / "data/raw/table.csv", project / "artifacts/table/bundle"
    rows, before = table.read_text(), digests(bundle)
    table.write_text(rows + "33,61.5,Oslo,yes,no\n" * 3)
    assert reproduce(project) == set(STEPS)
    assert digests(bundle) != before
    table.write_text(rows)
    assert reproduce(project) == set()
    assert digests(bundle) == before


def test_a_file_edited_mid_run_is_never_recorded(project, monkeypatch):
    table, read = project / "data/raw/table.csv", ingest.ingest

    def read_while_the_user_saves(paths):
        read(paths)
        table.write_text(table.read_text() + "34,61.5,Oslo,yes,no\n")

    table.write_text(table.read_text() + "33,61.5,Oslo,yes,no\n")
    runs = digests(project / ".dvc/cache/runs")
    monkeypatch.setattr(ingest, "ingest", read_while_the_user_saves)
    with pytest.raises(FourfoldError, match=r"data/raw/table\.csv changed while ingest@table"):
        reproduce(project)
    assert "ingest@table" in stale_stages(project, "table")
    assert digests(project / ".dvc/cache/runs") == runs


def test_editing_the_report_reruns_evaluate_alone(project):
    """In a checkout, where `dvc.yaml` names the source folders."""
    package = Path(sys.modules["fourfold"].__file__).parent
    shutil.copytree(package, project / "fourfold")
    for layer in ("cli", "tasks"):
        source = Path(fingerprint.__file__).parents[2] / layer
        shutil.copytree(source, project / "fourfold" / layer, dirs_exist_ok=True)
    stages = project / "dvc.yaml"
    stages.write_text(stages.read_text().replace("[fourfold.lock]", "[fourfold.lock, fourfold]"))
    env = os.environ | {"PYTHONPATH": str(project)}
    shell(project, "dvc repro configure", env=env)
    with next((project / "fourfold/evaluation/report").rglob("*.css")).open("a") as style:
        style.write("/* edited */")
    printed = shell(project, "dvc repro export@table", env=env)
    assert stages_run(printed) == ["versions", "configure", "evaluate"]
    assert "/* edited */" in (project / "artifacts/table/report.html").read_text()


LIST_MODULES = """\
import sys
from pathlib import Path
from fourfold.core.paths import PipelinePaths
from fourfold.tasks.{0} import {0}
{0}(PipelinePaths(Path.cwd(), "table"))
print(*sys.modules)
"""


@pytest.mark.parametrize("step", [step for step in STEPS if step != "train"])
def test_a_step_runs_only_code_in_its_hash_and_no_tensorflow(project, step):
    for output in STEPS[step].writes:
        path = getattr(PipelinePaths(project, "table"), output)
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (project / "probe.py").write_text(LIST_MODULES.format(step))
    modules = set(shell(project, "python probe.py").split())
    files, _ = Sources(source_files()).reach(step)
    hashed = {
        name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in files
    }
    assert {name for name in modules if name.startswith("fourfold.")} <= hashed
    assert not modules & {"tensorflow", "keras", "prefect", "dvc"}


@pytest.mark.parametrize(
    ("folder", "steps"),
    [
        ("fourfold/evaluation/report/", {"evaluate"}),
        ("fourfold/training/", {"embed", "tune", "train", "export"}),
        ("fourfold/serving/", set()),
        ("fourfold/releases/", set()),
    ],
)
def test_code_reaches_few_steps(folder, steps):
    sources = Sources(source_files())
    reached = {step for step in STEPS if any(n.startswith(folder) for n in sources.reach(step)[0])}
    assert any(name.startswith(folder) for name in source_files())
    assert reached <= steps
