"""A table that goes through files, as a large one does, is read as one that stays in memory."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourfold import features
from fourfold.core import threads
from fourfold.core.errors import FourfoldError
from fourfold.data.splitting import split_rows
from fourfold.files import shelf, texts
from fourfold.files.tables import delimited
from fourfold.files.texts import Texts
from fourfold.params.split import SplitSettings

ROWS = 400


@contextmanager
def as_if_large():
    with (
        patch.object(shelf, "ROOM_BYTES", 0),
        patch.object(texts, "_MOST_HELD_TEXTS", 30),
        patch.object(features, "MOST_WEIGHED", 300),
        patch.object(threads, "_SHARED_ROWS", range(10**6)),
        patch.multiple(delimited, HEAD_CHARACTERS=60, BLOCK_CHARACTERS=5000, HEAD_ROWS=20),
    ):
        yield


def table(seed=0):
    random = np.random.default_rng(seed)
    moments = np.datetime64("2020-01-01T00:00:00") + random.integers(0, 10**8, ROWS)
    words = random.choice(["köln", "good", "bad", "a,b", 'so "so"', "日本", "x\ny"], (ROWS, 7))
    return {
        "key": [f"k{number:x}" for number in random.permutation(ROWS)],
        "price": [f"${amount:,.2f}" for amount in random.lognormal(7, 1, ROWS)],
        "seen": [f"{moment}Z" for moment in moments],
        "shop": [f"shop-{number}" if number else "" for number in random.integers(0, 90, ROWS)],
        "size": random.normal(size=ROWS).round(3),
        "note": [" ".join(words[row]) for row in random.integers(0, ROWS, ROWS)],
        "y": random.choice(["no", "yes", "yes", "no", ""], ROWS),
    }


@pytest.mark.parametrize("needs", [None, "text"])
def test_nothing_depends_on_where_the_columns_are_held(bench, needs):
    held = bench.learn(table(), needs, {"ngrams": True})
    with as_if_large():
        filed = bench.learn(table(), needs, {"ngrams": True})
        assert isinstance(filed.rows["note"].values, Texts)
        rows = split_rows(filed.dataset, SplitSettings()).train
        inputs = filed.encoder.examples(filed.dataset, rows).inputs
    pd.testing.assert_frame_equal(filed.table, held.table)
    assert filed.dataset.profile == held.dataset.profile
    assert rows.tolist() == split_rows(held.dataset, SplitSettings()).train.tolist()
    for name, expected in held.encoder.examples(held.dataset, rows).inputs.items():
        np.testing.assert_array_equal(inputs[name], expected)


@pytest.mark.parametrize(
    ("cell", "problem"), [("€12.50", "differs in its currency"), ("ask", "is not a number")]
)
def test_a_cell_that_the_sample_missed_is_judged_with_it(bench, cell, problem):
    prices = table()["price"]
    prices[101] = cell
    with as_if_large(), pytest.raises(FourfoldError, match=f"line 103: '{cell}'.*{problem}"):
        bench.with_cells(prices)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.text(st.characters(), max_size=9), min_size=1, max_size=80), st.data())
def test_texts_come_back_from_their_file(written, data):
    places = data.draw(st.lists(st.integers(0, len(written) - 1)))
    with as_if_large():
        stored = shelf.Shelf().write_texts(written)
        assert list(stored) == written
        assert list(stored[np.array(places, int)]) == [written[place] for place in places]
        assert stored[-1] == written[-1]
