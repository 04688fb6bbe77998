"""A linear model on a table's scaled numbers and its categories."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ..data.examples import Inputs, Layout
from ..data.sparse import presence, side_by_side
from ..data.trend import ceiling_of
from ..targets.target import Target
from .exercise import Exercise, Fitted, Learner, draw_activation
from .graph import Graph

_PENALTIES = (100, 10, 1, 0.1)
_METHODS = {"linear": "ridge", "exponential": "log-linear"}


def _fits(exercise: Exercise, penalty: float | None) -> Iterator[Fitted]:
    layout, target = exercise.layout, exercise.target
    training, held_out = _matrix(layout, exercise.inputs), _matrix(layout, exercise.held_out)
    # A line has its own slope in time, so it needs no trend.
    ceiling = ceiling_of(target, exercise.truth) + (np.log(5) if exercise.trend else 0)
    model = None
    for each in [penalty] if penalty else _PENALTIES:
        model = _model(exercise, each, model).fit(training, exercise.truth, exercise.weights)
        weights, bias = _coefficients(model, target)
        outputs = target.activate(np.minimum(held_out @ weights + bias, ceiling))
        yield Fitted(each, outputs, partial(_draw, exercise, weights, bias, ceiling))


def _matrix(layout: Layout, inputs: Inputs) -> Any:
    blocks = [inputs["features"].astype(np.float64)] if layout.features else []
    if layout.categories:
        blocks.append(presence(inputs["categories"] + 1, layout.category_ids + 1)[:, 1:])
    return side_by_side(blocks)


def _model(exercise: Exercise, penalty: float, last: Any) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor

    if (target := exercise.target).activation == "linear":
        return Ridge(penalty)
    if target.power:
        model = last or TweedieRegressor(power=target.power, link="log", warm_start=True)
        return model.set_params(alpha=penalty / len(exercise.truth))
    return (last or LogisticRegression(warm_start=True, tol=1e-3)).set_params(C=1 / penalty)


def _coefficients(model: Any, target: Target) -> tuple[np.ndarray, np.ndarray]:
    weights, bias = np.array(model.coef_, ndmin=2).T, np.array(model.intercept_, ndmin=1)
    if target.width == 1:
        return weights, bias
    # A fold may lack some classes. Of just two, scikit-learn gives only the second's line.
    all_weights, all_bias = np.zeros((len(weights), target.width)), np.full(target.width, -12.0)
    all_bias[model.classes_] = 0
    fitted = model.classes_[-len(bias) :]
    all_weights[:, fitted], all_bias[fitted] = weights, bias
    return all_weights, all_bias


def _draw(
    exercise: Exercise, weights: np.ndarray, bias: np.ndarray, ceiling: float, graph: Graph
) -> str:
    layout, terms = exercise.layout, list[Any]([bias])
    if layout.features:
        terms.append(graph("MatMul", graph.input("features"), weights[: layout.features]))
    if layout.categories:
        effects = graph("Gather", weights[layout.features :], graph.input("categories"))
        terms.append(graph("ReduceSum", effects, [1], keepdims=0))
    return draw_activation(graph, exercise.target, graph("Min", graph("Sum", *terms), ceiling))


def _method(target: Target, _: float) -> str:
    kind = _METHODS.get(target.activation, "logistic")
    return f"{kind} regression on scaled numbers and one-hot categories"


LEARNER = Learner(
    "a linear model",
    # Beside texts or images, the network has a linear path and the baseline reads them all.
    lambda layout: layout.has_table and not (layout.arrays or layout.flags),
    _fits,
    usual=1,
    patience=1,
    most_rows=200_000,
    method=_method,
)
