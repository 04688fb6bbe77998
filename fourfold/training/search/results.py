"""What a search leaves: `trials.csv`, a summary, and a plot of which settings mattered."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from ...core.disk import write_json, write_text
from ...params.tune import TuneSettings
from .importance import importance_plot
from .search import Search, Trial


def save_results(search: Search, tune: TuneSettings, trials: Path, folder: Path) -> None:
    winner, ranked = search.winner(), search.ranked()
    keys = list(dict.fromkeys(key for trial in search.trials for key in trial.candidate))
    folds = [f"fold_{number}" for number in range(1, tune.folds + 1)]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["rank", *keys, *folds, "mean", "deviation", "parameters", "status", "note"])
    unranked = [trial for trial in search.trials if trial.outcome.status != "complete"]
    for rank, trial in enumerate([*ranked, *unranked], 1):
        outcome = trial.outcome
        is_complete = outcome.status == "complete"
        figures = [*outcome.scores, outcome.mean, outcome.deviation] if is_complete else []
        writer.writerow(
            [
                rank if is_complete else "",
                *(_shown(_value(trial, key)) for key in keys),
                *([f"{figure:.6g}" for figure in figures] or [""] * (tune.folds + 2)),
                outcome.parameters or "",
                outcome.status,
                "chosen" if trial is winner else outcome.note,
            ]
        )
    write_text(trials, text.getvalue())
    write_json(
        folder / "summary.json",
        {
            "metric": search.metric,
            "method": tune.method,
            "folds": tune.folds,
            "candidates": len(search.trials),
            "winner": {key: _value(winner, key) for key in keys},
            "score": round(winner.outcome.mean, 6),
        },
    )
    values = {key: [_value(trial, key) for trial in ranked] for key in keys}
    scores = [trial.outcome.mean for trial in ranked]
    plot = importance_plot(values, scores, search.metric, ranked.index(winner))
    write_text(folder / "importance.svg", plot)


def describe(search: Search) -> str:
    winner = search.winner()
    chosen = ", ".join(f"{key} {_shown(value)}" for key, value in winner.candidate.items())
    statuses = [trial.outcome.status for trial in search.trials]
    lost = [f"{statuses.count(each)} {each}" for each in ("pruned", "failed") if each in statuses]
    return (
        f"Of {len(search.trials)} candidates{f' ({listed})' if (listed := ', '.join(lost)) else ''}"
        f", chose {chosen or 'the settings as they are'}: {search.metric} "
        f"{winner.outcome.mean:.4g} ± {winner.outcome.standard_error:.2g} in cross-validation."
    )


def _value(trial: Trial, key: str) -> Any:
    """What the candidate set, or else what the defaults filled in."""
    given = trial.candidate.get(key)
    return trial.outcome.settings.get(key) if given in (None, "auto") else given


def _shown(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
