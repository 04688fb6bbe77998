import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourfold.core.errors import FourfoldError
from fourfold.data.splitting import Split, fold_rows, split_notes, split_rows
from fourfold.params.split import SplitSettings

quick = settings(derandomize=True, deadline=None, max_examples=25)
class_sizes = st.lists(st.integers(1, 60), min_size=1, max_size=4).map(lambda sizes: [30, *sizes])
USUAL = SplitSettings()


def table(sizes, seed=0):
    """Sorted by class, with two inputs that tell all rows apart."""
    random = np.random.default_rng(seed)
    labels = np.repeat([f"class {i}" for i in range(len(sizes))], sizes)
    return {"x": random.random(len(labels)), "z": random.random(len(labels)), "y": labels}


def taken(columns, rows):
    return {name: np.asarray(cells)[rows] for name, cells in columns.items()}


def parts(split):
    return split.train, split.validation, split.test


def contents(dataset, split):
    return [dataset.take(rows)["x"].tolist() for rows in parts(split)]


@quick
@given(class_sizes, st.integers(0, 99))
def test_every_class_is_shared_out(bench, sizes, seed):
    dataset = bench.ingest(table(sizes))
    split = split_rows(dataset, SplitSettings(seed=seed))
    assert sorted(np.concatenate(parts(split))) == list(range(sum(sizes)))
    for index, size in enumerate(np.bincount(dataset.truths[0])):
        train, validation, test = (
            (dataset.truths[0][rows] == index).sum() for rows in parts(split)
        )
        assert (train > 0, test > 0, validation > 0) == (True, size > 1, size > 2)
        assert abs(test - 0.2 * size) <= 1


@quick
@given(class_sizes, st.randoms(use_true_random=False))
def test_order_changes_nothing_and_copies_stay_together(bench, sizes, random):
    rows = [*range(sum(sizes)), *random.choices(range(sum(sizes)), k=40)]
    found = []
    for columns in (table(sizes), dict(reversed(table(sizes).items()))):
        random.shuffle(rows)
        dataset = bench.ingest(taken(columns, rows), split={"key": ["x"]})
        found.append(contents(dataset, split_rows(dataset, USUAL)))
    assert found[0] == found[1]
    assert sum(len(set(part)) for part in found[0]) == sum(sizes)


def test_appended_rows_leave_nearly_all_others_in_place(bench):
    columns = table([1500, 700])
    before, after = bench.ingest(taken(columns, np.arange(2200) % 11 > 0)), bench.ingest(columns)
    old, new = (contents(dataset, split_rows(dataset, USUAL)) for dataset in (before, after))
    assert sum(len(set(a) - set(b)) for a, b in zip(old, new, strict=True)) < 0.02 * len(before)
    assert contents(after, split_rows(after, SplitSettings(seed=1))) != new


def test_a_class_with_one_row_trains_and_the_run_says_so(bench, tmp_path):
    dataset = bench.ingest(table([30, 30, 1]))
    split_rows(dataset, USUAL).save(tmp_path)
    split = Split.open(tmp_path)
    assert 60 in split.train
    assert "'class 2' went to training" in split_notes(dataset, split)[1]


def test_rows_that_repeat_by_nature_are_split_singly(bench):
    a, b, y = np.random.default_rng(0).integers(0, 2, (3, 1000))
    dataset = bench.ingest({"a": a, "b": b, "y": y})
    split = split_rows(dataset, USUAL)
    assert len(split.test) == pytest.approx(200, abs=1)
    assert len(set(zip(*dataset.take(split.test).columns.values(), strict=True))) == 4


@quick
@given(st.lists(st.integers(1, 9), min_size=15, max_size=30), st.integers(2, 4))
def test_groups_stay_whole_in_splits_and_folds(bench, sizes, folds):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    columns = table([len(groups)]) | {"y": np.arange(len(groups)) % 2, "patient": groups}
    dataset = bench.ingest(columns, split={"group": "patient"})
    assert [column.name for column in dataset.columns] == ["x", "z"]
    split = split_rows(dataset, USUAL)
    assert sum(len(set(groups[rows])) for rows in parts(split)) == len(sizes)
    pairs = fold_rows(dataset, split.train, USUAL, folds=folds, seed=0)
    assert sorted(np.concatenate([held for _, held in pairs])) == sorted(split.train)
    assert not any(set(groups[fit]) & set(groups[held]) for fit, held in pairs)


def test_groups_that_share_a_row_stay_together(bench):
    columns = taken(table([100, 100]), [*range(200), *range(0, 200, 20)])
    groups = np.array([*(np.arange(200) // 2), *range(100, 110)])
    dataset = bench.ingest(columns | {"g": groups}, split={"group": "g"})
    assert sum(len(set(part)) for part in contents(dataset, split_rows(dataset, USUAL))) == 200


@quick
@given(st.lists(st.integers(0, 400), min_size=20, max_size=60, unique=True))
def test_time_tests_on_the_latest_and_folds_look_forward(bench, days):
    days = np.array(days * 2)
    columns = table([len(days) // 2] * 2) | {"day": np.datetime64("2023-06-01") + days}
    dataset = bench.ingest(columns, split={"time": "day"})
    train, validation, test = parts(split_rows(dataset, USUAL))
    assert days[train].max() < days[validation].min() <= days[validation].max() < days[test].min()
    assert abs(len(test) - 0.2 * len(days)) <= 2
    for fit, held in fold_rows(dataset, train, USUAL, folds=3, seed=0):
        assert days[fit].max() < days[held].min()


def test_folds_are_stratified(bench):
    dataset = bench.ingest(table([90, 9]))
    for _, held in fold_rows(dataset, np.arange(99), USUAL, folds=3, seed=0):
        assert np.bincount(dataset.truths[0][held]).tolist() == [30, 3]


def test_a_given_split_is_obeyed_and_its_validation_comes_from_training(bench):
    columns = table([50, 50]) | {"part": ["train", "TEST"] * 50}
    dataset = bench.ingest(columns, split={"column": "part"})
    split = split_rows(dataset, SplitSettings(validation=0.2))
    assert sorted(split.test) == list(range(1, 100, 2))
    assert (len(split.train), len(split.validation)) == (40, 10)
    assert len(split_rows(dataset, SplitSettings(validation=0)).validation) == 0
    with pytest.raises(FourfoldError, match="line 3: 'tset' in column 'part'"):
        bench.ingest(columns | {"part": ["train", "tset"] * 50}, split={"column": "part"})


def test_too_few_groups_are_refused(bench):
    dataset = bench.ingest(table([20, 20]) | {"g": ["one"] * 40}, split={"group": "g"})
    with pytest.raises(FourfoldError, match="too few groups"):
        split_rows(dataset, USUAL)
