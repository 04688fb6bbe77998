"""Models are compared on the same test rows, whatever is done to the columns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourfold.core.errors import FourfoldError
from fourfold.data.effects import check_split
from fourfold.data.splitting import split_notes, split_rows
from fourfold.params.split import SplitSettings

quick = settings(derandomize=True, deadline=None, max_examples=20)
ROWS = 200
WORDS = np.array(["red", "green", "blue", "cheap", "dear", "old", "new", "fine", "poor"])
KINDS = {
    "amount": lambda random, rows: random.normal(50, 9, rows).round(3),
    "age": lambda random, rows: random.integers(18, 80, rows),
    "colour": lambda random, rows: random.choice(WORDS[:4], rows),
    "member": lambda random, rows: random.random(rows) < 0.5,
    "day": lambda random, rows: np.datetime64("2020-01-01") + random.integers(0, 300, rows),
    "note": lambda random, rows: [" ".join(each) for each in random.choice(WORDS, (rows, 8))],
    "title": lambda random, rows: [" ".join(each) for each in random.choice(WORDS, (rows, 4))],
    "gain": lambda random, rows: random.random(rows).round(4) * (random.random(rows) < 0.87),
    "user_id": lambda random, rows: 1000 + random.permutation(rows),
}


def made(names, seed=0, rows=ROWS):
    random = np.random.default_rng(seed)
    columns = {name: KINDS[name](random, rows) for name in names}
    return pd.DataFrame(columns | {"y": random.choice(["no", "yes"], rows)})


tables = st.builds(made, st.permutations(list(KINDS)), st.integers(0, 99))


def held_out(bench, frame, split=None, needs=None, **data):
    """The index labels of the test rows."""
    dataset = bench.ingest(frame.to_csv(index=False), needs, split, **data)
    return set(frame.index[split_rows(dataset, SplitSettings()).test])


@quick
@given(tables, st.sets(st.sampled_from(sorted(KINDS.keys() - {"note", "age"})), max_size=4))
def test_neither_the_family_nor_the_choice_of_inputs_moves_a_row(bench, frame, dropped):
    usual = held_out(bench, frame)
    assert abs(len(usual) - 0.2 * ROWS) <= 4
    assert held_out(bench, frame, needs="text", drop=sorted(dropped)) == usual
    stated = {"text": ["title"], "types": {"age": "category"}, "keep": ["user_id"]}
    assert held_out(bench, frame, **stated) == usual


@quick
@given(tables, st.data())
def test_a_new_column_moves_no_row(bench, frame, data):
    usual, noise = held_out(bench, frame), np.random.default_rng(1).random(ROWS)
    assert held_out(bench, frame.assign(new=noise)) == usual
    assert held_out(bench, frame.reset_index()) == usual
    key = bench.ingest(frame.to_csv(index=False)).profile["key"]
    frame.insert(data.draw(st.integers(0, len(KINDS))), "new", noise)
    # The rows with no gain are too many for one key, and are told apart by the next column.
    if key != ["gain"]:
        assert held_out(bench, frame, {"key": key}) == usual


@quick
@given(tables)
def test_neither_the_order_of_rows_nor_spelling_nor_format_moves_a_row(bench, frame):
    usual = held_out(bench, frame)
    other = frame.sample(frac=1, random_state=0).rename(columns=str.upper)
    other["MEMBER"] = other["MEMBER"].astype(int)
    other["COLOUR"] = other["COLOUR"].str.upper()
    other["DAY"] = other["DAY"].dt.strftime("%d %b %Y")
    other["AMOUNT"] = [f"${amount}" for amount in other["AMOUNT"]]
    assert held_out(bench, other) == usual
    frame.to_parquet(path := bench.write(b"", "table.parquet"))
    assert set(split_rows(bench.ingest(path), SplitSettings()).test) == usual


@pytest.mark.parametrize("names", [["age", "colour", "day", "amount"], ["gain", "age", "amount"]])
def test_appended_rows_move_few_others(bench, names):
    frame = made(names, rows=2200)
    key = {"key": bench.ingest(frame[:2000].to_csv(index=False)).profile["key"]}
    before, after = held_out(bench, frame[:2000], key), held_out(bench, frame, key)
    assert len(before - after) < 0.05 * len(before)


def test_rows_that_crowd_on_one_key_are_shared_out(bench):
    frame = made(["gain", "amount"], rows=2000)
    assert bench.ingest(frame.to_csv(index=False)).profile["key"] == ["gain"]
    share = (frame["gain"][list(held_out(bench, frame))] == 0).mean()
    assert share == pytest.approx(0.13, abs=0.04)


@pytest.mark.parametrize("split", [{}, {"key": ["user_id"]}])
def test_copies_stay_together_though_their_ids_and_dropped_times_differ(bench, split):
    frame = made(["amount", "age"]).iloc[[*range(ROWS)] * 2].reset_index(drop=True)
    frame.insert(0, "user_id", frame.index)
    frame.insert(1, "saved", np.datetime64("2020-01-01") + np.arange(2 * ROWS))
    found = held_out(bench, frame, split, drop=["saved"])
    assert found == {(row + ROWS) % (2 * ROWS) for row in found}


def test_groups_are_tested_on_whatever_is_dropped(bench):
    frame = made(["age", "colour", "amount"]).assign(shop=np.arange(ROWS) // 4)
    usual = held_out(bench, frame, {"group": "shop"})
    assert held_out(bench, frame, {"group": "shop"}, drop=["amount", "colour"]) == usual


def test_arrays_are_split_alike_as_columns_and_as_images(bench):
    random = np.random.default_rng(0)
    path = bench.write(b"", "digits.npz")
    np.savez(path, x=random.integers(0, 255, (60, 4, 4), np.uint8), y=np.arange(60) % 2)
    first, second = (split_rows(bench.ingest(path, n), SplitSettings()) for n in (None, "image"))
    assert set(first.test) == set(second.test)
    with pytest.raises(FourfoldError, match=r"split\.key has no effect"):
        check_split(SplitSettings(key=["x0"]), bench.ingest(path, split={"key": ["x0"]}))


def test_a_key_column_that_is_gone_is_reported(bench):
    dataset = bench.ingest(made(["amount"]).to_csv(index=False), split={"key": ["age", "amount"]})
    assert "split.key lists 'age', which the data lacks" in dataset.profile["notes"][0]


def test_of_only_train_and_val_files_val_is_the_test_set(bench):
    frame, path = made(["amount"]), bench.write(b"", "train.csv")
    frame[:150].to_csv(path, index=False)
    frame[150:].to_csv(path.with_name("val.csv"), index=False)
    dataset, settings = bench.ingest(path.parent), SplitSettings(validation=0.2)
    check_split(settings, dataset)
    split = split_rows(dataset, settings)
    assert (sorted(split.test), len(split.validation)) == (list(range(150, ROWS)), 30)
    assert "so they are the test rows" in split_notes(dataset, split)[1]
    stated = split_rows(dataset, SplitSettings(test=0.3))
    assert sorted(stated.validation) == list(range(150, ROWS))
