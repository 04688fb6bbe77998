"""An upgrade rebuilds what it affects, and brings an older `dvc.yaml` up to date."""

import json
import os
import shutil
from importlib.metadata import distribution

import pytest
from fourfold.tasks.graph import dvc_yaml
from fourfold.tasks.machinery.dvc_file import updated
from fourfold.tasks.machinery.fingerprint import fingerprints
from projects import commit_all, shell, stages_run
from ruamel.yaml import YAML

from fourfold.core.errors import FourfoldError

MINE = """\

  # My own stage
  mine:
      cmd: "echo '# done'"   # as typed
      deps: [artifacts/table/bundle]
"""


def upgraded(library, tmp_path):
    """An environment in which Python finds a newer record of this library first."""
    record = tmp_path / "site" / f"{library}-99.dist-info"
    record.mkdir(parents=True)
    installed = distribution(library)
    text = installed.read_text("METADATA").replace(f"Version: {installed.version}", "Version: 99")
    (record / "METADATA").write_text(text)
    return os.environ | {"PYTHONPATH": str(record.parent)}


def without_first_stage(text):
    return text[: text.index("  versions:")] + text[text.index("  fetch:") :]


def test_plain_dvc_repro_rebuilds_what_an_upgrade_affects(project, tmp_path):
    shell(project, "dvc repro")
    commit_all(project)
    assert stages_run(shell(project, "dvc repro")) == ["versions"]
    assert shell(project, "git status --short") == ""

    env = upgraded("jinja2", tmp_path)
    printed = shell(project, "fourfold stage evaluate table", status=1, env=env)
    assert "has changed since the pipeline was configured" in printed
    shell(project, "git checkout fourfold.lock")
    assert stages_run(shell(project, "dvc repro", env=env)) == ["versions", "configure", "evaluate"]
    assert json.loads((project / "fourfold.lock").read_text())["libraries"]["jinja2"] == "99"
    assert "Everything is up to date" in shell(project, "fourfold run", env=env)


def test_a_step_counts_what_it_imports_and_what_that_needs(tmp_path):
    libraries = {step: set(each["libraries"]) for step, each in fingerprints(tmp_path).items()}
    readers = {"chardet", "clevercsv", "python-calamine", "python-dateutil", "pi-heif", "pillow"}
    assert readers <= libraries["ingest"]
    assert "regex" in libraries["encode"]
    assert {"tensorflow", "keras", "h5py", "protobuf"} <= libraries["train"]
    assert not libraries["ingest"] & {"tensorflow", "scikit-learn"}
    assert not set().union(*libraries.values()) & {"dvc", "prefect", "tqdm", "certifi", "pytest"}


@pytest.mark.parametrize("command", ["fourfold run", "fourfold stage versions"])
def test_a_command_updates_an_older_project(project, command):
    (project / "dvc.yaml").write_text(without_first_stage(dvc_yaml()) + "# mine\n")
    shell(project, command)
    assert (project / "dvc.yaml").read_text() == dvc_yaml() + "# mine\n"


def test_dvc_stops_rather_than_run_stages_that_are_out_of_date(project):
    shutil.rmtree(project / "artifacts/table/bundle")
    older = dvc_yaml().replace("${key}/bundle", "${key}/old")
    (project / "dvc.yaml").write_text(older)
    printed = shell(project, "dvc repro", status=255)
    assert "changed the stages 'export'" in printed
    assert stages_run(printed) == ["versions"]
    shell(project, "dvc repro")
    assert (project / "artifacts/table/bundle").is_dir()


def test_steps_change_and_the_users_lines_stay():
    newer = dvc_yaml().replace("  - pipelines: {}\n", "  - pipelines: {}\n  - sources: {}\n")
    newer = newer.replace("baselines", "rivals").replace("history.csv", "curve.csv")

    def with_additions(text):
        text = text.replace("  - datasets: {}\n", "  - datasets: {}\n  - colour: red  # my var\n")
        text = text.replace("cmd: fourfold stage train", "cmd: nice fourfold stage train")
        text = text.replace("train.json\n", "train.json\n        # why\n        - mine.py  # me\n")
        text = text.replace("  export:\n", MINE + "  # about export\n  export:\n")
        return text.replace("stage evaluate ${key}\n", "stage evaluate ${key}\n      desc: Mine\n")

    text, altered = updated(with_additions(dvc_yaml()) + "plots: [a.csv]\n", newer)
    assert altered == ["baselines", "train", "blend", "evaluate"]
    for kept in (MINE + "  # about export\n", "# my var\n", "# why\n", "# me\n", "plots: [a.csv]"):
        assert text.count(kept) == 1
    found, wanted = (YAML(typ="safe").load(each) for each in (text, with_additions(newer)))
    for each in (found, wanted):
        each["stages"]["train"]["do"]["deps"].sort()
    assert found == wanted | {"plots": ["a.csv"]}
    assert list(found["stages"]) == list(wanted["stages"])
    for current in (text, with_additions(newer)):
        assert updated(current, newer) == (current, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stages:\n  versions: {cmd: pip freeze}\n", "Rename yours"),
        ("stages: {mine: {cmd: ls}}\n", "lines of its own"),
        ("stages:\n  a: [\n b: c: d\n", r"dvc\.yaml:3"),
        ("", "has no stages"),
    ],
)
def test_a_file_that_cannot_be_updated_is_explained(text, message):
    with pytest.raises(FourfoldError, match=message):
        updated(text, dvc_yaml())
