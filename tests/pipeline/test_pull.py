"""A retrain takes a colleague's data, keeps one's own edits, and undoes neither."""

import shutil

import pytest
from fourfold.cli.init import create_project
from fourfold.tasks.machinery.versioning import pull, push, track
from projects import commit_all, shell

from fourfold.core.errors import FourfoldError, PassingError

PARAMS = "pipelines:\n  a:\n    data: {path: %s, target: y}\n    model: {kind: ann}\n"
FILE = "data/raw/rows/part.csv"


class Team:
    def __init__(self, folder, tracked):
        self.theirs, self.mine, self.tracked = folder / "theirs", folder / "mine", tracked
        create_project(self.theirs, "empty")
        (self.theirs / "params.yaml").write_text(PARAMS % tracked)
        (self.theirs / FILE).parent.mkdir()
        with (self.theirs / ".dvc/config").open("a") as config:
            config.write(f"    remote = store\n['remote \"store\"']\n    url = {folder}/store\n")
        self.they_save("first")
        shell(folder, "git clone -q theirs mine")
        self.file = self.mine / FILE
        pull(self.mine)

    def they_save(self, text):
        (self.theirs / FILE).write_text(text)
        track(self.theirs, self.theirs / self.tracked)
        push(self.theirs)
        commit_all(self.theirs)
        if self.mine.exists():
            shell(self.mine, "git pull -q")

    def pulled(self):
        pull(self.mine)
        return self.file.read_text()


@pytest.fixture(params=[FILE, "data/raw/rows"])
def team(tmp_path, request):
    return Team(tmp_path, request.param)


def test_a_new_pointer_wins_over_old_content_whatever_its_times(team):
    team.they_save("second")
    team.file.chmod(0o664)
    assert team.pulled() == "second"

    team.they_save("third")
    team.file.write_text("second")
    assert team.pulled() == "third"

    shell(team.mine, f"git checkout -q HEAD~1 && dvc checkout {team.tracked} && git checkout -q -")
    assert team.pulled() == "third"


def test_an_edit_stays_and_a_clash_stops_the_run(team):
    team.they_save("second")
    assert team.pulled() == "second"
    team.file.write_text("first")
    assert team.pulled() == "first"
    team.file.write_text("mine")
    (team.mine / f"{team.tracked}.dvc").touch()
    assert team.pulled() == "mine"

    team.they_save("third")
    for _ in range(2):
        with pytest.raises(FourfoldError, match=r"was changed here, and .* names other new data"):
            pull(team.mine)
    assert team.file.read_text() == "mine"
    shutil.move(team.mine / team.tracked, team.mine / "aside")
    assert team.pulled() == "third"


def test_a_remote_that_fails_is_tried_again(tmp_path):
    team = Team(tmp_path, FILE)
    shutil.rmtree(tmp_path / "store")
    (tmp_path / "store").write_text("not a folder")
    with pytest.raises(PassingError, match="Could not push"):
        push(team.mine)


def test_without_a_remote_a_new_pointer_is_not_undone(tmp_path):
    team = Team(tmp_path, FILE)
    team.they_save("second")
    shell(team.mine, "dvc config --unset core.remote")
    with pytest.raises(FourfoldError, match="names data that isn't on this machine"):
        pull(team.mine)
    shell(team.mine, "dvc fetch --remote store")
    assert team.pulled() == "second"
