import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from served import PEOPLE

from fourfold.model.attribution import plan_for
from fourfold.model.reasons import reasons_for


def names(reasons):
    return [reason["name"] for reason in reasons]


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(parts=st.integers(1, 40), seed=st.integers(0, 100))
def test_effects_are_shapley_values_where_parts_interact_in_pairs(parts, seed):
    pairs = np.triu(np.random.default_rng(seed).normal(size=(parts, parts)))
    plan = plan_for(parts)
    scores = np.einsum("vi,ij,vj->v", plan.kept, pairs, plan.kept)
    np.testing.assert_allclose(plan.effects(scores), (pairs + pairs.T).sum(1) / 2, atol=1e-9)


def test_many_parts_are_taken_out_one_at_a_time():
    plan, worth = plan_for(100), np.arange(100.0)
    assert len(plan.kept) == 101
    np.testing.assert_allclose(plan.effects(plan.kept @ worth), worth)


def test_columns_account_for_the_distance_from_a_typical_row(model):
    """The data's price rises with age and in Lima, and with nothing else."""
    values = model("values")
    answers = values.predict(PEOPLE, explain=True)
    typical = values.predict({each.name: each.typical for each in values.features}, explain=True)
    assert typical["reasons"].item() == []
    sums = [sum(reason["effect"] for reason in reasons) for reasons in answers["reasons"]]
    np.testing.assert_allclose(
        sums, answers["prediction"] - typical["prediction"].item(), atol=0.01
    )
    old, young, blank, _ = answers["reasons"]
    assert {(r["name"], r["value"], r["effect"] > 20) for r in old[:2]} == {
        ("age", 75, True),
        ("city", "Lima", True),
    }
    assert (young[0]["name"], young[0]["effect"] < -20) == ("age", True)
    assert {reason["value"] for reason in blank} == {None}


def test_effects_point_towards_the_predicted_class(model):
    answers = model("table").predict(PEOPLE[0] | {"city": "Pune"}, explain=True)
    assert answers["prediction"].item() == "yes"
    assert answers["reasons"].item()[0]["name"] == "age"
    assert answers["reasons"].item()[0]["effect"] > 0.3


def test_reasons_do_not_depend_on_the_batch(model):
    alone = model("values").predict(PEOPLE[1], explain=True)["reasons"].item()
    among = model("values").predict(pd.DataFrame(PEOPLE * 5000), explain=True)["reasons"].iloc[-3]
    assert names(alone) == names(among)
    assert [r["effect"] for r in alone] == pytest.approx([r["effect"] for r in among], abs=1e-3)


@pytest.mark.parametrize("filler", [0, 60, 600])
def test_the_telling_word_is_found(filler, model):
    text = " ".join([*(f"w{number}" for number in range(filler)), "we saw our Soup"])
    [reasons] = model("texts").predict(text, explain=True)["reasons"]
    assert reasons[0]["name"] == "soup"


def test_an_empty_text_has_no_reasons(model):
    assert model("texts").predict(["", " "], explain=True)["reasons"].tolist() == [[], []]


def test_the_region_that_differs_is_found(model):
    pixels = np.full((12, 12, 3), 90, np.uint8)
    pixels[3:6, 6:9] = (0, 255, 0)
    [reasons] = model("images").predict(pixels, explain=True)["reasons"]
    assert reasons[0]["name"] == "row 2/4, column 3/4"
    assert reasons[0]["value"] == [0.5, 0.25, 0.75, 0.5]


def test_a_long_texts_variants_are_not_all_held_at_once(model):
    texts, held = model("texts"), []

    def scores(rows):
        held.append(sum(map(len, rows["message"].values)))
        return texts.scores(rows)

    rows = texts.encoder.read(" ".join(f"w{number % 30}" for number in range(15_000)))
    reasons_for(texts.encoder, rows, scores, [np.zeros(1, int)])
    assert max(held) < 4_000_000 < sum(held)
