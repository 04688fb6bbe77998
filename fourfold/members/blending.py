"""One target's blend: which members it keeps, and how much each counts.

Amounts are averaged. Probabilities are blended as log odds with weights of any sum, which also
sharpens a member that ranks well but hedges, as extra trees do.
"""

from dataclasses import dataclass

import numpy as np

from ..targets.robust import Robust
from ..targets.target import Target
from .exercise import draw_activation
from .graph import Graph

NETWORK = "network"
_PRIOR_ROWS = 5.0  # how many rows' worth of weight the usual shares have against the fitted ones
_LEAST_GAIN = 0.002  # of the loss, for which a member is worth its time and size
_MOST_DOUBT = 0.003
_MOST_CELLS = 500_000


@dataclass(frozen=True)
class Blend:
    target: Target
    weights: dict[str, float]
    doubt: float = 0.0  # added to each probability, since trees give some classes none
    lean: np.ndarray | float = 0.0  # the class weights' logits, which only the network learnt

    @property
    def is_network(self) -> bool:
        return list(self.weights) == [NETWORK]

    def __call__(self, outputs: dict[str, np.ndarray]) -> np.ndarray:
        if self.is_network:
            return outputs[NETWORK]
        return self.answer(sum(w * self.logits(n, outputs[n]) for n, w in self.weights.items()))

    def logits(self, name: str, outputs: np.ndarray) -> np.ndarray:
        if self.target.is_amount:
            return outputs
        logits = np.log(outputs.astype(np.float64) + self.doubt)
        if self.target.activation == "sigmoid":
            logits -= np.log(np.maximum(1 - outputs, 0) + self.doubt)
        return logits + self.lean * (name != NETWORK)

    def answer(self, total: np.ndarray | int) -> np.ndarray:
        return (
            np.asarray(total) if self.target.is_amount else self.target.activate(np.asarray(total))
        )

    def draw(self, graph: Graph, outputs: dict[str, str]) -> str:
        """What calling it does, for members that are in the graph under these names."""
        if self.is_network:
            return outputs[NETWORK]
        terms = []
        for name, weight in self.weights.items():
            value = outputs[name]
            if not self.target.is_amount:
                chance, value = value, graph("Log", graph("Add", value, self.doubt))
                if self.target.activation == "sigmoid":
                    rest = graph("Add", graph("Relu", graph("Sub", 1.0, chance)), self.doubt)
                    value = graph("Sub", value, graph("Log", rest))
                if name != NETWORK and np.any(self.lean):
                    value = graph("Add", value, self.lean)
            terms.append(graph("Mul", value, weight))
        total = graph("Sum", *terms)
        return total if self.target.is_amount else draw_activation(graph, self.target, total)


def choose_blend(
    target: Target,
    outputs: dict[str, np.ndarray],
    truth: np.ndarray,
    class_weights: str | dict[str, float],
    *,
    are_equals: bool,
    weights_of_rows: np.ndarray | None = None,
) -> Blend:
    """From the members' outputs for held-out rows.

    Without evidence, members that `are_equals` share alike. Otherwise the network stands alone.
    """
    rows = np.flatnonzero(target.known(truth) & np.isfinite(outputs[NETWORK]).all(axis=1))
    if len(outputs) == 1 or not (len(rows) or are_equals):
        return Blend(target, {NETWORK: 1.0})
    if not len(rows):
        return Blend(target, dict.fromkeys(outputs, 1 / len(outputs)), _MOST_DOUBT)
    rows = rows[:: 1 + len(rows) * target.width // _MOST_CELLS]
    truth = truth[rows]
    if isinstance(target, Robust):  # whose loss is set in the units of training
        truth, outputs = target.encode(truth), {n: target.encode(x) for n, x in outputs.items()}
    blank = Blend(target, {}, min(3 / len(rows), _MOST_DOUBT), target.lean(truth, class_weights))
    logits = {name: blank.logits(name, each[rows]) for name, each in outputs.items()}
    row_weights = target.row_weights(truth, class_weights)
    if weights_of_rows is not None:
        row_weights = row_weights * weights_of_rows[rows]

    def fitted(names: list[str]) -> tuple[float, dict[str, float]]:
        usual = np.array([1.0 if are_equals or name == NETWORK else 1e-3 for name in names])
        stack = np.stack([logits[name] for name in names], -1)
        loss, weights = _best_weights(blank, stack, truth, row_weights, usual / usual.sum())
        return loss, dict(zip(names, weights.round(4).tolist(), strict=True))

    (lowest, weights), limit = fitted(list(outputs)), 1 + _LEAST_GAIN
    while len(weights) > 1:
        loss, fewer = min(
            (fitted([name for name in weights if name != out]) for out in reversed(weights)),
            key=lambda pair: pair[0],
        )
        if loss > lowest * limit:
            break
        lowest, weights = min(lowest, loss), fewer
    if list(weights) == [NETWORK]:
        return Blend(target, {NETWORK: 1.0})
    return Blend(target, {n: w for n, w in weights.items() if w}, blank.doubt, blank.lean)


def _best_weights(
    blend: Blend, logits: np.ndarray, truth: np.ndarray, row_weights: np.ndarray, usual: np.ndarray
) -> tuple[float, np.ndarray]:
    """`logits` are (rows, outputs, members). The loss counts the distance from `usual`."""
    from scipy.optimize import minimize

    target, wanted = blend.target, blend.target.wanted(truth)
    shares = row_weights / row_weights.sum()
    # Squared errors are put on the footing of a log loss, as if they were normal.
    unit, robust = 1.0, target.error_loss if isinstance(target, Robust) else None
    if robust:
        unit = float((shares @ robust(np, logits[:, 0] - wanted)).min()) or 1.0
    elif target.is_amount:
        unit = 2 * float((shares @ np.square(logits[:, 0] - wanted)).min()) or 1.0
    pull = _PRIOR_ROWS / len(truth)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        answer = blend.answer(logits @ weights)
        loss = shares @ target.held_out_losses(answer, truth) / unit
        errors = (answer - wanted) * shares[:, None] * (2 / unit if target.is_amount else 1)
        if robust:
            errors = robust.slopes(answer - wanted) * shares[:, None] / unit
        slope = np.tensordot(errors, logits, 2) + 2 * pull * (weights - usual)
        return float(loss + pull * np.square(weights - usual).sum()), slope

    # An amount's weights add up to 1, or a few extreme rows would scale every prediction.
    whole = [{"type": "eq", "fun": lambda weights: weights.sum() - 1}] * target.is_amount
    best = minimize(
        objective, usual, jac=True, bounds=[(0, None)] * len(usual), constraints=whole, tol=1e-10
    )
    return float(best.fun) * unit, best.x
