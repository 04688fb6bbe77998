"""A release's score on its labelled predictions, and whether it has fallen."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...core.disk import of_each_target, read_json
from ...core.errors import listing
from ...evaluation.comparison import FEWEST_ROWS
from ...files.cells import Coded
from ...model.manifest import METRICS
from ...model.model import Bundle
from ...targets.answers import Answers, cost
from ...targets.resampling import Samples
from ...targets.target import Target
from ..history import Release
from .board import LiveScore
from .sheets import Sheet, weight_column
from .truths import read_truths

# A schedule asks again and again, so chance may raise the alarm only once in 1,000 times.
_Z_ALARM = 3.09
_LEAST_FALL = 0.01  # of the test score
_FEWEST_OF_A_CLASS = 10


def measure(
    release: Release, model: Bundle, place: int, pairs: pd.DataFrame, sheets: list[Sheet]
) -> tuple[list[LiveScore], list[str]]:
    """For all of a target's labels and for the latest, with notes. `pairs` are from `joined`."""
    head, params = model.heads[place], model.manifest.provenance.get("params", {})
    labels = Coded.of(pairs["label"].tolist())
    target, truth, is_odd = read_truths(
        head.target, labels, params.get("data", {}), model.encoder.form.separator
    )
    notes = [
        f"Left out {is_odd.sum():,} label(s) that release {release.number} can't take for "
        f"{target.name!r}: {listing(labels[is_odd].values, 3)}."
    ] * bool(is_odd.any())
    known = target.known(truth)
    if not len(pairs := pairs.loc[known]):
        return [], notes
    kept = partial(_kept, pairs, sheets)
    scores = kept(f"scores_{place}")
    chosen = head.target.choose(scores, head.decision)
    if head.decision.prices:
        chosen = kept(f"chosen_{place}").astype(np.intp)
    answers = target.adopted(head.target, target.answers_type(truth[known], scores, chosen))
    if weight := weight_column(model):
        if ((weights := kept("weights")) >= 0).all() and weights.any():
            answers = replace(answers, weights=weights)
        else:
            notes.append(
                f"Some scored rows have no weight in {weight!r}, so all count alike in the live "
                "score. The test score was weighted."
            )

    stored = of_each_target(read_json(model.manifest.checked(METRICS)))[place]
    tested = stored.get("unweighted") or stored["test"] | (stored.get("retrained") or {})
    metric, prices = _metric(release, target), _prices(params)
    if metric == "cost" and prices is None:
        metric = target.verdict_metric
    answers = replace(answers, prices=prices or answers.prices)

    def scored(labels: str, part: Answers) -> LiveScore:
        used = metric if _can_bear(metric, target, part) else target.plain_metric
        samples, then = Samples.bootstrap(len(part)), tested.get(used)
        now, *resampled = part.resampled(used, samples)
        has_fallen = False
        if then is not None and len(part) >= FEWEST_ROWS:
            # The score that it was released with had its own luck.
            error = np.nanstd(resampled) * (1 + len(part) / stored["rows"]["test"]) ** 0.5
            has_fallen = cost(used, now - then) > max(_Z_ALARM * error, _LEAST_FALL * abs(then))
        facts = (release.model, target.name, labels, len(part), used)
        estimate = part.estimate(used, samples)
        return LiveScore(*facts, **estimate, test=then, has_fallen=bool(has_fallen))

    # Months of good answers would hide a sudden fall, so the last files are judged alone too.
    brought = pairs["brought"].to_numpy()
    latest = np.flatnonzero(brought >= brought[-FEWEST_ROWS:][0])
    parts = {"all": answers} | ({"latest": answers.take(latest)} if latest[0] else {})
    return [scored(*each) for each in parts.items()], notes


def _kept(pairs: pd.DataFrame, sheets: list[Sheet], name: str) -> np.ndarray:
    origins, rows = pairs["sheet"].to_numpy(), pairs["row"].to_numpy()
    parts = [sheets[n][name][rows[origins == n]] for n in np.unique(origins)]
    values = np.concatenate(parts)
    values[np.argsort(origins, kind="stable")] = values.copy()
    return values


def _metric(release: Release, target: Target) -> str:
    """What the gate went by. With several targets, each score's key ends in its target's name."""
    named = {name: metric for metric, _, name in (key.partition(" of ") for key in release.scores)}
    return release.metric or named.get(target.name, target.verdict_metric)


def _prices(params: dict[str, Any]) -> tuple[float, float] | None:
    """None unless they are the same for every row."""
    costs = params.get("evaluate", {}).get("costs") or {}
    first, second = costs.get("false_positive"), costs.get("false_negative")
    return (first, second) if isinstance(first, float) and isinstance(second, float) else None


def _can_bear(metric: str, target: Target, answers: Answers) -> bool:
    """A score such as ROC AUC is erratic where one of two classes has only a few rows."""
    if target.task == "binary":
        return bool(np.bincount(answers.truth, minlength=2).min() >= _FEWEST_OF_A_CLASS)
    return bool(np.isfinite(answers.score(metric)))
