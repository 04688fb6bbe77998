import errno
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fourfold.cli.main import main
from fourfold.tasks.commands.release import release
from fourfold.tasks.machinery.lock import project_lock
from projects import copy_with_table_only, digests, editing_params, reproduce, shell
from stand_ins import make_release

import fourfold
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.releases.store import Releases, release_bundle


@pytest.fixture
def project(trained_project, tmp_path, monkeypatch):
    root = copy_with_table_only(trained_project, tmp_path / "project")
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def command(capsys):
    def command(words, status=0):
        capsys.readouterr()
        found = main(words.split())
        printed = "".join(capsys.readouterr())
        assert found == status, printed
        return printed

    return command


def set_threshold(root, threshold):
    """Another model that ranks rows just as the first does, so that the gate finds a tie."""
    with editing_params(root) as params:
        params["pipelines"]["table"]["evaluate"] = {"threshold": threshold}


def answering():
    return fourfold.load("table@released").manifest.folder.parent.name.partition("-")[0]


def test_promote_force_list_and_roll_back(project, command):
    assert "no release yet" in command("releases table")
    assert "no release yet" in command("rollback table", status=1)
    assert "Released table@1" in command("promote table")
    assert "Nothing new" in command("promote table")
    assert "came before release 1" in command("rollback table", status=1)
    folder = release_bundle(project, "table", "1").parent
    first = digests(folder)

    set_threshold(project, 0.9)
    assert "dvc repro" in command("promote table --force", status=1)
    reproduce(project)
    assert "ties with release 1" in command("promote table", status=1)
    assert answering() == "1"
    assert "Released table@2, by force" in command("promote table --force")
    assert fourfold.load("table@released").heads[0].decision.threshold == 0.9
    assert fourfold.load("table@1").heads[0].decision.threshold == 0.5

    set_threshold(project, 0.8)
    reproduce(project)
    with project_lock(project):  # as during training, which a rollback doesn't wait for
        assert "release 1" in shell(project, "fourfold rollback table")
    assert answering() == "1"
    assert "since a rollback" in release(PipelinePaths(project, "table")).reason
    set_threshold(project, 0.9)
    reproduce(project)
    assert "release 2, which was rolled back" in release(PipelinePaths(project, "table")).reason
    assert answering() == "1"
    listed = command("releases table").splitlines()
    assert listed[1].split()[:4] == ["2", "rolled", "back", "(forced)"]
    assert listed[2].split()[:2] == ["1", "released"]

    assert "table@2 again" in command("promote table --force")
    assert answering() == "2"
    assert digests(folder) == first
    assert not shell(project, "git ls-files --others --exclude-standard releases")
    staged = shell(project, "git ls-files releases").split()
    assert sorted(name.rpartition(".")[2] for name in staged) == [
        *["dvc"] * 2,
        "gitignore",
        *["json"] * 4,
    ]

    (folder / "bundle" / "model.onnx").unlink()
    assert "damaged" in command("rollback table", status=1)
    shutil.rmtree(folder)
    assert "dvc pull" in command("rollback table", status=1)
    assert answering() == "2"


def test_no_cell_that_the_gate_quotes_reaches_git(project, command):
    command("promote table")
    table = project / "data/raw/table.csv"
    rows = pd.read_csv(table)
    rows.assign(age=np.where(rows["age"] > 50, "Secret A", "Secret B")).to_csv(table, index=False)
    reproduce(project)
    assert "Secret" in command("promote table --force")
    assert "could not be compared" in command("releases table")
    shell(project, "git add . && git grep --cached Secret", status=1)


def assert_whole(root):
    releases = Releases.open(root, "model")
    numbers = [each.number for each in releases.releases]
    assert numbers == list(range(1, len(numbers) + 1))
    expected = {f"{each.folder}{end}" for each in releases.releases for end in ("", ".dvc")}
    assert {path.name for path in releases.home.iterdir()} == {"switches", *expected}
    assert len(list((releases.home / "switches").iterdir())) == len(numbers)


# Forks a release for each of its file operations, and kills it there.
KILL_EVERYWHERE = """
import itertools, os, signal, sys
from pathlib import Path
from test_release_commands import Releases, assert_whole, make_release

for moment in itertools.count():
    root = Path(sys.argv[1], str(moment))
    make_release(root)
    if not os.fork():
        events = itertools.count()
        sys.addaudithook(
            lambda event, _: event.startswith(("open", "os.r", "os.mk"))
            and next(events) == moment
            and os.kill(os.getpid(), signal.SIGKILL)
        )
        make_release(root)
        os._exit(0)
    status = os.wait()[1]
    releases = Releases.open(root, "model")
    releases.check(releases.find("released"))
    make_release(root)
    assert_whole(root)
    if status == 0:
        break
    assert status == signal.SIGKILL
print(moment)
"""


def test_a_kill_at_any_moment_leaves_a_whole_release_answering(tmp_path):
    script = f"import sys; sys.path[:] = {sys.path!r}\n{KILL_EVERYWHERE}"
    assert int(subprocess.check_output([sys.executable, "-c", script, tmp_path])) > 15


def test_a_full_disk_changes_nothing_and_leaves_nothing(tmp_path):
    def overflow(folder):
        folder.with_suffix(".dvc").write_text("outs:\n- md")
        raise OSError(errno.ENOSPC, "No space left on device")

    make_release(tmp_path)
    with pytest.raises(FourfoldError, match="No space left"):
        make_release(tmp_path, track=overflow)
    assert_whole(tmp_path)
    assert make_release(tmp_path) == 2


def test_going_back_in_git_neither_deletes_a_release_nor_reuses_its_number(tmp_path):
    make_release(tmp_path)
    make_release(tmp_path)
    second = release_bundle(tmp_path, "model", "2")
    next(tmp_path.glob("releases/model/switches/0002-*")).unlink()
    assert make_release(tmp_path) == 3
    assert (second / "model.onnx").exists()


@pytest.mark.parametrize(
    ("content", "words"), [("<<<<<<< HEAD", "damaged"), ('{"format": 3}', "newer Fourfold")]
)
def test_an_unreadable_switch_is_named(tmp_path, content, words):
    make_release(tmp_path)
    with pytest.raises(FourfoldError, match="no release '7'"):
        release_bundle(tmp_path, "model", "7")
    next(tmp_path.glob("releases/model/switches/*")).write_text(content)
    with pytest.raises(FourfoldError, match=words):
        release_bundle(tmp_path, "model", "released")
