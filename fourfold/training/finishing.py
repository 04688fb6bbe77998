"""After the loop: the kept weights go into the Keras model, and the other paths are blended in."""

import numpy as np

from ..data.examples import Examples
from ..targets.decision import Decision
from ..targets.target import Target
from .fit import Fit, mean_outputs

# How many validation rows' worth of weight the usual shares have against the fitted ones.
_PRIOR_ROWS = 5.0


def finish(fit: Fit, scored: Examples | None = None) -> np.ndarray | None:
    """Gives the finished model's outputs for `scored`. Training can go on afterwards."""
    layout = fit.network.layout
    with fit.kept_weights():
        if not layout.sizes("ngrams"):
            return None if scored is None else mean_outputs(layout, fit.logits(scored))
        from .linear_path import LinearPath

        linear = LinearPath(layout, fit.train, fit.row_weights)
        linear.copy_to(fit.network.top)

        def logits(examples: Examples) -> np.ndarray:
            """(rows, outputs, paths)"""
            return np.stack([fit.logits(examples).mean(1), linear.logits(examples)], -1)

        held_out = None if fit.validation is None else logits(fit.validation)
        shares = np.zeros((layout.outputs, 2))
        for place, (target, span) in enumerate(zip(layout.targets, layout.spans, strict=True)):
            shares[span] = usual = np.array([0.25, 1.0 if target.is_amount else 3.0])
            if held_out is not None and fit.validation is not None:
                truth = fit.validation.truths[place]
                weights = fit.weights_of(target, truth)
                shares[span] = _best_shares(target, held_out[:, span], truth, weights, usual)
        kernel = np.vstack([np.diag(each) for each in shares.T])
        fit.network.top.get_layer("blend").set_weights([kernel, linear.intercepts * shares[:, -1]])
        if scored is None:
            return None
        return mean_outputs(layout, (logits(scored) * shares).sum(-1)[:, None])


def _best_shares(
    target: Target, logits: np.ndarray, truth: np.ndarray, weights: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """How much of each path's logits fits the validation rows."""
    from scipy.optimize import minimize

    usable = (weights > 0) & np.isfinite(logits).all(axis=(1, 2))
    logits, truth, weights = logits[usable].astype(np.float64), truth[usable], weights[usable]

    def loss(shares: np.ndarray) -> float:
        misfit = target.answers(target.activate(logits @ shares), truth, Decision()).losses()
        doubt = _PRIOR_ROWS * np.square((shares - usual) / usual.max()).sum()
        return float(misfit @ weights + doubt) / (len(truth) + 1)

    return minimize(loss, usual, bounds=[(0, None)] * len(usual)).x
