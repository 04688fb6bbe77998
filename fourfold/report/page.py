"""Putting the report together."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..evaluation.assessment import Assessment
from ..evaluation.importance import permutation_importance, scores_by_slice, slice_metric
from ..evaluation.metrics import HIGHER_IS_BETTER
from ..evaluation.wording import METRIC_NAMES, capitalised, figure, shortened
from ..paths import PipelinePaths
from . import figures, prose, tables
from .charts import Axis
from .mistakes import worst_mistakes

_MOST_IMPORTANCES = 15
_MOST_MISTAKE_COLUMNS = 8
_TILES = ("accuracy", "roc_auc", "f1", "log_loss", "rmse", "mae", "r2", "mse")


def render_report(
    paths: PipelinePaths,
    assessment: Assessment,
    summary: dict[str, Any],
    network: dict[str, Any],
    history: pd.DataFrame,
) -> str:
    schema, metric = assessment.dataset.schema, summary["metric"]
    importance = permutation_importance(assessment)
    slices = scores_by_slice(assessment, importance)
    columns = list(importance) or [column.name for column in schema.columns]
    mistakes = worst_mistakes(assessment, columns[:_MOST_MISTAKE_COLUMNS])
    models = [("network", summary["test"])]
    models += [(each["title"], each["test"]) for each in reversed(summary["baselines"].values())]
    largest_loss = max(importance.values(), default=0)
    labels = [str(label) for label in schema.classes]
    return _template().render(
        name=paths.name,
        kind=schema.kind,
        column_count=len(schema.columns),
        purpose=prose.purpose(schema, network["model"]["kind"]),
        summary=summary,
        cautions=prose.cautions(assessment, summary),
        models=models,
        verdict_axis=_axis_of([scores[metric] for _, scores in models]),
        tiles=list(dict.fromkeys([metric, *(n for n in _TILES if n in summary["test"])]))[:4],
        meanings=prose.METRIC_MEANINGS,
        learning=figures.learning_charts(
            history, network["best_epoch"], prose.learning_note(history, network)
        ),
        has_ngrams=schema.kind == "text" and network["model"].get("wide"),
        quality=figures.quality_charts(assessment),
        matrix=figures.confusion_matrix(assessment.test, labels) if labels else None,
        decision=prose.decision_note(assessment, summary),
        importance=[
            (name, loss, figure(loss, like=largest_loss))
            for name, loss in list(importance.items())[:_MOST_IMPORTANCES]
        ],
        slices=slices,
        slice_metric=slice_metric(assessment),
        slice_axis=_axis_of(
            [summary["test"][slice_metric(assessment)]]
            + [estimate for each in slices for *_, estimate in each.scores]
        ),
        mistakes=mistakes,
        mistake_table=tables.mistake_table(mistakes, len(schema.columns)),
        network=tables.network_facts(network),
        layers=(paths.network / "summary.txt").read_text(encoding="utf-8"),
        search=tables.search_facts(paths),
        data=tables.data_facts(assessment.dataset.profile, summary["rows"]),
    )


def _axis_of(estimates: list[dict[str, Any]]) -> Axis:
    return Axis.around("", np.array([list(each.values()) for each in estimates], float).ravel())


def _template() -> Any:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        optimized=False,  # it would take longer than the one rendering that it speeds
    )
    environment.filters.update(
        figure=figure, capitalised=capitalised, short=shortened, count="{:,}".format
    )
    environment.globals.update(metric_names=METRIC_NAMES, higher_is_better=HIGHER_IS_BETTER)
    return environment.get_template("report.html")
