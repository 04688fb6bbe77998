"""Backtest the exported model beside the baselines, size its intervals, and write the report."""

from dataclasses import asdict

import pandas as pd

from fourfold.core.console import say
from fourfold.core.disk import read_json, write_json, write_text
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.evaluation.forecasts.report import render_backtests
from fourfold.evaluation.forecasts.summary import figures_for_dvc, summarise_backtests
from fourfold.evaluation.forecasts.tested import Tested
from fourfold.evaluation.plots import loss_curves, write_curves
from fourfold.evaluation.predictions import resampled
from fourfold.evaluation.results import verdict_texts
from fourfold.files.writers import write_chunks
from fourfold.params.evaluate import EvaluateSettings
from fourfold.params.forecast import FORECAST_METRICS

from ..machinery.step import read_section


def evaluate(paths: PipelinePaths) -> None:
    tested = Tested(paths, read_section(paths, "evaluate", "evaluate", EvaluateSettings))
    dataset, summary = Dataset.open(paths.ingested), summarise_backtests(tested)
    network, history = read_json(paths.network / "network.json"), pd.read_csv(paths.history)
    write_json(paths.decision, asdict(tested.shipped_bands))
    write_json(paths.evaluation, summary)
    count = {"parameter_count": network["parameter_count"]}
    write_json(paths.metrics, count | figures_for_dvc(tested, summary))
    write_chunks([tested.table(dataset.read())], paths.predictions)
    backtest, errors = tested.backtest, tested.backtest.errors(tested.forecasts.points)
    scores = resampled(errors, FORECAST_METRICS, backtest.samples, [backtest.ticks])
    write_json(paths.resamples, scores, indent=None)
    write_curves(paths.plots, loss_curves(history) | tested.curves_by_step(summary))
    write_text(paths.report, render_backtests(paths, dataset, tested, summary, network, history))
    say("\n".join(verdict_texts([summary])))
