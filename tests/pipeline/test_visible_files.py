"""Fourfold reads the files that DVC hashes, and no others."""

import pytest
from fourfold.cli.init import create_project
from fourfold.tasks.commands.add import add_pipeline
from fourfold.tasks.machinery.runner import run_stage
from fourfold.tasks.machinery.versioning import stages_of
from PIL import Image
from projects import shell

from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.params.loading import load_params

PARAMS = "pipelines:\n  pics:\n    data: {path: data/raw/pics%s}\n    model: {kind: cnn}\n"


def paint(folder, shade):
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(10):
        Image.new("RGB", (4, 4), (index, shade, 0)).save(folder / f"{index}.png")


@pytest.fixture
def root(tmp_path):
    create_project(root := tmp_path / "project", "empty")
    (root / "params.yaml").write_text(PARAMS % "")
    paint(root / "data/raw/pics/a", 0)
    paint(root / "data/raw/pics/b", 100)
    paint(tmp_path / "elsewhere", 200)
    return root


def ingest(root, name="pics"):
    """Whether the step ran, and how many rows it has."""
    with stages_of(root, [name]) as stages:
        for stage in stages:
            outcome = stage.reproduce(run_stage)
            if stage.name == f"ingest@{name}":
                return outcome == "done", len(Dataset.open(PipelinePaths(root, name).ingested))


def test_what_dvc_ignores_is_not_read(root):
    paint(root / "data/raw/pics/drafts", 50)
    paint(root / "data/raw/pics/project", 60)
    (root / "data/raw/pics/project/.dvc").mkdir()
    (root / ".dvcignore").write_text("drafts/\n/data/raw/pics/a/0.png\n")
    assert ingest(root) == (True, 19)
    (root / ".dvcignore").write_text("drafts/\n")
    assert ingest(root) == (True, 20)


def test_a_table_cannot_reach_files_that_dvc_does_not_see(root, tmp_path):
    (root / "data/raw/pics/.cache").symlink_to(tmp_path / "elsewhere")
    names = [f"{folder}/{index}.png" for folder in "ab" for index in range(10)] + [".cache/0.png"]
    rows = "".join(f"{name},{number % 2}\n" for number, name in enumerate(names))
    (root / "data/raw/pics/labels.csv").write_text(f"file,y\n{rows}")
    (root / "params.yaml").write_text(PARAMS % ", target: y")
    (root / ".dvcignore").write_text("/data/raw/pics/a/0.png\n")
    assert ingest(root) == (True, 19)


def test_a_linked_file_is_watched(root, tmp_path):
    (root / "data/raw/outside").symlink_to(root / "data/raw/pics")
    (root / "params.yaml").write_text((PARAMS % "").replace("raw/pics", "raw/outside"))
    (root / "data/raw/pics/a/link.png").symlink_to(tmp_path / "elsewhere/0.png")
    assert ingest(root) == (True, 21)
    assert ingest(root) == (False, 21)
    paint(tmp_path / "elsewhere", 222)
    assert ingest(root) == (True, 21)


def test_a_linked_folder_is_refused_or_copied(root, tmp_path):
    assert ingest(root) == (True, 20)
    (root / "data/raw/pics/c").symlink_to(tmp_path / "elsewhere")
    assert "'data/raw/pics/c'" in shell(root, "fourfold stage versions")
    with pytest.raises(FourfoldError, match=r"params\.yaml:3: .* holds links to folders"):
        run_stage(root, "ingest", "pics")

    add_pipeline(root, "all", {"data": {"path": str(root / "data/raw/pics")}, "split": {}}, None)
    assert load_params(root).pipelines["all"].data.path == "data/raw/all-pics"
    assert ingest(root, "all") == (True, 30)

    (root / ".dvcignore").write_text("/data/raw/pics/c\n")
    run_stage(root, "ingest", "pics")
    assert shell(root, "fourfold stage versions") == ""


def test_an_experiment_commits_nothing_from_behind_a_link(root):
    (root / "scans").symlink_to(root / "data/raw/pics")
    (root / "params.yaml").write_text((PARAMS % "").replace("data/raw/pics", "scans"))
    shell(root, "dvc exp run ingest@pics")
    assert ".png" not in shell(root, "git log --all --name-only --format=")
