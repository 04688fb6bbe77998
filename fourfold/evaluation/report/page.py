"""Putting the report together."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...core.charts import Axis
from ...core.paths import PipelinePaths
from ...core.wording import METRIC_NAMES, capitalised, figure, told_apart
from ...data.dataset import Dataset
from ...data.identifiers import Identifiers
from ...data.splitting import Split
from ...features.feature import Feature
from ...model.model import Model
from ...targets.answers import LOWER_IS_BETTER
from ...targets.target import Rival
from ..assessment import Assessment
from ..importance import permutation_importance, scores_by_slice
from ..making import Making
from ..overfitting import gap_of
from ..telling import OPENING, Telling
from . import figures, prose, tables
from .mistakes import sources_of, worst_mistakes

Json = dict[str, Any]

_MOST_IMPORTANCES = 15
_SLIGHT = 0.1  # of the largest importance
_MOST_MISTAKE_COLUMNS = 8
_MOST_LISTED_LABELS = 40
_TILES = ("macro_f1", "accuracy", "roc_auc", "f1", "log_loss", "mase", "smape")
_TILES += ("rmse", "mae", "r2", "mse")


def render_report(
    paths: PipelinePaths,
    dataset: Dataset,
    model: Model,
    results: list[tuple[Assessment, Json]],
    network: Json,
    history: pd.DataFrame,
    split: Split,
    making: Making,
) -> str:
    note, identifiers = prose.learning_note(history, network), Identifiers(paths.ingested)
    telling = Telling(dataset, model, split.test, [found for found, _ in results])
    targets = [
        _of_target(dataset, identifiers, model, place, *each)
        | _told(dataset, identifiers, telling, place)
        for place, each in enumerate(results)
    ]
    return render(
        "report.html",
        paths,
        dataset,
        network,
        {name: len(part) for name, part in vars(split).items()},
        list(model.encoder.by_name.values()),
        purpose=prose.purpose(dataset, network["model"]["kind"], making.is_network_alone),
        making=making,
        targets=targets,
        opening=OPENING,
        learning=figures.learning_charts(history, network["best_epoch"], note),
    )


def render(
    template: str,
    paths: PipelinePaths,
    dataset: Dataset,
    network: Json,
    split_rows: dict[str, int],
    features: list[Feature],
    **own: Any,
) -> str:
    """With the sections that every report has. `features` are the fitted ones."""
    return _template(template).render(
        name=paths.name,
        column_count=len(dataset.columns),
        meanings=prose.METRIC_MEANINGS,
        paths=network["paths"],
        network=tables.network_facts(network),
        layers=(paths.network / "summary.txt").read_text(encoding="utf-8"),
        search=tables.search_facts(paths),
        data=tables.data_facts(dataset.profile, split_rows, features),
        **own,
    )


def scoreboard(summary: Json) -> Json:
    """A target's verdict, and its scores beside the baselines'."""
    metric, models = summary["metric"], [("the model", summary["test"])]
    models += [("the network alone", summary["network"])] * bool(summary["network"])
    models += [(each["title"], each["test"]) for each in reversed(summary["baselines"].values())]
    return {
        "name": summary["target"],
        "summary": summary,
        "cautions": summary["cautions"],
        "models": models,
        "verdict_axis": _axis_of(metric, [scores[metric] for _, scores in models]),
        "tiles": list(dict.fromkeys([metric, *(n for n in _TILES if n in summary["test"])]))[:4],
    }


def _of_target(
    dataset: Dataset,
    identifiers: Identifiers,
    model: Model,
    place: int,
    found: Assessment,
    summary: Json,
) -> Json:
    target = found.judge.target
    importance = permutation_importance(dataset, model, place, found)
    slices = scores_by_slice(dataset, found, importance)
    ranked = sorted(dataset.features, key=lambda each: -importance.get(each.name, -np.inf))
    shown = ranked[:_MOST_MISTAKE_COLUMNS]
    mistakes = worst_mistakes(dataset, identifiers, found, shown)
    largest_loss, counts = max(importance.values(), default=0), target.confusions(found.test)
    matrix = (
        None if counts is None else figures.confusion_matrix(counts, [*map(str, target.classes)])
    )
    largest = sorted(summary["classes"], key=lambda each: -each["rows"])[:_MOST_LISTED_LABELS]
    bars = [
        (name, loss, figure(loss, like=largest_loss))
        for name, loss in list(importance.items())[:_MOST_IMPORTANCES]
    ]
    rival = Rival(found.strongest[0].title, found.strongest[1])
    return scoreboard(summary) | {
        "quality": target.charts(found.test, rival, found.decision),
        "matrix": matrix,
        "labels": [summary["classes"][index] for index in matrix.classes] if matrix else largest,
        "decision": target.decision_note(found.decision, found.judge.settings, summary),
        "gap": gap_of(dataset, model, place, found, summary["test"]),
        "importance": figures.Bars(bars, f"How much {METRIC_NAMES[summary['metric']]} worsens"),
        "slight": [name for name, loss in importance.items() if loss <= _SLIGHT * largest_loss],
        "slices": slices,
        "slice_metric": target.plain_metric,
        "slice_axis": _axis_of(
            target.plain_metric,
            [summary["test"][target.plain_metric]]
            + [estimate for each in slices for *_, estimate in each.scores],
        ),
        "mistakes": mistakes,
        "shown": shown,
        "mistake_table": tables.mistake_table(mistakes, [each.name for each in shown]),
    }


def _told(dataset: Dataset, identifiers: Identifiers, telling: Telling, place: int) -> Json:
    regions = {}
    for column, own in telling.regions(place).items():
        sources = sources_of(dataset, identifiers, np.array([each.row for each in own]))
        regions[column] = [*zip(own, sources, strict=True)]
    return {"words": telling.words(place), "regions": regions}


def _axis_of(metric: str, estimates: list[dict[str, Any]]) -> Axis:
    values = np.array([list(each.values()) for each in estimates], float).ravel()
    return Axis.around(capitalised(METRIC_NAMES[metric]), values)


def _template(name: str) -> Any:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        optimized=False,  # it would take longer than the one rendering that it speeds
    )
    environment.filters.update(
        figure=figure, capitalised=capitalised, apart=told_apart, count="{:,}".format
    )
    environment.globals.update(metric_names=METRIC_NAMES, lower_is_better=LOWER_IS_BETTER)
    return environment.get_template(name)
