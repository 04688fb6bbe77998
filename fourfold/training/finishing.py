"""After the loop: the kept weights go into the Keras model, and the other paths are blended in."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from ..data.examples import Examples
from ..networks.network import Network
from ..targets.decision import Decision
from ..targets.target import Target
from .fit import Fit, mean_outputs
from .loop import train_epochs
from .reuse import attached
from .stopping import Hindsight

# How many validation rows' worth of weight the usual shares have against the fitted ones.
_PRIOR_ROWS = 5.0
_LOG_ODDS_PER_MARGIN = 3.5


def finish(fit: Fit, scored: Examples | None = None) -> np.ndarray | None:
    """Gives the finished model's outputs for `scored`. Training can go on afterwards."""
    network, layout = fit.network, fit.network.layout
    fit.learnt = Hindsight(fit.progress.best_epoch)
    with ExitStack() as stack:
        stack.enter_context(fit.kept_weights())
        if not (network.table_path or network.has_linear_path):
            return None if scored is None else mean_outputs(layout, fit.logits(scored))
        fits, linear = [fit], None
        if network.table_path:
            fits.append(stack.enter_context(_trained(network.table_path, fit)))
        if network.has_linear_path:
            from .linear_path import LinearPath

            (linear := LinearPath(layout, fit.train, fit.row_weights)).copy_to(network.top)

        def logits(examples: Examples) -> np.ndarray:
            """(rows, outputs, paths)"""
            paths = [each.logits(examples).mean(1) for each in fits]
            return np.stack(paths + ([linear.logits(examples)] if linear else []), -1)

        held_out = None if fit.validation is None else logits(fit.validation)
        shares = np.zeros((layout.outputs, len(fits) + bool(linear)))
        for place, (target, span) in enumerate(zip(layout.targets, layout.spans, strict=True)):
            shares[span] = usual = _usual_shares(network, target)
            if held_out is not None and fit.validation is not None:
                truth = fit.validation.truths[place]
                weights = fit.weights_of(target, truth)
                weights *= 1 if fit.validation.weights is None else fit.validation.weights
                shares[span] = _best_shares(target, held_out[:, span], truth, weights, usual)
        if fit.hindsight and fit.hindsight.shares is not None:
            shares = fit.hindsight.shares
        fit.learnt = Hindsight(fit.progress.best_epoch, fits[-1].progress.best_epoch, shares)
        bias = linear.intercepts * shares[:, -1] if linear else np.zeros(layout.outputs)
        network.top.get_layer("blend").set_weights([np.vstack([*map(np.diag, shares.T)]), bias])
        if scored is None:
            return None
        return mean_outputs(layout, (logits(scored) * shares).sum(-1)[:, None])


@contextmanager
def _trained(network: Network, beside: Fit) -> Iterator[Fit]:
    hindsight = beside.hindsight and Hindsight(beside.hindsight.table_epoch)
    fit = Fit(network, beside.train, beside.validation, hindsight)
    with attached([fit]):
        for _ in train_epochs([fit]):
            fit.require_finite()
        with fit.kept_weights():
            yield fit


def _usual_shares(network: Network, target: Target) -> np.ndarray:
    """A body with towers is the least to be trusted. The linear path is last."""
    others = bool(network.table_path) + network.has_linear_path
    body = 0.4 if network.layout.has_table and network.has_linear_path else 0.2
    shares = np.array([body, *[(1 - body) / others] * others])
    if network.has_linear_path and not target.is_amount:
        shares[-1] *= _LOG_ODDS_PER_MARGIN
    return shares


def _best_shares(
    target: Target, logits: np.ndarray, truth: np.ndarray, weights: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """How much of each path's logits fits the validation rows."""
    from scipy.optimize import minimize

    usable = (weights > 0) & np.isfinite(logits).all(axis=(1, 2))
    logits, truth, weights = logits[usable].astype(np.float64), truth[usable], weights[usable]

    def losses(shares: np.ndarray) -> np.ndarray:
        return (
            weights * target.answers(target.activate(logits @ shares), truth, Decision()).losses()
        )

    def objective(shares: np.ndarray) -> float:
        doubt = _PRIOR_ROWS * np.square((shares - usual) / usual.max()).sum()
        return float(losses(shares).sum() + doubt) / (len(truth) + 1)

    bounds = [(0, None)] * len(usual)
    if not target.is_amount:
        return minimize(objective, usual, bounds=bounds).x
    # A few extreme amounts would set the scale of every prediction, so the shares add up to 1,
    # and move from the usual ones only as far as many rows bear out.
    if not (size := float((each := losses(usual)).sum())):
        return usual
    whole = {"type": "eq", "fun": lambda shares: shares.sum() - 1}
    best = minimize(
        lambda shares: losses(shares).sum() / size, usual, bounds=bounds, constraints=whole
    ).x
    telling_rows = 1 / np.square(each / size).sum()
    return usual + (best - usual) * telling_rows / (telling_rows + 2 * _PRIOR_ROWS)
