"""Choosing candidates.

A strategy asks for a wave of candidates to be tried, sees how they did, and asks for the next.
The waves don't depend on the number of workers, so neither does the result.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.examples import Layout
from ...params.candidates import Candidate, grid_values, space_of
from ...params.model import NetworkSettings
from ...params.tune import Choices, Range, TuneSettings
from ...targets.answers import cost
from .jobs import Outcome

WAVE = 4
_DEFAULT_BUDGET = 20
_DRAWS_PER_TRIAL = 20
_WIDEST, _DEEPEST = 1024, 5


@dataclass(frozen=True)
class Setup:
    tune: TuneSettings
    model: NetworkSettings
    layout: Callable[[], Layout]
    metric: str
    try_all: Callable[[list[Candidate]], list[Outcome]]

    def cost_of(self, outcome: Outcome) -> float:
        return cost(self.metric, outcome.mean) if outcome.status == "complete" else math.inf


def budget(tune: TuneSettings) -> int:
    if tune.method != "grid":
        return tune.trials or _DEFAULT_BUDGET
    size = math.prod(len(grid_values(*each)) for each in space_of(tune).items())
    return min(size, tune.trials or size)


def _grid(setup: Setup) -> None:
    values = {key: grid_values(key, choices) for key, choices in space_of(setup.tune).items()}
    grid = [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]
    kept = np.random.default_rng(setup.tune.seed).permutation(len(grid))[: budget(setup.tune)]
    setup.try_all([grid[place] for place in sorted(kept)])


def _sampled(setup: Setup) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    tune, wanted = setup.tune, budget(setup.tune)
    if tune.method == "random":
        sampler, wave_size = optuna.samplers.RandomSampler(tune.seed), wanted
    else:
        sampler = optuna.samplers.TPESampler(
            seed=tune.seed, n_startup_trials=2 * WAVE, constant_liar=True
        )
        wave_size = WAVE
    study = optuna.create_study(sampler=sampler)
    seen: list[Candidate] = []
    draws = iter(range(wanted * _DRAWS_PER_TRIAL))
    while len(seen) < wanted:
        wave = []
        for _ in draws:
            trial = study.ask()
            candidate = {key: _draw(trial, key, each) for key, each in space_of(tune).items()}
            if candidate in seen:
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
                continue
            seen.append(candidate)
            wave.append(trial)
            if len(wave) == wave_size or len(seen) == wanted:
                break
        if not wave:
            return
        for trial, outcome in zip(wave, setup.try_all(seen[-len(wave) :]), strict=True):
            study.tell(trial, setup.cost_of(outcome))


def _draw(trial: Any, key: str, choices: Choices) -> Any:
    if not isinstance(choices, Range):
        return choices[trial.suggest_categorical(key, range(len(choices)))]
    if all(isinstance(each, int) for each in (choices.low, choices.high, choices.step or 1)):
        step = choices.step or 1
        return trial.suggest_int(key, choices.low, choices.high, step=step, log=choices.log)
    value = trial.suggest_float(key, choices.low, choices.high, step=choices.step, log=choices.log)
    return min(max(float(f"{value:.4g}"), choices.low), choices.high)


def _growing(setup: Setup) -> None:
    """Start with one or two narrow layers, grow while that pays, then try other learning rates."""
    tried: list[tuple[Candidate, Outcome]] = []

    def try_new(candidates: list[Candidate]) -> None:
        known = [candidate for candidate, _ in tried]
        new = [each for each in candidates if each not in known][: budget(setup.tune) - len(tried)]
        tried.extend(zip(new, setup.try_all(new), strict=True))

    def best_of(shapes: list[tuple[int, int]]) -> tuple[tuple[int, int], float]:
        shapes = [
            (depth, width) for depth, width in shapes if depth <= _DEEPEST and width <= _WIDEST
        ]
        candidates = [_shaped(setup.model, *shape) for shape in shapes]
        try_new(candidates)
        costs = [
            min(
                (setup.cost_of(outcome) for each, outcome in tried if each == one), default=math.inf
            )
            for one in candidates
        ]
        return min(
            zip(shapes, costs, strict=True), key=lambda pair: pair[1], default=((0, 0), math.inf)
        )

    width, depth, lowest = _first_width(setup.layout()), 0, math.inf
    if has_shape := bool(setup.model.shape_settings):
        (depth, width), lowest = best_of([(1, width), (2, width), (1, 2 * width), (2, 2 * width)])
    while has_shape:
        shape, reached = best_of([(depth, 2 * width), (depth + 1, width), (depth, 4 * width)])
        # A gain of under a five-hundredth isn't worth a larger network.
        if not reached < lowest - abs(lowest) / 500:
            break
        (depth, width), lowest = shape, reached

    try_new([{}])  # the user's own settings, so that the search can't end below them
    winner, outcome = min(tried, key=lambda pair: setup.cost_of(pair[1]))
    if rate := outcome.settings.get("train.learning_rate"):
        try_new([winner | {"train.learning_rate": float(f"{rate * by:.2g}")} for by in (1 / 3, 3)])


def _first_width(layout: Layout) -> int:
    """A power of two between the input's and the output's size, for tables."""
    inputs = layout.features + layout.categories
    if not inputs:
        return 16
    return int(np.clip(2 ** int(math.log2((inputs + layout.outputs) / 2)), 4, 128))


def _shaped(model: NetworkSettings, depth: int, width: int) -> Candidate:
    if model.needs == "image":
        return {"model.filters": [width << level for level in range(depth)]}
    return {"model.layers": depth, "model.units": width}


STRATEGIES: dict[str, Callable[[Setup], None]] = {
    "grid": _grid,
    "random": _sampled,
    "bayesian": _sampled,
    "auto": _growing,
}
