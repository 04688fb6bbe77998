import errno
import shutil
import subprocess
import sys

import pytest
from fourfold.cli.main import main
from fourfold.tasks.lock import project_lock
from fourfold.tasks.release import release
from projects import copy_with_table_only, digests, editing_params, reproduce, shell

import fourfold
from fourfold.errors import FourfoldError
from fourfold.files import read_json, write_json
from fourfold.paths import PipelinePaths
from fourfold.releases.publishing import next_number, publish
from fourfold.releases.store import Release, Releases, Switch, release_bundle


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
    return fourfold.load("table@released").manifest.folder.parent.name


def test_promote_force_list_and_roll_back(project, command):
    assert "no release yet" in command("releases table")
    assert "no release yet" in command("rollback table", status=1)
    assert "Released table@1" in command("promote table")
    assert "Nothing new" in command("promote table")
    assert "came before release 1" in command("rollback table", status=1)
    first = digests(project / "releases" / "table" / "1")

    set_threshold(project, 0.9)
    assert "dvc repro" in command("promote table --force", status=1)
    reproduce(project)
    assert "ties with release 1" in command("promote table", status=1)
    assert answering() == "1"
    assert "Released table@2, by force" in command("promote table --force")
    assert fourfold.load("table@released").decision.threshold == 0.9
    assert fourfold.load("table@1").decision.threshold == 0.5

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
    assert digests(project / "releases" / "table" / "1") == first
    shown = shell(project, "git status --porcelain --untracked-files=all releases")
    names = {line.rpartition("/")[2] for line in shown.splitlines()}
    assert names == {".gitignore", "1.dvc", "2.dvc", "index.json"}

    (project / "releases" / "table" / "1" / "bundle" / "model.onnx").unlink()
    assert "damaged" in command("rollback table", status=1)
    shutil.rmtree(project / "releases" / "table" / "1")
    assert "dvc pull" in command("rollback table", status=1)
    assert answering() == "2"


def make_release(root, track=lambda folder: folder.with_suffix(".dvc").write_text("")):
    def fill(folder):
        (folder / "bundle").mkdir()
        for name in "ab":
            (folder / "bundle" / name).write_text(name)

    paths = PipelinePaths(root, "model")
    number = next_number(paths)
    entry = Release(number, f"model {number}", "recipe", "rmse", {}, {})
    publish(paths, entry, Switch("release", number, "Better."), fill=fill, track=track)
    return number


def assert_whole(root):
    releases = Releases.open(root, "model")
    numbers = [each.number for each in releases.releases]
    assert numbers == list(range(1, len(numbers) + 1))
    expected = {"index.json", *(f"{number}{end}" for number in numbers for end in ("", ".dvc"))}
    assert {path.name for path in releases.home.iterdir()} == expected


# Forks a release for each of its file operations, and kills it there.
KILL_EVERYWHERE = """
import itertools, os, signal, sys
from pathlib import Path
from test_release_commands import assert_whole, make_release, release_bundle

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
    assert sorted(os.listdir(release_bundle(root, "model", "released"))) == ["a", "b"]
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
    index = Releases.open(tmp_path, "model").index
    earlier = read_json(index)
    make_release(tmp_path)
    write_json(index, earlier)
    assert make_release(tmp_path) == 3
    assert (index.parent / "2" / "bundle" / "a").exists()


@pytest.mark.parametrize(
    ("content", "words"), [("<<<<<<< HEAD", "damaged"), ('{"format": 2}', "newer Fourfold")]
)
def test_an_unreadable_index_is_named(tmp_path, content, words):
    make_release(tmp_path)
    with pytest.raises(FourfoldError, match="no release '7'"):
        release_bundle(tmp_path, "model", "7")
    Releases.open(tmp_path, "model").index.write_text(content)
    with pytest.raises(FourfoldError, match=words):
        release_bundle(tmp_path, "model", "released")
