"""A forecast's backtests as figures, in the form that `evaluation.json` has for any model."""

from dataclasses import replace

import numpy as np

from ...forecasting.backtests import Backtest
from ...params.forecast import FORECAST_METRICS
from ...targets.answers import Json, entry
from ...targets.resampling import interval
from ..comparison import Comparison, compare
from ..summary import verdict_of
from .rivals import RIVALS
from .tested import Tested

_COVERAGE_SLACK = 0.05
_FEW_HORIZONS = 5


def compare_forecasts(
    backtest: Backtest, metric: str, ours: np.ndarray, theirs: np.ndarray
) -> Comparison:
    found = compare(metric, backtest.errors(ours), backtest.errors(theirs), backtest.samples)
    return replace(found, of="backtested")


def summarise_backtests(tested: Tested) -> Json:
    backtest, metric, points = tested.backtest, tested.metric, tested.forecasts.points

    def estimates(forecasts: np.ndarray) -> Json:
        errors = backtest.errors(forecasts)
        return {name: errors.estimate(name, backtest.samples) for name in FORECAST_METRICS}

    rows = tested.prepared.periods.rows(tested.prepared.panel)
    strongest = min(tested.rivals, key=lambda n: backtest.errors(tested.rivals[n]).score(metric))
    comparison = compare_forecasts(backtest, metric, points, tested.rivals[strongest])
    shares = backtest.samples.mean(tested.held[backtest.known] * 1.0)
    summary = {
        "target": tested.design.subject.target,
        "task": "forecast",
        "metric": metric,
        "rows": rows,
        "backtests": {"origins": len(backtest), "series": len(np.unique(backtest.series))},
        "verdict": verdict_of(comparison, strongest, RIVALS[strongest].title),
        "test": estimates(points),
        "network": None if tested.network is None else estimates(tested.network),
        "retrained": None,
        "baselines": {
            name: RIVALS[name]._asdict() | {"rows": rows["train"], "test": estimates(each)}
            for name, each in tested.rivals.items()
        },
        "intervals": {"coverage": tested.coverage, "held": entry(shares[0], interval(shares))},
        "steps": [
            _of_step(tested, int(step)) for step in np.flatnonzero(backtest.known.any(axis=0))
        ],
    }
    return summary | {"cautions": _cautions(tested, summary)}


def _of_step(tested: Tested, step: int) -> Json:
    backtest = tested.backtest
    errors = backtest.errors(tested.forecasts.points, step)
    scores = {name: errors.score(name) for name in FORECAST_METRICS}
    scores["coverage"] = tested.held[backtest.known[:, step], step].mean()
    return {"step": step + 1} | {name: entry(each)["value"] for name, each in scores.items()}


def _cautions(tested: Tested, summary: Json) -> list[str]:
    backtest, found, held = tested.backtest, [], summary["intervals"]["held"]["value"]
    floor = compare_forecasts(
        backtest, tested.metric, tested.forecasts.points, tested.rivals["naive"]
    )
    if floor.outcome in ("ties", "loses"):
        found.append(f"The model is no better than repeating the last value: {floor.evidence}.")
    if held < tested.coverage - _COVERAGE_SLACK:
        found.append(
            f"The {tested.coverage:.0%} intervals held only {held:.0%} of the test period's values."
            + " The shipped ones are sized on that period too." * (len(tested.fits) > 1)
        )
    if backtest.independent < _FEW_HORIZONS:
        found.append(
            f"The test period is only {backtest.independent:.2g} times the horizon, so its scores "
            "owe much to chance."
        )
    return found


def figures_for_dvc(tested: Tested, summary: Json) -> Json:
    """`metrics.json`. A score that the values give no meaning is left out."""

    def values(estimates: Json, *names: str) -> Json:
        return {n: estimates[n]["value"] for n in names if estimates[n]["value"] is not None}

    metric, held = tested.metric, summary["intervals"]["held"]
    validated = tested.prepared.validation.errors(tested.validated.points).score(metric)
    return {
        "rows": summary["rows"],
        "test": values(summary["test"] | {"coverage": held}, *FORECAST_METRICS, "coverage"),
        "validation": values({metric: entry(validated)}, metric),
        **({"network": values(summary["network"], metric)} if summary["network"] else {}),
        "baselines": {n: values(each["test"], metric) for n, each in summary["baselines"].items()},
    }
