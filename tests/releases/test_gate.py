import numpy as np
import pandas as pd
import pytest
from fourfold.tasks.commands.challengers import gate_of
from small_pipelines import build, customers

import fourfold
from fourfold.core.disk import read_json
from fourfold.data.splitting import Split
from fourfold.releases.gate import Incumbent
from fourfold.releases.known_rows import KnownRows
from fourfold.targets.amount import Amount

pytestmark = pytest.mark.xdist_group("gate")

ROWS = customers(1500)


def released(paths):
    gate, metrics = gate_of(paths), [read_json(paths.metrics)]
    return Incumbent(
        1, fourfold.load(paths.bundle), KnownRows.of(gate.dataset, gate.split), metrics
    )


def ruling(new, old=None):
    return gate_of(new).rule(fourfold.load(new.bundle), old and released(old))


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return build(tmp_path_factory.mktemp("good"), ROWS)


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    """Blind to age."""
    return build(tmp_path_factory.mktemp("weak"), ROWS, data={"drop": ["age"]})


def test_a_first_model_only_has_to_beat_a_constant(weak):
    assert ruling(weak).passes


def test_a_better_model_passes_on_rows_that_neither_trained_on(good, weak):
    found = ruling(good, weak)
    assert found.passes
    # Without the age, a few test rows are just like rows that the release trained on.
    assert 270 < found.comparisons["release 1"].rows <= len(Split.open(good.split).test)


def test_a_worse_model_is_held_back(good, tmp_path):
    found = ruling(build(tmp_path, ROWS, train={"epochs": 1, "learning_rate": 0.004}), good)
    assert not found.passes
    assert found.reason.startswith("It is worse than release 1")


def test_a_tie_keeps_the_release_whichever_class_is_the_positive_one(good, tmp_path):
    found = ruling(build(tmp_path, ROWS, data={"positive": "no"}), good)
    assert not found.passes
    assert found.reason.startswith("It ties with release 1")


def test_labels_that_say_nothing_are_no_better_than_a_constant(tmp_path):
    both_ways = pd.concat([ROWS[:300].assign(left=label) for label in ("yes", "no")])
    found = ruling(build(tmp_path, both_ways))
    assert not found.passes
    assert "no better than a constant" in found.reason


def test_swapped_labels_are_held_back_although_they_win_on_their_own_test(good, tmp_path):
    found = ruling(build(tmp_path, ROWS.replace({"yes": "no", "no": "yes"})), good)
    assert found.comparisons["a constant guess"].outcome == "wins"
    assert not found.passes
    assert "100% have another target value" in found.reason


def test_swapped_labels_are_noticed_in_rows_that_are_all_new(good, tmp_path):
    swapped = customers(400, seed=2).replace({"yes": "no", "no": "yes"})
    found = ruling(build(tmp_path, swapped), good)
    assert not found.passes
    assert "backwards" in found.reason


def test_a_model_that_learns_a_new_class_passes(good, tmp_path):
    arrivals = customers(400, seed=1).assign(city="Rome", left="moved")
    grown = build(tmp_path, ROWS.merge(arrivals, how="outer"))
    assert ruling(grown, good).passes


def test_a_release_that_needs_a_dropped_column_is_not_replaced_unseen(good, weak):
    found = ruling(weak, good)
    assert not found.passes
    assert "can't be compared" in found.reason
    assert "age" in found.reason


def test_too_few_rows_keep_the_release(good, weak):
    incumbent = released(weak)
    incumbent.known.rows["trained"][Split.open(weak.split).test[20:]] = True
    found = gate_of(good).rule(fourfold.load(good.bundle), incumbent)
    assert not found.passes
    assert "too few" in found.reason


def test_a_number_is_relabelled_only_when_it_moves_by_more_than_rounding():
    rows = np.zeros(3, [("inputs", "u8"), ("target", "f8")])
    rows["inputs"], rows["target"] = [2**63 + 1, 2**63 + 2, 5], [1.0, 2.0, 3.0]
    hashes = np.array([5, 5, 7, 2**63 + 1, 2**63 + 2], np.uint64)
    changed = KnownRows(rows).relabelled(hashes, np.array([3, 9, 1, 1.01, 200]), 0, Amount("y"))
    assert changed.tolist() == [False, False, True]
