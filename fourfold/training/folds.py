"""The network's way through a course: its trials, and then the fits that they settle."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import core_count
from ..core.console import progress
from ..data.folds import Fold
from ..networks.network import Network, build_network, settle
from ..params.model import NetworkSettings
from ..params.train import TrainSettings
from .elsewhere import train_elsewhere
from .fit import Fit
from .steps import stacks
from .stopping import Hindsight, Progress
from .whole_run import train_to_the_end


@dataclass(frozen=True)
class Recipe:
    """All that makes a network of a fold."""

    model: NetworkSettings
    train: TrainSettings
    rows: int
    hindsight: Hindsight | None = None

    def network(self, fold: Fold) -> Network:
        return build_network(self.model, self.train, fold.layout, fold.train, self.rows)

    def fit(self, fold: Fold) -> Fit:
        return Fit(self.network(fold), fold.train, fold.validation, self.hindsight)


class Trained(NamedTuple):
    weights: list[np.ndarray]
    progress: Progress
    hindsight: Hindsight
    outputs: np.ndarray | None  # for the fold's held-out rows


# Trains each stack of folds, which are known by name.
Trainer = Callable[[list[dict[str, Fold]], Recipe], list[list[Trained]]]


def train_folds(folds: dict[str, Fold], recipe: Recipe, trainer: Trainer) -> dict[str, Trained]:
    """Which folds are stacked depends on them alone, so every machine makes the same sums."""
    if not (names := list(folds)):
        return {}
    groups = stacks([*map(recipe.network, folds.values())], recipe.rows) if names[1:] else [[0]]
    named = [{names[place]: folds[names[place]] for place in group} for group in groups]
    found = dict(zip(chain(*named), chain(*trainer(named, recipe)), strict=True))
    return {name: found[name] for name in names}


def local_trainer(scratch: Path, origin: str) -> Trainer:
    def train(named: list[dict[str, Fold]], recipe: Recipe) -> list[list[Trained]]:
        first = next(iter(named[0].values()))
        each = settle(recipe.model, recipe.train, first.layout, recipe.rows)[1].epochs or 0
        epochs = (recipe.hindsight.epoch if recipe.hindsight else each) * sum(map(len, named))
        # A tower keeps every core busy by itself.
        threads = 1 if first.layout.arrays.keys() - first.layout.sizes("vectors") else core_count()
        with progress("training", epochs, "epoch") as advance, ThreadPoolExecutor(threads) as pool:

            def run(stack: dict[str, Fold]) -> list[Trained]:
                fits = [recipe.fit(fold) for fold in stack.values()]
                scored, name = [fold.held_out for fold in stack.values()], list(stack)[-1]
                outputs = train_to_the_end(fits, scratch, origin, name, scored, advance)
                return [
                    Trained(fit.network.model.get_weights(), fit.progress, fit.learnt, each)
                    for fit, each in zip(fits, outputs, strict=True)
                ]

            return list((pool.map if threads > 1 and named[1:] else map)(run, named))

    return train


def dask_trainer(elsewhere: Callable[[list[Callable]], Iterator[Any]]) -> Trainer:
    return lambda named, recipe: list(
        elsewhere([partial(train_elsewhere, stack, vars(recipe)) for stack in named])
    )
