"""The learners and the blend, on encoded rows and without TensorFlow."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourfold.data.course import Course
from fourfold.data.examples import Examples, Layout
from fourfold.data.folds import Fold
from fourfold.members import learning
from fourfold.members.blending import NETWORK, Blend, choose_blend
from fourfold.members.graph import Graph
from fourfold.members.learning import learn
from fourfold.model.member import OnnxMember
from fourfold.targets.amount import Amount
from fourfold.targets.classes import ManyClasses, TwoClasses
from fourfold.targets.tags import Tags

TARGETS = {
    "two": TwoClasses("y", [0, 1]),
    "many": ManyClasses("y", [0, 1, 2, 3]),  # of which no row has the last
    "tags": Tags("y", ["a", "b", "never"]),
    "amount": Amount("y"),
    "trend": Amount("y", trend="time"),
    "skewed trend": Amount("y", power=1.5, trend="time"),
}


def examples(target, rows, seed):
    random = np.random.default_rng(seed)
    features, ids = random.normal(size=(rows, 3)).astype("f"), random.integers(40, size=(rows, 2))
    signal = features[:, 0] + ids[:, 0] % 2 + random.normal(0, 0.2, rows)
    truth = {
        "binary": (signal > 0.5).astype(np.int32),
        "multiclass": np.digitize(signal, [0, 1]).astype(np.int32),
        "tags": np.column_stack([signal > 0, signal > 1, signal > 99]).astype(np.int8),
        "regression": np.exp(signal / 2).astype("f"),
    }[target.task]
    return Examples(
        {"features": features, "categories": np.add(ids, [0, 40]).astype("i4")}, [truth]
    )


def course_for(target):
    sizes = {"features": 3, "numbers": 3, "categories": 2, "category_ids": 80}
    layout = Layout([target], **sizes, number_places={"time": 0})
    held_out = examples(target, 150, 1)
    return Course([Fold(layout, examples(target, 500, 0), held_out, held_out)], None, [], None, 500)


def answers_of(content, inputs, tmp_path):
    (tmp_path / "member.onnx").write_bytes(content)
    return OnnxMember(tmp_path / "member.onnx")(inputs)


@pytest.mark.parametrize("name", ["linear", "extra_trees", "trees"])
@pytest.mark.parametrize("kind", TARGETS)
def test_a_learners_graph_answers_as_its_library_did(kind, name, tmp_path):
    target = TARGETS[kind]
    (fold,) = (course := course_for(target)).trials
    (held_out, _, judged, _), *_ = learn(name, course, 0)
    np.testing.assert_allclose(
        answers_of(judged, fold.held_out.inputs, tmp_path), held_out, atol=2e-5, rtol=2e-5
    )
    truth = fold.held_out.truths[0]
    guess = np.tile(target.wanted(truth).mean(axis=0), (len(truth), 1))
    losses = [target.held_out_losses(each, truth).mean() for each in (held_out, guess)]
    assert losses[0] < 0.75 * losses[1]


@pytest.mark.parametrize("name", ["extra_trees", "trees"])
def test_the_number_of_cores_changes_no_byte(name, monkeypatch):
    graphs = []
    for cores in (1, 3):
        monkeypatch.setattr(learning, "core_count", lambda cores=cores: cores)
        graphs.append(learn(name, course_for(TARGETS["many"]), 0)[0][2])
    assert graphs[0] == graphs[1]


def members(target, rows=3000):
    """Two that each know half of the truth, and one that knows nothing."""
    first, second, noise = np.random.default_rng(0).normal(size=(3, rows, 1))
    truth = (first + second + np.random.default_rng(1).logistic(0, 0.3, (rows, 1)))[:, 0]
    outputs = map(target.activate, (2 * first, 2 * second, 2 * noise - 3))
    named = dict(zip((NETWORK, "trees", "linear"), outputs, strict=True))
    return named, truth if target.is_amount else (truth > 0).astype(int)


@pytest.mark.parametrize("kind", ["two", "amount"])
def test_members_that_add_something_are_kept_and_others_dropped(kind):
    target = TARGETS[kind]
    outputs, truth = members(target)
    blend = choose_blend(target, outputs, truth, "none", are_equals=True)
    assert list(blend.weights) == [NETWORK, "trees"]
    losses = [target.held_out_losses(o, truth).mean() for o in (blend(outputs), *outputs.values())]
    assert losses[0] < 0.6 * min(losses[1:])
    perfect = outputs | {NETWORK: blend(outputs)}
    assert choose_blend(target, perfect, truth, "none", are_equals=True).is_network


def test_class_weights_lean_the_whole_blend():
    outputs, truth = members(target := TARGETS["two"])
    leaning = outputs | {NETWORK: target.activate(target.logits(outputs[NETWORK]) + np.log(9))}
    plain = choose_blend(target, outputs, truth, "none", are_equals=True)(outputs)
    weighted = choose_blend(target, leaning, truth, {"1": 9}, are_equals=True)(leaning)
    assert np.mean(weighted > 0.5) > np.mean(plain > 0.5) + 0.1


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.sampled_from(list(TARGETS)), st.floats(0, 2), st.floats(0.1, 2), st.booleans())
def test_a_blends_graph_answers_as_it_was_chosen_to(tmp_path_factory, kind, first, second, leans):
    target, random = TARGETS[kind], np.random.default_rng(0)
    width = target.width
    chances = target.activate(random.normal(0, 20 if not target.is_amount else 1, (2, 50, width)))
    outputs = dict(zip((NETWORK, "trees"), chances.astype("f"), strict=True))
    blend = Blend(target, {NETWORK: first, "trees": second}, 1e-3, np.arange(width) * 1.0 * leans)
    graph = Graph(Layout([target], features=2 * width))
    halves = (graph("Slice", graph.input("features"), [at], [at + width], [1]) for at in (0, width))
    content = graph.finished(blend.draw(graph, dict(zip(outputs, halves, strict=True))))
    inputs = {"features": np.hstack(list(outputs.values()))}
    found = answers_of(content, inputs, tmp_path_factory.mktemp("blend"))
    np.testing.assert_allclose(found, blend(outputs), atol=1e-4)


@pytest.mark.parametrize("name", ["extra_trees", "trees"])
def test_an_odd_last_day_does_not_set_the_level_of_the_future(name):
    def days(start, end):
        features = np.arange(start, end)[:, None] / 1000
        holiday = np.isin(np.arange(start, end), range(990, 1000))
        return Examples({"features": features.astype("f")}, [(1 - holiday).astype("f")])

    layout = Layout([Amount("y")], features=1, number_places={"time": 0})
    fold = Fold(layout, days(0, 1000), None, days(1000, 1050), "time")
    (future, *_), *_ = learn(name, Course([fold], None, [], None, 1000), 0)
    assert future.min() > 0.85
