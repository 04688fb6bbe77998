"""A pipeline's experiments and commits side by side, ranked by their validation scores."""

import json
import math
import textwrap
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from fourfold.core.errors import FourfoldError, suggestion
from fourfold.core.wording import METRIC_NAMES, figure, shortened, text_table
from fourfold.evaluation.comparison import Comparison, compare_resampled
from fourfold.targets.answers import cost

from ..machinery.builds import WORKSPACE, Build
from .contrast import contrast, printable, settings_of

WIDTH = 100
RECENT = {"commit": 5, "experiment": 20}
_LABEL_WIDTHS = {"commit": 20}
# What a build goes by, where its `evaluation.json` isn't here to say.
_LIKELY_METRICS = ("cost", "mase", "micro_f1", "rmse", "roc_auc", "accuracy")
# Scores that differ in one of these measure different things.
_DEFINING = ("data.weight", "forecast.horizon")
_DEFINING_METRICS = {
    "cost": ("evaluate.costs.false_positive", "evaluate.costs.false_negative"),
    "pinball": ("train.loss.quantile",),
    "f1": ("data.positive",),
    "average_precision": ("data.positive",),
}
_OUTCOMES = {"wins": "better", "loses": "worse", "ties": "within chance", "undecided": "can't tell"}
_UNPAIRED = "*"
_NOTES = {
    "within chance": "Within chance: the 95% interval of the test difference includes zero.",
    _UNPAIRED: f"{_UNPAIRED} Not paired row by row, so only a large difference shows. The test "
    "rows differ, or the build's resamples.json isn't here.",
    "not here": "Not here: DVC's cache lacks the build's evaluation. Get it with "
    "`dvc fetch --all-commits` or `dvc exp pull`.",
    "other task": "Other task: its target, weights, costs or horizon give its scores another "
    "meaning.",
}


@dataclass(frozen=True)
class Entrant:
    """A build's results for one target."""

    build: Build
    target: str
    settings: dict[str, str]  # those that differ

    def _own(self, stored: Any) -> dict[str, Any]:
        if not stored or "targets" in stored:
            return (stored or {}).get("targets", {}).get(self.target, {})
        return stored if self.has_target else {}

    @property
    def has_target(self) -> bool:
        return self.target.casefold() in map(str.casefold, _targets(self.build))

    @cached_property
    def scores(self) -> dict[str, Any]:
        return self._own(json.loads(self.build.metrics))

    @cached_property
    def evaluation(self) -> dict[str, Any]:
        return self._own(self.build.output("evaluation"))

    @cached_property
    def resamples(self) -> dict[str, Any]:
        return self._own(self.build.output("resamples"))

    def score(self, rows: str, metric: str) -> float | None:
        return self.scores.get(rows, {}).get(metric)

    def suits(self, other: Entrant, metric: str) -> bool:
        keys = (*_DEFINING, *_DEFINING_METRICS.get(metric, ()))
        return self.has_target and all(self.settings.get(k) == other.settings.get(k) for k in keys)


def _targets(build: Build) -> list[str]:
    if named := json.loads(build.metrics).get("targets"):
        return list(named)
    stated = build.settings["data"].get("target") or "label"
    return [str(stated[0] if isinstance(stated, list) else stated)]


def comparison_text(name: str, builds: list[Build], metric: str | None, *, every: bool) -> str:
    """`builds` are oldest first. Without `every`, only the recent ones are listed."""
    whole = [build for build in builds if build.is_whole]
    if not whole:
        raise FourfoldError(f"'{name}' has no finished build to compare. Run `dvc repro` first.")
    # An experiment with another pipeline repeats this one's build, so the first name stands.
    firsts = {build.identity: build for build in reversed(whole)}
    in_use = [build for build in whole if build.kind != "experiment"] or whole
    current = firsts[in_use[-1].identity]
    distinct = [build for build in whole if firsts[build.identity] is build]
    recent = {
        kind: [b for b in distinct if b.kind == kind][-most:] for kind, most in RECENT.items()
    }
    shown = [b for b in distinct if every or b is current or b in recent.get(b.kind, [])]

    notes = []
    if len(shown) < len(distinct):
        notes.append(f"--all adds {len(distinct) - len(shown):,} older build(s).")
    if not any(build.kind == WORKSPACE for build in whole):
        notes.append(f"The workspace has no finished build, so {_label(current)} is the current.")
    if len(distinct) == 1:
        notes.append(f"To try a change: dvc exp run -S pipelines.{name}.train.epochs=30")
    settings, targets, parts = settings_of(shown), _targets(current), []
    for target in targets:
        entrants = [Entrant(b, target, each) for b, each in zip(shown, settings, strict=True)]
        title = name if len(targets) == 1 else f"{name}, {printable(target)}"
        table, own = _table(title, entrants, entrants[shown.index(current)], metric, len(targets))
        parts.append(table)
        notes = own + notes
    footer = [line for note in dict.fromkeys(notes) for line in textwrap.wrap(note, WIDTH)]
    return "\n\n".join([*parts, "\n".join(footer)]).rstrip()


def _table(
    title: str, entrants: list[Entrant], current: Entrant, asked: str | None, targets: int
) -> tuple[str, list[str]]:
    metric = _metric_of(current, asked, is_needed=targets == 1)

    def rank(entrant: Entrant) -> tuple[bool, float]:
        score = entrant.score("validation", metric)
        return not entrant.suits(current, metric), math.inf if score is None else cost(
            metric, score
        )

    entrants = sorted(entrants, key=rank)
    like = current.score("test", metric)
    labels = ["name", *(_label(each.build) for each in entrants)]
    scores = [["validation", "test", "against current"]] + [
        [
            *(
                figure(each.score(rows, metric), like=like, finer=1)
                for rows in ("validation", "test")
            ),
            _against(each, current, metric),
        ]
        for each in entrants
    ]
    taken = max(map(len, labels)) + sum(max(map(len, c)) + 2 for c in zip(*scores, strict=True))
    differing = contrast([each.settings for each in entrants], WIDTH - taken)
    rows = zip(labels, [differing.headings, *differing.cells], scores, strict=True)
    lines = [
        line
        for label, settings, figures in rows
        for line in zip_longest(
            *(c.split("\n") for c in (label, *settings, *figures)), fillvalue=""
        )
    ]
    notes = [differing.note] if differing.note else []
    notes += [note for sign, note in _NOTES.items() if any(sign in row[2] for row in scores)]
    if (
        len(
            {
                each.evaluation["held_out_rows"]
                for each in entrants
                if "held_out_rows" in each.evaluation
            }
        )
        > 1
    ):
        notes.append(
            "The validation scores are on different rows, since the folds or the data differ."
        )
    direction = "lower" if cost(metric, 1) > 0 else "higher"
    heading = f"{title}: {METRIC_NAMES[metric]}, {direction} is better. Ranked by validation."
    return f"{textwrap.fill(heading, WIDTH)}\n\n{text_table(lines)}", notes


def _metric_of(current: Entrant, asked: str | None, *, is_needed: bool) -> str:
    """Of several targets, one that the asked metric doesn't suit keeps its own."""
    known = current.scores.get("validation") or current.scores["test"]
    if asked in known:
        return str(asked)
    if asked and (is_needed or asked not in METRIC_NAMES):
        raise FourfoldError(f"There is no validation score {asked!r}. {suggestion(asked, known)}")
    likely = (name for name in (*_LIKELY_METRICS, *known) if name in known)
    return current.evaluation.get("metric") or next(likely)


def _label(build: Build) -> str:
    return shortened(printable(build.label), _LABEL_WIDTHS.get(build.kind, 32))


def _against(entrant: Entrant, current: Entrant, metric: str) -> str:
    ours, theirs = entrant.score("test", metric), current.score("test", metric)
    if entrant is current:
        return "current"
    if not entrant.suits(current, metric):
        return "other task"
    if ours is None or theirs is None:
        return "n/a"
    if entrant.build.predictions == current.build.predictions and ours == theirs:
        return "same answers"
    gap = figure(ours - theirs, like=theirs, signed=True, finer=1)
    if paired := _paired(entrant.resamples, current.resamples, metric):
        return f"{gap} {_OUTCOMES[paired.outcome]}"
    if entrant.evaluation and current.evaluation:
        apart = _unpaired(entrant.evaluation, current.evaluation, metric)
        return f"{gap} {_OUTCOMES[apart.outcome]}{_UNPAIRED}"
    return f"{gap} not here"


def _paired(ours: dict[str, Any], theirs: dict[str, Any], metric: str) -> Comparison | None:
    """The same test rows are resampled alike in every build."""
    if not (ours and theirs and ours["digest"] == theirs["digest"]):
        return None
    if metric not in ours["scores"] or metric not in theirs["scores"]:
        return None
    scores = (np.array(each["scores"][metric], float) for each in (ours, theirs))
    return compare_resampled(metric, ours["rows"], *scores)


def _unpaired(ours: dict[str, Any], theirs: dict[str, Any], metric: str) -> Comparison:
    """Newcombe's interval of a difference, from each score's own."""
    (a, a_low, a_high), (b, b_low, b_high) = (
        np.array([each["test"][metric][key] for key in ("value", "low", "high")], float).tolist()
        for each in (ours, theirs)
    )
    low, high = a - b - math.hypot(a - a_low, b_high - b), a - b + math.hypot(a_high - a, b - b_low)
    return Comparison(metric, min(ours["rows"]["test"], theirs["rows"]["test"]), a, b, low, high)
