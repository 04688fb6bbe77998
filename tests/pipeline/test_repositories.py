"""Projects inside a larger repository, and repositories or disks in a bad state."""

import shutil

import pytest
from fourfold.cli.init import create_project
from fourfold.cli.main import _explain
from projects import commit_all, shell

from fourfold.core.errors import FourfoldError


@pytest.mark.slow
def test_a_project_in_a_subfolder_shares_the_repository(trained_project, tmp_path):
    top, root = tmp_path, tmp_path / "models" / "churn"
    (top / ".gitignore").write_text("data/\nartifacts/\nreleases/\n*.lock\n")
    shell(top, "git init -q")
    commit_all(top)
    shutil.copy(trained_project / "data/raw/table.csv", top / "rows.csv")
    (top / "unfinished.py").touch()
    shell(top, "git add unfinished.py")

    assert "part of the git repository" in shell(top, "fourfold init models/churn --example empty")
    assert not (root / ".git").exists()
    assert shell(top, "git status --short") == "A  unfinished.py\n?? rows.csv\n"
    shell(root, "fourfold add table --data ../../rows.csv --target left --set split.seed=1")
    shell(root, "dvc exp run --name tried -S pipelines.table.split.seed=2")
    assert "test.accuracy" in shell(root, "dvc exp show --csv")
    assert "Released table@" in shell(root, "fourfold promote table")
    commit_all(top)

    in_git = set(shell(top, "git log --all --name-only --format=").split())
    needed = ("dvc.lock", "fourfold.lock", "data/raw/rows.csv.dvc", "artifacts/table/metrics.json")
    assert {f"models/churn/{name}" for name in needed} <= in_git
    assert any("releases/table" in name for name in in_git)
    assert not [name for name in in_git if name.endswith((".csv", ".onnx", ".npy", ".html"))]


def test_a_folder_that_the_repository_ignores_gets_its_own(tmp_path):
    shell(tmp_path, "git init -q && echo /scratch/ > .gitignore")
    assert "gets its own" in shell(tmp_path, "fourfold init scratch/a --example empty")
    assert (tmp_path / "scratch/a/.git").is_dir()


def test_a_leftover_git_lock_is_named_and_undoes_nothing(project):
    (lock := project / ".git/index.lock").touch()
    for command in ("promote table", "add more --data data/raw/values.csv --target price"):
        assert shell(project, f"fourfold {command}").count(str(lock)) == 1
    assert (project / "data/raw/values.csv.dvc").exists()
    with pytest.raises(FourfoldError, match=r"index\.lock.*delete it"):
        create_project(project / "inner", "empty")
    lock.unlink()
    create_project(project / "inner", "empty")


def test_a_full_disk_is_named_when_a_folder_is_copied(tmp_path):
    for folder in ("from", "to"):
        (tmp_path / folder).mkdir()
    (tmp_path / "from/model").write_text("weights")
    (tmp_path / "to/model").symlink_to("/dev/full")
    with pytest.raises(shutil.Error) as raised:
        shutil.copytree(tmp_path / "from", tmp_path / "to", dirs_exist_ok=True)
    assert _explain(raised.value) == "The disk is full. Free some space, and run this again."
