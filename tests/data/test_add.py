import shutil

import numpy as np
import pytest
from fourfold.cli.main import main
from fourfold.tasks.machinery.git import commit, git
from PIL import Image
from ruamel.yaml import YAML

from fourfold.data.ingestion import ingest
from fourfold.params.adding import pipeline_lines, with_pipeline
from fourfold.params.loading import load_params

RANDOM = np.random.default_rng(0)
TABLE = {"id": range(40), "size": RANDOM.random(40), "Left": ["yes", "no"] * 20}
SENTENCES = [f"this is the message with the number {i} in it" for i in range(40)]


def add(name, path, *words):
    return main(["add", name, "--data", str(path), *words])


def files_for_git(root):
    git(root, "add", "--all")
    return git(root, "ls-files").splitlines()


def test_a_file_from_elsewhere_goes_under_dvc_and_not_git(bench, root, capsys):
    source = bench.write(TABLE, "My customers.csv")
    assert add("churn", source, "--target", "left") == 0
    assert "id    left out: identifies rows" in capsys.readouterr().out
    pipeline = load_params(root).pipelines["churn"]
    assert (pipeline.model.kind, pipeline.model.recipe) == ("ann", "tuned")
    assert (pipeline.data.target, pipeline.data.positive) == ("Left", "yes")
    assert pipeline.split.key == ["size"]
    assert (root / pipeline.data.path).read_bytes() == source.read_bytes()
    assert [f for f in files_for_git(root) if "customers" in f] == [f"{pipeline.data.path}.dvc"]
    by_hand = bench.ingest(source, target="Left")
    added = ingest(root, pipeline.data, None, {}, root / "out")
    assert (added.columns, added.targets, added.form) == (
        by_hand.columns,
        by_hand.targets,
        by_hand.form,
    )

    other = bench.write(TABLE | {"size": RANDOM.random(40)}, source.name)
    assert add("second", other, "--target", "Left", "--model", "wide_deep") == 0
    assert (root / pipeline.data.path).read_bytes() == source.read_bytes()
    assert (
        root / load_params(root).pipelines["second"].data.path
    ).read_bytes() == other.read_bytes()


def test_a_file_in_the_project_stays_where_it_is(bench, root):
    shutil.copy(bench.write({"note": SENTENCES, "y": [0, 1] * 20}), root / "notes.csv")
    assert add("notes", "notes.csv", "--target", "y", "--set", "split.seed=7") == 0
    pipeline = load_params(root).pipelines["notes"]
    assert (pipeline.data.path, pipeline.data.text) == ("notes.csv", ["note"])
    assert (pipeline.model.kind, pipeline.split.seed) == ("rnn", 7)
    assert "notes.csv" not in files_for_git(root)


def test_a_table_of_images_brings_them_along(bench, root, tmp_path):
    (pictures := tmp_path / "pictures").mkdir()
    for index in range(20):
        Image.new("RGB", (4, 4), (index, 0, 0)).save(pictures / f"{index}.png")
    table = bench.write({"file": [pictures / f"{i}.png" for i in range(20)], "y": [0, 1] * 10})
    assert add("pics", table, "--target", "y") == 0
    shutil.rmtree(pictures)
    pipeline = load_params(root).pipelines["pics"]
    assert (pipeline.model.kind, pipeline.data.path) == ("cnn", "data/raw/pics")
    dataset = ingest(root, pipeline.data, "image", {}, root / "out")
    assert dataset.read()["file"][:, 0, 0, 0].tolist() == list(range(20))


def test_a_table_named_without_its_images_leads_to_a_versioned_folder(bench, root, capsys):
    (home := root / "data" / "raw" / "pets").mkdir(parents=True)
    for index in range(20):
        Image.new("RGB", (4, 4), (index, 0, 0)).save(home / f"{index}.png")
    table = bench.write({"file": [f"{i}.png" for i in range(20)], "y": [0, 1] * 10})
    shutil.copy(table, home / "labels.csv")
    for path, status in (("data/raw/pets/labels.csv", 1), ("data/raw/pets", 0)):
        pipeline = {"data": {"path": path, "target": "y"}, "model": {"kind": "cnn"}}
        YAML().dump({"pipelines": {"pets": pipeline}}, root / "params.yaml")
        assert main(["stage", "configure", "pets"]) == 0
        assert main(["stage", "ingest", "pets"]) == status
    assert "Set it to 'data/raw/pets'" in capsys.readouterr().err
    assert [name for name in files_for_git(root) if "pets" in name] == ["data/raw/pets.dvc"]


def write_scans(table, folder):
    """A table that names all but one of the images in a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(21):
        Image.new("RGB", (4, 4), (index, 0, 0)).save(folder / f"{index}.png")
    table.write_text("file,y\n" + "".join(f"{folder}/{i}.png,{i % 2}\n" for i in range(20)))


def data_for_git(root):
    return [name for name in files_for_git(root) if name.endswith((".csv", ".png"))]


@pytest.mark.parametrize("is_staged", [False, True])
@pytest.mark.parametrize("images", ["scans", ".", "work/scans [1]"])
def test_the_originals_of_a_copy_stay_out_of_git(root, images, is_staged):
    write_scans(root / "labels.csv", root / images)
    (root / "work").mkdir(exist_ok=True)
    (root / "work" / "mine.py").touch()
    if is_staged:
        files_for_git(root)
    assert add("scans", "labels.csv", "--target", "y") == 0
    assert data_for_git(root) == []
    assert {"work/mine.py", "data/raw/scans.dvc"} <= set(files_for_git(root))
    assert len(list((root / images).glob("*.png"))) == 21


@pytest.mark.parametrize("state", ["staged", "beside a committed file"])
def test_a_folder_that_git_has_touched_goes_to_dvc(root, state):
    write_scans(root / "mine" / "labels.csv", root / "mine")
    if state == "staged":
        files_for_git(root)
    else:
        (root / "mine" / "README.md").touch()
        commit(root, "Describe the data", ["mine/README.md"])
    assert add("scans", "mine", "--target", "y") == 0
    assert data_for_git(root) == []
    assert f"{load_params(root).pipelines['scans'].data.path}.dvc" in files_for_git(root)


def test_data_that_was_committed_stays_in_git(bench, root):
    shutil.copy(bench.write(TABLE), root / "rows.csv")
    commit(root, "Add the data", ["rows.csv"])
    assert add("rows", "rows.csv", "--target", "Left") == 0
    assert data_for_git(root) == ["rows.csv"]


@pytest.mark.parametrize(
    ("name", "words", "message"),
    [
        ("a", ["--target", "Lfet"], "Did you mean 'Left'"),
        ("a", [], "--target COLUMN"),
        ("a", ["--target", "Left", "--model", "cnn"], "column of image paths"),
        ("a", ["--target", "Left", "--set", "split.tset=0.3"], "Did you mean 'test'"),
        ("9 lives", ["--target", "Left"], "no valid name"),
    ],
)
def test_a_refusal_changes_nothing(bench, root, capsys, name, words, message):
    assert add(name, bench.write(TABLE), *words) == 1
    assert message in capsys.readouterr().err
    assert git(root, "status", "--porcelain") == ""
    assert not list((root / "data" / "raw").glob("*"))


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        (lambda row: f"0{row % 9 + 1}/0{row % 7 + 1}/2024", "--set data.day_first=VALUE."),
        (lambda row: "high" if row == 5 else row / 7, "data.types.COLUMN=TYPE or --drop COLUMN."),
        (lambda row: "ab"[row % 2], "--drop COLUMN or --keep COLUMN."),
    ],
)
def test_a_refusal_names_the_options_that_mend_it(root, capsys, cell, options):
    rows = [f"{row * 37 % 11},{cell(row)},{row % 2}\n" for row in range(80)]
    (root / "rows.csv").write_text("".join(["size,odd,y\n", *rows]))
    assert add("a", "rows.csv", "--target", "y") == 1
    assert capsys.readouterr().err.strip().endswith(options)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\npipelines: {}  # none yet\n",
        "x-note: 1e-6  # mine",
        "pipelines:\n    old:  # mine\n        a: 'b'\n\n# Nightly\nschedules: {}\n",
        "pipelines:\n# mine\n  old: {a: 1}\n  # about old\n",
    ],
)
def test_the_users_lines_stay_as_typed(text):
    data = {"path": "a b.csv", "target": 'odd: "name" #1', "drop": ["no", "1e3", "é"]}
    result = with_pipeline(text, pipeline_lines("on", "ann", data, {"seed": 1}, {"path": "a\nb"}))
    assert YAML(typ="safe").load(result)["pipelines"]["on"]["data"] == data
    remaining = iter(result.splitlines())
    assert all(line.replace(": {}  #", ":  #") in remaining for line in text.splitlines())


def test_pipelines_in_braces_keep_their_comments():
    lines = pipeline_lines("new", "cnn", {"path": "a"}, {}, {})
    result = with_pipeline("# mine\npipelines: {old: {a: 1}}\n", lines)
    assert result.startswith("# mine\n")
    assert list(YAML(typ="safe").load(result)["pipelines"]) == ["old", "new"]
