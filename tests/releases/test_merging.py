import random
from dataclasses import replace
from functools import partial

import pytest
from fourfold.tasks.commands.rollback import rollback
from fourfold.tasks.machinery.versioning import initialise, pull, push, track
from projects import commit_all, shell
from stand_ins import make_release, write_bundle, write_old_index

from fourfold.core.disk import read_json
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.releases.history import Release, SwitchLog
from fourfold.releases.listing import releases_text
from fourfold.releases.locate import locate
from fourfold.releases.store import Releases

GIT = "git -c user.name=Test -c user.email=test@localhost"


@pytest.fixture
def ours(tmp_path):
    shell(tmp_path, "git init -q -b main ours && echo /.fourfold > ours/.gitignore")
    initialise(root := tmp_path / "ours")
    (root / ".dvc/config").write_text(
        f"[core]\nremote = store\n['remote \"store\"']\nurl = {tmp_path / 'remote'}\n"
    )
    commit_all(root)
    return root


def share(root, *networks):
    for network in networks:
        make_release(root, network, track=partial(track, root))
    commit_all(root)
    push(root)


def clone(root):
    shell(root.parent, "git clone -q ours theirs")
    pull(theirs := root.with_name("theirs"))
    return theirs


def merge(root, other):
    shell(root, f"{GIT} pull -q --no-rebase --no-edit {other} main")


def network(root, which="released"):
    return (locate(f"model@{which}", root) / "model.onnx").read_text()


def test_two_clones_releases_merge_and_a_shared_number_names_neither(ours):
    share(ours, "first")
    theirs = clone(ours)
    share(ours, "ours")
    share(theirs, "theirs")
    merge(ours, theirs)
    with pytest.raises(FourfoldError, match=r"dvc checkout.*dvc pull"):
        network(ours)
    merge(theirs, ours)
    for root in (ours, theirs):
        pull(root)
        assert (network(root), network(root, "1")) == ("theirs", "first")
        releases = Releases.open(root, "model")
        models = [each.model for each in releases.releases]
        assert [network(root, model) for model in models] == ["first", "ours", "theirs"]
        with pytest.raises(FourfoldError, match=f"model@{models[1]} or model@{models[2]}"):
            network(root, "2")
        assert "same number" in releases_text(releases)
        assert not shell(root, "git status --porcelain")
    assert rollback(PipelinePaths(ours, "model")) == models[1]
    assert make_release(ours) == 3

    # A commit from before any release has none of their rules for git.
    shell(theirs, "git checkout -q $(git rev-list --max-parents=0 HEAD)")
    assert not shell(theirs, "git status --porcelain")


def test_two_clones_that_release_the_same_model_merge(ours):
    theirs = clone(ours)
    for root in (ours, theirs):
        share(root, "first", "same")
    merge(ours, theirs)
    assert network(ours, "2") == "same"
    assert rollback(PipelinePaths(ours, "model")) == "1"


def test_two_clones_that_go_on_from_an_index_merge(ours):
    folders = [ours / "releases/model" / number for number in "123"]
    models = [write_bundle(folder / "bundle", f"old {folder.name}") for folder in folders]
    home = write_old_index(ours, models, [1, 2, 1, 3, -1, -2])
    for folder in folders:
        track(ours, folder)
    share(ours)
    releases = Releases.open(ours, "model")
    assert list(map(releases.state, releases.releases)) == ["replaced", "released", "rolled back"]
    assert releases.withdrawn == {models[2], "built then"}
    theirs = clone(ours)
    share(ours, "new")
    assert rollback(PipelinePaths(theirs, "model")) == "1"
    share(theirs)
    merge(ours, theirs)
    found = [network(ours, which) for which in ("1", "2", "3", "4", "released")]
    assert found == ["old 1", "old 2", "old 3", "new", "new"]
    assert rollback(PipelinePaths(ours, "model")) == "1"
    assert read_json(home / "index.json")["format"] == 2  # which an earlier Fourfold refuses


def model(name, recipe=None):
    return Release(0, name, recipe or name, "rmse", {}, {})


def then(history, switch):
    return SwitchLog([*history.switches, switch])


def test_a_rollback_holds_back_what_another_clone_released_unaware_of_it():
    base = SwitchLog([])
    for name in ("good", "bad"):
        base = then(base, base.promotion(model(name), ""))
    back = then(base, base.rollback(build="latest"))
    for other, forced, answers in [
        (model("bad"), True, "good"),
        (model("retrained", "bad"), False, "good"),
        (model("latest"), False, "good"),
        (model("latest"), True, "latest"),
        (model("new data"), False, "new data"),
    ]:
        assert then(back, base.promotion(other, "", forced=forced)).current.model == answers
    assert then(back, base.rollback()).current.model == "good"


@pytest.mark.parametrize("seed", range(5))
def test_any_mix_of_switches_and_merges_keeps_the_rules(seed):
    chance = random.Random(seed)
    for _ in range(20):
        clones, knew = [SwitchLog([])] * 3, {}
        for _ in range(30):
            here, action = chance.randrange(3), chance.choice(["release", "rollback", "merge"])
            before = clones[here]
            if action == "merge":
                both = {s.id: s for s in (*before.switches, *chance.choice(clones).switches)}
                after = SwitchLog(chance.sample(list(both.values()), len(both)))
                assert after.line == SwitchLog(list(both.values())).line
            else:
                if action == "rollback" and before.line:
                    switch, models = before.rollback(), [s.release.model for s in before.line]
                    expected = next((m for m in reversed(models) if m != models[-1]), None)
                else:
                    expected = chance.choice("abcdef")
                    switch = before.promotion(model(expected), "", forced=True)
                switch = replace(switch, time=str(chance.random()), id=str(len(knew)))  # any clock
                knew[switch.id] = {each.id for each in before.switches}
                after = then(before, switch)
                assert (after.current and after.current.model) == expected
            clones[here] = after
            assert {r.model for r in before.releases} <= {r.model for r in after.releases}
            for standing in after.line:
                assert after.line[-1].id not in knew[standing.id]
                for back in after.rollbacks:
                    if back.release.model == standing.release.model:
                        assert back.id in knew[standing.id] or standing.id in knew[back.id]
