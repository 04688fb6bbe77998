"""The weights and prices that a data set's rows are scored with."""

from dataclasses import replace

import numpy as np

from ..core.errors import SettingError, suggestion
from ..data.dataset import Dataset
from ..files.cells import find_name
from ..model.model import Model
from ..params.evaluate import EvaluateSettings
from ..targets.decision import Decision, Prices
from ..targets.stakes import Stakes


def stakes_of(dataset: Dataset, settings: EvaluateSettings) -> Stakes:
    """Of every row."""
    stated = dict(settings.costs or {})
    named = {key: price for key, price in stated.items() if isinstance(price, str)}
    if not named:
        return Stakes(dataset.weights)
    names = {key: _price_column(dataset, key, name) for key, name in named.items()}
    cells = dataset.read().columns
    if not cells.keys() >= set(names.values()):
        cells = cells | dataset.derivation.cells(dataset.features, dataset.read()).columns
    usual = [
        max(float(np.nanmedian(np.asarray(cells[names[key]]))), 0) if key in names else price
        for key, price in stated.items()
    ]
    source = Prices([names.get(key) for key in stated], usual)
    return Stakes(dataset.weights, source.of(cells), source)


def _price_column(dataset: Dataset, key: str, name: str) -> str:
    columns = (*dataset.columns, *dataset.derivation.columns)
    numbers = [column.name for column in columns if column.type == "number"]
    if found := find_name(name, numbers):
        return found
    decisions = {each["name"]: each["decision"] for each in dataset.profile["columns"]}
    if (found := find_name(name, decisions)) is None:
        problem = f"names {name!r}, which is not a column. {suggestion(name, numbers)}"
    else:
        problem = (
            f"names {found!r} ({decisions[found]}), but each row is decided by its own price, so "
            "that must be a column of numbers that the model reads. Choose one, or give a number."
        )
    raise SettingError(f"evaluate.costs.{key}", problem)


def decision_for(model: Model, place: int, dataset: Dataset, rows: np.ndarray) -> Decision:
    """The decision that a model makes for these rows, even if it was built on other data."""
    if not (decision := model.heads[place].decision).prices:
        return decision
    chunks = (model.reread(dataset, chunk) for chunk in dataset.chunks(rows))
    thresholds = [model.heads_for(chunk)[place].decision.threshold for chunk in chunks]
    return replace(decision, threshold=np.hstack(thresholds))
