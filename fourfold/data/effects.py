"""Refusing settings that would change nothing. Each rule says when one has an effect."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..core.errors import FourfoldError, SettingError, listing
from ..files.cells import fold
from ..files.sources import TEST, VALIDATION
from ..params.data import DataSettings
from ..params.encode import EncodePlan
from ..params.model import NetworkSettings
from ..params.section import Section, check_targets
from ..params.split import SplitSettings
from ..params.train import TrainSettings
from ..params.tune import TuneSettings
from ..targets.target import Target
from .dataset import Dataset
from .splitting import given_parts

_NUMBERS = {"number", "date", "vector"}


def _require(
    name: str, section: Section, rules: list[tuple[str, Any, str]], varied: Collection[str] = ()
) -> None:
    """A rule has some keys, whether they have an effect, and why they would have none."""
    stated = {*section.stated(), *varied}
    for keys, has_effect, why in rules:
        for key in keys.split():
            if key in stated and not has_effect:
                where = f"tune.space.{name}" if key in varied else name
                raise SettingError(f"{where}.{key}", f"has no effect, since {why}. Remove it.")


def _types(dataset: Dataset) -> set[str]:
    return {column.type for column in dataset.learnt_columns}


def check_names(data: DataSettings, sources: Collection[str] = ()) -> None:
    """Columns that are given two parts that rule each other out. Formulas read `sources`."""
    inputs = {"keep": data.keep, "text": data.text or [], "image": data.images}
    typed = [name for name in data.types if name not in sources]
    for key, names in (inputs | {"types": typed}).items():
        if both := [name for name in names if name in data.drop]:
            raise SettingError(
                f"data.{key}", f"has no effect on {listing(both)}, which is dropped."
            )
        if key in ("text", "image") and (both := [name for name in names if name in data.targets]):
            raise SettingError(f"data.{key}", f"lists the target, {listing(both)}. Remove it.")
    for key in ("task", "positive"):
        check_targets(f"data.{key}", getattr(data, key), data.targets)


def check_data(data: DataSettings, dataset: Dataset, readers: set[str]) -> None:
    """`readers` are the kinds of table file that were read."""
    types = {column.type for column in dataset.columns}
    pairs = [target.name for target in dataset.targets if target.task == "binary"]
    is_timed = dataset.times is not None
    has_numbers = types & _NUMBERS or is_timed or any(t.is_amount for t in dataset.targets)
    named = [t.name for t in dataset.targets if data.positive_of(t.name) is not None]
    is_pair = set(named) <= set(pairs) if isinstance(data.positive, dict) else pairs
    for target, truth in zip(dataset.targets, dataset.truths, strict=True):
        if not is_pair and target.name in named and target.task == "multiclass":
            _check_new_classes(target, truth, data.positive_of(target.name), dataset)
    rules = [
        ("positive", is_pair, "it is for a target of two classes"),
        ("image_size", "image" in types, "no column holds images"),
        ("day_first latest_year", "date" in types or is_timed, "no column holds dates"),
        ("decimal", has_numbers, "no column holds numbers"),
        ("sheet", "workbook" in readers, "the data is no workbook"),
        ("separator", "delimited" in readers, "the data is no separated text"),
        ("column_names", readers & {"delimited", "workbook"}, "the data names its own columns"),
        ("encoding", readers & {"delimited", "json_rows"}, "the data is no table in a text file"),
    ]
    _require("data", data, rules)


def _check_new_classes(
    target: Target, truth: np.ndarray, positive: object, dataset: Dataset
) -> None:
    """A positive class says that the target had two. Of the others, the largest was the second."""
    sizes = np.bincount(truth[truth >= 0])
    others = [c for c in np.argsort(-sizes).tolist() if fold(target.classes[c]) != fold(positive)]
    if len(others) == len(sizes):
        return
    rows = np.flatnonzero(np.isin(truth, others[1:]))
    places = "; ".join(dataset.places.describe(row) for row in rows[:3].tolist())
    raise FourfoldError(
        f"The target {target.name!r} has more than the two classes that this pipeline is for: "
        f"{listing([target.classes[c] for c in others[1:]])} in {len(rows):,} row(s) ({places}"
        f"{'; and others' * (len(rows) > 3)}). Correct those rows, or remove data.positive to "
        "learn every class."
    )


def check_split(split: SplitSettings, dataset: Dataset) -> None:
    given = () if (parts := given_parts(dataset, split)) is None else parts
    rules = [
        (name, part not in given, f"the data names its own {name} rows")
        for name, part in {"test": TEST, "validation": VALIDATION}.items()
    ]
    rules.append(("key", bool(dataset.profile.get("key")), "it names no column of a table"))
    _require("split", split, rules)


def check_encode(plan: EncodePlan, dataset: Dataset) -> None:
    types = _types(dataset)
    rules = [
        ("outliers", types & _NUMBERS, "no column holds numbers"),
        ("scale_target", any(t.is_amount for t in dataset.targets), "no target is an amount"),
        ("ngrams vocabulary max_length", "text" in types, "no column holds texts"),
        ("vocabulary max_length", plan.sequences, "only an rnn reads a text's words in order"),
    ]
    _require("encode", plan.settings, rules)


def check_network(
    model: NetworkSettings, train: TrainSettings, tune: TuneSettings, dataset: Dataset, held: int
) -> None:
    """`held` says whether any rows are held out."""
    types, space = _types(dataset), tune.space
    is_open = tune.method == "auto" or space.model.keys() & {"layers", "units", "filters"}
    depth = len(model.units) if isinstance(model.units, list) else model.layers
    is_shallow = depth == 0 and not is_open
    convolves = getattr(model, "filters", None) != [] or is_open
    is_embedded = types & {"number", "date"} or getattr(model, "number_embedding", 0) == "none"
    rules = [
        ("number_embedding", is_embedded, "no column holds numbers"),
        ("join_first_layer", depth is None or depth > 1 or is_open, "there is no second layer"),
        ("units", not is_shallow or model.units == [], "there are no hidden layers"),
        ("activation dropout", not is_shallow or "image" in types, "there are no hidden layers"),
        ("kernel_size stride padding pool_size batch_norm", convolves, "there are no filters"),
    ]
    _require("model", model, rules, space.model)
    stops = held or train.patience == 0
    _require("train", train, [("patience", stops, "there are no validation rows")], space.train)


def check_search(tune: TuneSettings) -> None:
    keys = " ".join(TuneSettings.model_fields)
    _require("tune", tune, [(keys, tune.is_search, "tune.space lists nothing to vary")])
