import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from served import PEOPLE

from fourfold.features.category import Category
from fourfold.features.column import Column
from fourfold.model.attribution import exact, plan_for
from fourfold.model.reasons import reasons_for


def names(reasons):
    return [reason["name"] for reason in reasons]


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(parts=st.integers(1, 40), seed=st.integers(0, 100), are_words=st.booleans())
def test_effects_are_shapley_values_where_parts_interact_in_pairs(parts, seed, are_words):
    pairs = np.triu(np.random.default_rng(seed).normal(size=(parts, parts)))
    plan = plan_for(parts, are_words=are_words)
    scores = np.einsum("vi,ij,vj->v", plan.kept, pairs, plan.kept)
    np.testing.assert_allclose(plan.effects(scores), (pairs + pairs.T).sum(1) / 2, atol=1e-9)


def test_many_parts_are_taken_out_one_at_a_time():
    plan, worth = plan_for(100), np.arange(100.0)
    assert len(plan.kept) == 102
    np.testing.assert_allclose(plan.effects(plan.kept @ worth), worth)


def probability(kept, odds):
    return 1 / (1 + np.exp(-(kept @ odds)))


def test_a_sure_answer_still_has_reasons_of_some_size():
    plan, odds = plan_for(100), np.pad([5.0, 4, 3, -1], (0, 96))
    effects = plan.effects(probability(plan.kept, odds), are_probabilities=True)
    assert effects[0] > effects[1] > effects[2] > 0.05 > 0 > effects[3]
    assert not effects[4:].any()


@pytest.mark.parametrize("count", [6, 9, 13])
def test_words_rank_as_exact_shapley_values_do_where_a_few_settle_the_answer(count):
    random, plan, every = (
        np.random.default_rng(count),
        plan_for(count, are_words=True),
        exact(count),
    )
    for _ in range(20):
        odds = random.permutation([4, 4, 3, 3, 0, *random.uniform(-0.5, 1, count - 5)])
        found, true = (each.effects(probability(each.kept, odds)) for each in (plan, every))
        assert true.sum() == pytest.approx(probability(np.ones(count), odds) - 0.5)
        assert set(np.argsort(-found)[:4]) == set(np.argsort(-true)[:4])
        assert np.abs(found - true).max() < 0.05
        assert abs(found[odds == 0]) < 1e-12


@pytest.mark.parametrize(
    ("shares", "typical"),
    [
        ({"S": 0.7, "C": 0.2}, "S"),
        ({None: 0.77, "B96": 0.01}, None),
        ({"347082": 0.01, "1601": 0.01}, None),
        ({"347082": 0.01, None: 0.01}, "(any other)"),
    ],
)
def test_a_rare_category_is_never_typical(shares, typical):
    state = {"names": [*shares], "shares": [*shares.values()], "rare": []}
    feature = Category(Column("code", "category"), state | {"rare_share": 0.1})
    assert feature.typical == typical
    is_rare = max(shares.values()) < 0.1
    assert feature.ids(feature.read_values([typical])) == feature.ids(
        feature.read_values(["never seen" if is_rare else typical])
    )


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
