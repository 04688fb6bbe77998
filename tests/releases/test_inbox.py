import pytest
from fourfold.tasks.score import open_inbox, prepare_inbox
from projects import shell

from fourfold.errors import FourfoldError
from fourfold.paths import PipelinePaths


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
