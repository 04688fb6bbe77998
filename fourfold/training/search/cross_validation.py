"""Training and scoring a job's candidates on every fold."""

import math
from dataclasses import replace

import numpy as np

from ...core.errors import FourfoldError
from ...data.folds import Fold
from ...networks.network import build_network, settle
from ...targets.answers import LOWER_IS_BETTER, cost
from ...targets.decision import Decision
from ..finishing import finish
from ..fit import Fit
from ..loop import train_epochs
from ..reuse import attached
from ..steps import stacks
from .jobs import Job, Outcome, by_key, is_hopeless


def cross_validate(folds: list[Fold], job: Job) -> list[Outcome]:
    try:
        model, train = settle(job.model, job.train, folds[0].layout, job.rows)
        epochs = [count or train.epochs or 1 for count in job.epochs]
        # At a constant rate, a shorter run is the start of the longest.
        runs = [epochs] if train.schedule == "constant" else [[count] for count in epochs]
        settled = replace(job, model=model, train=train)
        return [outcome for run in runs for outcome in _share_a_run(folds, settled, run)]
    except FourfoldError as error:
        return [Outcome("failed", note=str(error))] * len(job.epochs)


def _share_a_run(folds: list[Fold], job: Job, epochs: list[int]) -> list[Outcome]:
    train = job.train.model_copy(update={"epochs": max(epochs)})
    fits = [
        Fit(
            build_network(job.model, train, fold.layout, fold.train),
            fold.train,
            fold.validation,
        )
        for fold in folds
    ]
    settings = by_key(job.model, train)
    outcome = Outcome("complete", [], fits[0].network.model.count_params(), settings)
    early_epoch = math.ceil(max(epochs) / 3) if job.prune else None
    scores: dict[int, dict[int, float | None]] = {count: {} for count in epochs}

    for places in stacks([fit.network for fit in fits], job.rows):
        stack = [fits[place] for place in places]
        with attached(stack):
            for epoch in train_epochs(stack):
                if epoch == early_epoch and places[0] == 0:
                    early = _score(fits[0], folds[0], job.metric)
                    if early is not None and math.isfinite(early):
                        outcome = replace(outcome, early_cost=cost(job.metric, early))
                        if is_hopeless(outcome, job.give_up_above):
                            return [replace(outcome, status="pruned")]
                is_over = not any(fit.is_running for fit in stack)
                for count in epochs:
                    if count == epoch or (is_over and count > epoch):
                        for place in places:
                            scores[count][place] = _score(fits[place], folds[place], job.metric)

    return [
        _concluded(outcome, count, [scores[count][place] for place in range(len(fits))], job.metric)
        for count in epochs
    ]


def _concluded(outcome: Outcome, epochs: int, scores: list[float | None], metric: str) -> Outcome:
    outcome = replace(outcome, settings=outcome.settings | {"train.epochs": epochs})
    finite = [each for each in scores if each is not None and math.isfinite(each)]
    if None in scores:
        return replace(outcome, status="failed", note="the loss stopped being finite")
    if len(finite) < len(scores):
        note = f"{metric} is undefined on a fold; use fewer folds or another tune.metric"
        return replace(outcome, status="failed", note=note)
    return replace(outcome, scores=finite)


def _score(fit: Fit, fold: Fold, metric: str) -> float | None:
    """None where the fit has diverged."""
    assert fold.held_out
    outputs = None if fit.progress.diverged else finish(fit, fold.held_out)
    if outputs is None or not np.isfinite(outputs).all():
        return None
    layout, scores = fit.network.layout, []
    for target, span, truth in zip(layout.targets, layout.spans, fold.held_out.truths, strict=True):
        known = target.known(truth)
        actual = target.decode(truth[known]) if target.is_amount else truth[known]
        answers = target.answers(target.decode(outputs[known, span]), actual, Decision())
        if (weights := fold.held_out.weights) is not None:
            answers = replace(answers, weights=weights[known])
        scores.append(answers.score(target.loss_metric if metric == "loss" else metric))
    # Errors have their targets' units, in which only a geometric mean favours none.
    is_error = metric in LOWER_IS_BETTER and len(scores) > 1
    return float(np.prod(scores) ** (1 / len(scores)) if is_error else np.mean(scores))
