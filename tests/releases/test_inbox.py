import os

import pytest
from fourfold.tasks.commands.score import new_batches, open_inbox, prepare_inbox
from projects import shell
from stand_ins import make_release

from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths


@pytest.mark.parametrize("rules", [None, "*.log", "*\n!*.csv\nkept\n!any-file"])
def test_folders_that_were_there_before_are_kept_from_git(tmp_path, rules):
    shell(tmp_path, "git init -q")
    for name in ("in/monday.csv", "in/week/tuesday.csv", "in/big.csv.dvc", "out/monday.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("age\n1\n")
    if rules:
        (tmp_path / "in/.gitignore").write_text(rules)
    with open_inbox(PipelinePaths(tmp_path, "table"), "in", "out"):
        assert shell(tmp_path, "git add . && git ls-files").split() == ["in/big.csv.dvc"]
    assert (tmp_path / "in/.gitignore").read_text().startswith(rules or "")


def test_a_folder_that_git_ignores_is_left_as_it_is(tmp_path):
    shell(tmp_path, "git init -q && echo /in > .gitignore")
    inbox = prepare_inbox(PipelinePaths(tmp_path, "table"), "in", None)
    assert not any(inbox.inputs.iterdir())


@pytest.mark.parametrize(("inputs", "words"), [(".", "whole project"), ("rows.csv", "is a file")])
def test_an_inbox_is_a_folder_of_its_own(tmp_path, inputs, words):
    (tmp_path / "rows.csv").touch()
    with pytest.raises(FourfoldError, match=words):
        prepare_inbox(PipelinePaths(tmp_path, "table"), inputs, None)


CHECKSUM = b"d41d8cd98f00b204e9800998ecf8427e  monday.csv\n"
LITTER = {
    "_SUCCESS": b"",
    "day=1/_SUCCESS": b'{"committer": "magic"}',
    "_temporary/0/part-0.csv": b"age,inc",
    "__pycache__/upload.pyc": b"age",
    "monday.csv._COPYING_": b"age,inc",
    "_committed_12": b'{"added":["monday.csv"],"removed":[]}',
    "_metadata": b"PAR1\0\0\1PAR1",
    "monday.done": b"\n",
    "ready.csv": b"",
    "monday.csv.md5": CHECKSUM,
    "SHA256SUMS": CHECKSUM * 4,
    "checksums.txt": CHECKSUM * 3,
    "manifest.json": b'{\n  "files": ["monday.csv"]\n}',
    "README.md": b"# Exports\n\nOne a day, at noon.\n",
}
DATA = {
    "_monday.csv": b"other,columns\n1,2\n",
    "part-00000": b"age,income,city,member\n1,2,Oslo,no\n",
    "lacking.txt": b"age,city\n1,Oslo\n",
    "ragged.txt": b"age,income,city,member\n1,2,Oslo,no\n1,2,3,4,5,6,7\n",
    "cut.json": b'[{"age": 1, "inc',
    "week.tar": b"packed",
}


@pytest.mark.parametrize(("name", "data"), [("table", DATA), ("images", {"_DSC1.JPG": b"cut"})])
def test_litter_is_passed_over_and_damaged_data_is_not(trained_project, tmp_path, name, data):
    make_release(tmp_path, bundle=PipelinePaths(trained_project, name).bundle)
    paths = PipelinePaths(tmp_path, "model")
    inbox = prepare_inbox(paths, "in", None)
    for file, content in (LITTER | data).items():
        (path := inbox.inputs / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        os.utime(path, (0, 0))  # spares the wait for files to settle
    assert {each.path for batch in new_batches(paths, inbox) for each in batch.files} == set(data)
