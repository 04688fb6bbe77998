"""The report of a forecast."""

from typing import Any

import numpy as np
import pandas as pd

from ...core.charts import Axis, Chart, Curve, Series, guide
from ...core.disk import read_json
from ...core.paths import PipelinePaths
from ...core.wording import METRIC_NAMES, capitalised, figure, shortened
from ...data.course import encoder_of
from ...data.dataset import Dataset
from ...data.rows import Rows
from ...forecasting.backtests import Backtest
from ...forecasting.design import Design
from ...forecasting.pictures import Stretch, series_chart
from ...forecasting.prepared import JUDGED, REFIT
from ...members.stored import Learnt
from ...members.wording import blend_sentence
from ...model.member import OnnxMember
from ...params.forecast import FORECAST_METRICS
from ...targets.answers import entry
from ..making import Making
from ..overfitting import Gap
from ..report import prose, tables
from ..report.page import render, scoreboard
from .rivals import RIVALS
from .tested import Tested

Json = dict[str, Any]
_DRAWN_BACKTESTS = 3


def making_of(paths: PipelinePaths, design: Design) -> Making:
    weights, is_refitted = read_json(paths.blend / "weights.json"), (paths.encoded / REFIT).exists()
    sentences = [blend_sentence([design.subject.target], weights), design.in_words()]
    sentences += ["After the backtests, it was fitted again on all the history."] * is_refitted
    return Making(sentences, 1, weights, is_refitted)


def render_backtests(
    paths: PipelinePaths,
    dataset: Dataset,
    tested: Tested,
    summary: Json,
    network: Json,
    history: pd.DataFrame,
) -> str:
    subject, count = tested.design.subject, len(tested.prepared.panel.latest)
    return render(
        "forecast.html",
        paths,
        dataset,
        network,
        summary["rows"],
        encoder_of(paths.encoded, JUDGED).features,
        purpose=f"A model that forecasts {subject.target} for {count:,} series, "
        f"{subject.horizon:,} step{'s' * (subject.horizon > 1)} ahead. "
        f"A step is {subject.clock.in_words()}.",
        making=making_of(paths, tested.design),
        learning=_learning_charts(history, network, tested.backtest.metric),
        targets=[scoreboard(summary) | {"gap": _gap(tested, summary)}],
        series=_series_charts(paths, tested, dataset.read()),
        by_step=_step_charts(tested, summary),
        steps=_step_table(summary),
        intervals=_interval_note(tested, summary),
    )


def _gap(tested: Tested, summary: Json) -> Gap | None:
    """The training period is backtested over its end, for as long as the test period."""
    prepared, metrics = tested.prepared, [tested.metric]
    stop, length = prepared.periods.validation, prepared.periods.end - prepared.periods.test
    learnt = Backtest.of(prepared.windows, stop - length, stop, summary["backtests"]["series"])
    if not len(learnt) or not learnt.known.any():
        return None
    errors = learnt.errors(learnt.windows.forecast(tested.member, learnt.origins).points)
    held_out = prepared.validation.errors(tested.validated.points)
    return Gap(
        metrics,
        {name: errors.estimate(name, learnt.samples) for name in metrics},
        {name: entry(held_out.score(name)) for name in metrics},
        summary["test"],
        is_in_time=True,
    )


def _series_charts(paths: PipelinePaths, tested: Tested, rows: Rows) -> list[Chart]:
    backtest, shipped, subject = tested.backtest, tested.fits[-1], tested.design.subject
    # A series with only a few tested values would be the best or the worst by luck.
    counts = np.bincount(backtest.series, backtest.known.sum(axis=1))
    numbers = np.flatnonzero(counts >= np.median(counts[counts > 0]) / 2).tolist()
    member = OnnxMember(Learnt(paths.blend).shipped)
    # In their own units, the largest series would always be the worst.
    metric = "mase" if backtest.scales.any() else "mae"
    scores = np.array(
        [
            backtest.take(own).errors(tested.forecasts.points[own]).score(metric)
            for own in (backtest.series == number for number in numbers)
        ]
    )
    order = np.argsort(scores, kind="stable")[: max(1, np.isfinite(scores).sum())].tolist()
    places = {order[-1]: "The worst", order[0]: "The best", order[len(order) // 2]: "A typical one"}
    charts, panel = [], shipped.panel
    for place in sorted(places, key=order.index):
        origin = panel.latest[panel.series[panel.latest] == numbers[place]]
        ahead, note = (
            None,
            f"{METRIC_NAMES[metric]} {figure(float(scores[place]))} in its backtests.",
        )
        if subject.known and (shipped.windows.rows_ahead(origin) < 0).any():
            note += " The data lacks the known columns of the steps ahead, so there is no forecast."
        else:
            found = shipped.windows.forecast(member, origin)
            ends = tested.shipped_bands.around(found, shipped.design)
            ahead = Stretch(int(panel.ticks[origin[0]]), found.points[0], ends[0][0], ends[1][0])
        name = shortened(subject.name_of(rows, int(panel.rows[origin[0]])), 80)
        title = f"{places[place]}: {name}" if len(numbers) > 1 else capitalised(name)
        note += f" The bands are {tested.coverage:.0%} intervals."
        earlier = _latest_backtests(tested, numbers[place])
        charts.append(series_chart(shipped.windows, numbers[place], title, note, ahead, earlier))
    return charts


def _latest_backtests(tested: Tested, series: int) -> list[Stretch]:
    """None overlaps another."""
    found, ticks = list[Stretch](), tested.backtest.ticks
    for place in np.flatnonzero(tested.backtest.series == series)[::-1]:
        if not found or ticks[place] + tested.design.horizon <= found[-1].origin:
            lines = (each[place] for each in (tested.forecasts.points, *tested.ends))
            found.append(Stretch(int(ticks[place]), *lines))
    return found[:_DRAWN_BACKTESTS]


def _step_charts(tested: Tested, summary: Json) -> list[Chart]:
    curves, metric = tested.curves_by_step(summary), tested.metric
    ours, held = curves[f"{metric}_by_step"], curves["coverage_by_step"]
    rival, name = summary["verdict"]["baseline"], capitalised(METRIC_NAMES[metric])
    errors = (tested.backtest.errors(tested.rivals[rival], int(step) - 1) for step in ours.x)
    theirs = Curve(ours.x, np.array([each.score(metric) for each in errors]))
    x = Axis.around("Steps ahead", np.append(ours.x, 0), least_step=1)
    aim = guide((x.low, x.high), (tested.coverage, tested.coverage), "aim")
    return [
        Chart(
            f"{name} by step",
            "Beside the strongest baseline. Lower is better.",
            x,
            Axis.around(name, np.concatenate([ours.y, theirs.y, [0]])),
            [Series(theirs, "other", RIVALS[rival].title), Series(ours, "main", "the model")],
        ),
        Chart(
            "Coverage by step",
            "The share of values that fell inside their interval.",
            x,
            Axis.shares("Share inside"),
            [aim, Series(held, "main", "held")],
        ),
    ]


def _step_table(summary: Json) -> tables.Grid:
    names = (*FORECAST_METRICS, "coverage")
    rows = [[f"{each['step']:,}", *(figure(each[n]) for n in names)] for each in summary["steps"]]
    return tables.Grid(["Steps ahead", *(METRIC_NAMES[name] for name in names)], rows)


def _interval_note(tested: Tested, summary: Json) -> str:
    counts, held = summary["backtests"], summary["intervals"]["held"]["value"]
    return (
        f"The backtests are {counts['origins']:,} forecasts of {counts['series']:,} series, each "
        "from the values up to its own start. The intervals were sized on the validation period "
        f"to hold {tested.coverage:.0%} of the values, and held {held:.1%} in the test period."
    )


def _learning_charts(history: pd.DataFrame, network: Json, metric: str) -> list[Chart]:
    epochs, best_epoch, charts = history["epoch"].to_numpy(), network["best_epoch"], []
    x = Axis.around("Epoch", np.append(epochs, 0), least_step=1)
    for column, title, name, note in (
        ("loss", "Training loss", "Loss", "The error, in units of each window's own scale."),
        ("val_loss", "Validation", METRIC_NAMES[metric], prose.learning_note(history, network)),
    ):
        curve = Curve(epochs, history[column].to_numpy())
        y = Axis.around(name, curve.y)
        kept = guide((best_epoch, best_epoch), (y.low, y.high), "weights kept")
        charts.append(Chart(title, note, x, y, [Series(curve, "main"), kept]))
    return charts
