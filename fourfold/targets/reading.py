"""From a column to a target: its task, the user's labels, and each row's truth."""

import re
from dataclasses import replace

import numpy as np

from ..core.errors import FourfoldError, SettingError, listing, suggestion
from ..features import settle_column
from ..features.category import Category, merge_spellings
from ..features.column import Column, Conventions, is_whole
from ..files import limits
from ..files.cells import TRUTHS, Cells, Coded, as_coded, distinct_values, fold, tidy
from ..files.numbers import is_number
from ..params.data import DataSettings
from .amount import Amount
from .classes import ManyClasses, TwoClasses
from .tags import SEPARATORS, Tags, is_list, tags_in
from .target import Label, Target

_FEW_CLASSES = 10
_CLASS_NAME = re.compile(r"class|label|categor|type|species|digit|cluster|intent|topic", re.I)
_AMOUNT_NAME = re.compile(r"score|price|age$|count|amount|days|hours|grade|percent|value", re.I)
_POSITIVE_WORDS = {"positive", "pos", "spam", "fraud", "malignant", "abnormal"}


def read_target(
    name: str, cells: Cells, data: DataSettings, conventions: Conventions, *, labels: bool = False
) -> tuple[Target, np.ndarray]:
    """With `labels`, the cells are classes whatever they look like, as folders' names are."""
    task = data.task_of(name)
    if task == "tags" or (task is None and not labels and isinstance(cells, Coded)):
        found = _tags(name, as_coded(cells), conventions, stated=bool(task))
        if found:
            return found
    stated = "number" if task == "regression" else data.types.get(name)
    if labels and stated is None:
        stated = "category"
    column, typed = settle_column(name, cells, conventions, stated)
    if isinstance(typed, Coded):
        return _classes(name, _labels(column, as_coded(cells), conventions), data)
    if column.type != "number":
        raise SettingError(
            "data.target",
            f"is {name!r}, which holds {column.type}s. Predict a class or an amount, such as a "
            "number of days.",
        )
    if task == "regression" or (task is None and not _are_classes(name, typed)):
        return _amounts(name, typed)
    return _classes(name, _numbers_as_labels(typed), data)


def _tags(
    name: str, coded: Coded, conventions: Conventions, *, stated: bool
) -> tuple[Target, np.ndarray] | None:
    """Unless they are `stated`: lists, or cells that mix a few parts in many ways."""
    key = Category(Column(name, "category", conventions.missing)).key
    texts = [tidy(value) for value in coded.values]
    separator = next((mark for mark in SEPARATORS if any(mark in text for text in texts)), ";")
    lists = [None if key(text) is None else tags_in(text, separator) for text in texts]
    filled = [tags for tags in lists if tags is not None]
    if not any(is_list(text) for text in texts):
        # Joining no tags gives a blank, as in a prediction. Lists have [] to say that.
        lists = [tags if text else [] for tags, text in zip(lists, texts, strict=True)]
    every = Coded.of([tag for tags in filled for tag in tags])
    merged = merge_spellings(every, [fold(tag) for tag in every.values])
    if not stated:
        is_listed = all(is_list(text) for text in texts if key(text))
        are_words = not all(map(is_number, every.values))
        is_mixed = len({len(tags) for tags in filled}) > 1 and len(filled) > 1.2 * len(
            merged.values
        )
        if not are_words or not (
            (is_listed and len({len(tags) for tags in filled}) > 1) or is_mixed
        ):
            return None
    if len(tags := list(merged.values)) < 2:
        raise _too_few(name, tags)
    limits.check(len(tags), limits.CLASSES, f"The target {name!r}", "tags", "Keep the commonest.")
    if odd := [tag for tag in tags if ";" in tag]:
        raise FourfoldError(
            f"In {name!r}, the tag {listing(odd, 1)} holds a ';', which stands between the tags of "
            "a prediction. Rename it."
        )
    table, codes = np.zeros((len(lists), len(tags)), np.int8), iter(merged.codes.tolist())
    for row, own in enumerate(lists):
        table[row, slice(None) if own is None else [next(codes) for _ in own]] = (
            -1 if own is None else 1
        )
    return Tags(name, tags), table[coded.codes]


def _are_classes(name: str, numbers: np.ndarray) -> bool:
    filled = numbers[~np.isnan(numbers)]
    distinct = distinct_values(filled)
    if distinct <= 2:
        return True
    if not is_whole(filled) or distinct * 3 > len(filled):
        return False
    if distinct <= _FEW_CLASSES or (_CLASS_NAME.search(name) and distinct <= limits.CLASSES):
        return True
    # Many classes are numbered from 0 or 1 and of like size, which amounts seldom are.
    if _AMOUNT_NAME.search(name) or filled.min() not in (0, 1) or np.ptp(filled) != distinct - 1:
        return False
    sizes = np.unique(filled, return_counts=True)[1]
    return bool(sizes.min() >= 5 and sizes.std() < 0.3 * sizes.mean())


def _amounts(name: str, numbers: np.ndarray) -> tuple[Target, np.ndarray]:
    filled = numbers[~np.isnan(numbers)]
    if not len(filled) or not np.ptp(filled):
        raise _too_few(name, filled[:1].tolist())
    if np.abs(filled).max() > 1e30:
        raise FourfoldError(f"{name!r} holds amounts beyond 1e30. Give it a larger unit.")
    return Amount(name), numbers


def _numbers_as_labels(numbers: np.ndarray) -> Coded:
    coded = as_coded(numbers)
    kind = int if is_whole(numbers) else float
    return Coded(coded.codes, [None if value != value else kind(value) for value in coded.values])


def _labels(column: Column, coded: Coded, conventions: Conventions) -> Coded:
    if column.type == "text":
        column = replace(column, type="category")
    column, merged = settle_column(column.name, coded, conventions, column.type)
    assert isinstance(merged, Coded)
    names = [name for name in merged.values if name is not None]
    are_initials = all(re.fullmatch("[A-Z]{2,5}", name) for name in names)
    if "NA" in coded.values and are_initials and not set(map(fold, names)) <= set(TRUTHS):
        # Among EU and APAC it is North America.
        key = Category(column).key
        merged = merge_spellings(coded, ["na" if v == "NA" else key(v) for v in coded.values])
    present = [value for value in coded.values if tidy(value)]
    if present and all(isinstance(value, bool | np.bool_) for value in present):
        return Coded(merged.codes, [name and name == "True" for name in merged.values])
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", name) for name in names):
        return Coded(merged.codes, [name and int(name) for name in merged.values])
    return merged


def _classes(name: str, labels: Coded, data: DataSettings) -> tuple[Target, np.ndarray]:
    sizes = dict(zip(labels.values, labels.counts().tolist(), strict=True))
    classes: list[Label] = sorted(label for label in sizes if label is not None)
    if len(classes) < 2:
        raise _too_few(name, classes)
    fix = "If it is an amount, set data.task to regression."
    limits.check(len(classes), limits.CLASSES, f"The target {name!r}", "classes", fix)
    if len(classes) > max(2 * _FEW_CLASSES, 0.9 * (len(labels) - sizes.get(None, 0))):
        raise SettingError(
            "data.target",
            f"is {name!r}, which differs in nearly every row ({listing(classes, 3)}). Choose a "
            "column of classes or amounts.",
        )
    if len(classes) == 2:
        positive = _positive(classes, sizes, data.positive_of(name))
        classes.sort(key=lambda label: label == positive)
    index = {label: code for code, label in enumerate(classes)}
    codes = labels.spread([index.get(label, -1) for label in labels.values], np.int32)
    return (TwoClasses if len(classes) == 2 else ManyClasses)(name, classes), codes


def _positive(classes: list[Label], sizes: dict[Label, int], stated: Label | None) -> Label:
    truths = [TRUTHS.get(fold(label)) for label in classes]
    if stated is not None:
        folded = [fold(label) for label in classes]
        if fold(stated) in folded:
            return classes[folded.index(fold(stated))]
        if (truth := TRUTHS.get(fold(stated))) and truth in truths:
            return classes[truths.index(truth)]
        advice = suggestion(str(stated), map(str, classes))
        raise SettingError("data.positive", f"is {stated!r}, which is not a class. {advice}")
    if not isinstance(classes[0], str):
        return classes[1]
    if "true" in truths:
        return classes[truths.index("true")]
    if named := [label for label in classes if fold(label) in _POSITIVE_WORDS]:
        return named[0]
    # The class of interest is usually the rare one. A near tie mustn't flip as rows are added.
    return classes[0] if sizes[classes[0]] < 0.8 * sizes[classes[1]] else classes[1]


def _too_few(name: str, values: list[Label]) -> FourfoldError:
    held = f"only the value {listing(values)}" if values else "no values"
    return FourfoldError(f"The target {name!r} has {held}, so there is nothing to learn.")
