"""A linear model on a table's scaled numbers and its categories."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from ..data.examples import Inputs, Layout
from ..data.sparse import presence, side_by_side
from ..data.trend import ceiling_of
from ..targets.robust import Robust
from ..targets.target import Target
from .exercise import Exercise, Fitted, Learner, draw_activation
from .graph import Graph

_PENALTIES = (100, 10, 1, 0.1)
_MOST_DENSE_IDS = 1000
_METHODS = {"linear": "ridge", "exponential": "log-linear"}


def _fits(exercise: Exercise, penalty: float | None) -> Iterator[Fitted]:
    return fits_along(exercise, [penalty] if penalty else _PENALTIES, 1e-3)


def fits_along(
    exercise: Exercise,
    penalties: Sequence[float],
    tolerance: float,
    stretch: Callable[[Inputs], Inputs] = dict,
) -> Iterator[Fitted]:
    """`stretch` is a symmetric linear map: the penalty bears less on what it lengthens."""
    layout, target = exercise.layout, exercise.target
    training = _matrix(layout, stretch(exercise.inputs))
    held_out = _matrix(layout, exercise.held_out)
    # A line has its own slope in time, so it needs no trend.
    ceiling = ceiling_of(target, exercise.truth) + (np.log(5) if exercise.trend else 0)
    model = None
    for each in penalties:
        model = _model(exercise, each, model, tolerance)
        target.fit_linear(model, training, exercise.truth, exercise.weights)
        weights, bias = _coefficients(model, target)
        for name, block in stretch(
            {n: weights[span].T for n, span in _spans(layout).items()}
        ).items():
            weights[_spans(layout)[name]] = block.T
        outputs = target.activate(np.minimum(held_out @ weights + bias, ceiling))
        yield Fitted(each, outputs, partial(_draw, exercise, weights, bias, ceiling))


def _spans(layout: Layout) -> dict[str, slice]:
    """Each input's columns of the matrix."""
    widths = {"features": layout.features, "categories": layout.category_ids}
    widths |= layout.sizes("vectors")
    ends = pairwise(accumulate(widths.values(), initial=0))
    return {name: slice(*pair) for name, pair in zip(widths, ends, strict=True) if widths[name]}


def _matrix(layout: Layout, inputs: Inputs) -> Any:
    blocks: list[Any] = [inputs["features"].astype(np.float64)] if layout.features else []
    if layout.categories:
        blocks.append(presence(inputs["categories"] + 1, layout.category_ids + 1)[:, 1:])
    vectors = [inputs[name] for name in layout.sizes("vectors")]
    if vectors and layout.category_ids <= _MOST_DENSE_IDS:  # sparse vectors are slow
        blocks = [
            (b.toarray() if sparse.issparse(b) else b).astype(vectors[0].dtype) for b in blocks
        ]
    return side_by_side(blocks + vectors)


def _model(exercise: Exercise, penalty: float, last: Any, tolerance: float) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor

    if (target := exercise.target).activation == "linear":
        return Ridge(penalty)
    if target.power:
        model = last or TweedieRegressor(power=target.power, link="log", warm_start=True)
        return model.set_params(alpha=penalty / len(exercise.truth))
    return (last or LogisticRegression(warm_start=True, tol=tolerance)).set_params(alpha=penalty)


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
    terms = list[Any]([bias])
    for name, span in _spans(exercise.layout).items():
        if name == "categories":
            effects = graph("Gather", weights[span], graph.input(name))
            terms.append(graph("ReduceSum", effects, [1], keepdims=0))
        else:
            terms.append(graph("MatMul", graph.input(name), weights[span]))
    return draw_activation(graph, exercise.target, graph("Min", graph("Sum", *terms), ceiling))


def method(target: Target, inputs: str) -> str:
    robust = f" under the {target.loss} loss," * isinstance(target, Robust)
    return f"{_METHODS.get(target.activation, 'logistic')} regression{robust} on {inputs}"


LEARNER = Learner(
    "a linear model",
    # Beside texts or images, the network has a linear path and the baseline reads them all.
    lambda layout: layout.has_table and not (layout.arrays or layout.flags),
    _fits,
    usual=1,
    patience=1,
    most_rows=200_000,
    method=lambda target, _: method(target, "scaled numbers and one-hot categories"),
)
