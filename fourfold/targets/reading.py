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
from ..files.numbers import LONG_CLOCK, SHORT_CLOCK, is_number
from ..params.data import DataSettings
from .amount import Amount
from .classes import ManyClasses, TwoClasses
from .tags import SEPARATORS, Tags, is_list, tags_in
from .target import Label, Target

_FEW_CLASSES = 10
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
    if task == "regression" or (task is None and not _are_classes(typed)):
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


def _are_classes(numbers: np.ndarray) -> bool:
    """Counts and scores thin out steadily. Classes are alike in size, or in no order of it."""
    filled = numbers[~np.isnan(numbers)]
    distinct = distinct_values(filled)
    if distinct <= 2:
        return True
    if not is_whole(filled) or distinct * 3 > len(filled):
        return False
    values, sizes = np.unique(filled, return_counts=True)
    is_few, steps = distinct <= _FEW_CLASSES, np.diff(values)
    if is_few and (distinct == 3 or np.median(steps) > steps.min()):
        return True
    is_numbered = values[0] in (0, 1) and steps.max() == 1 and sizes.min() >= 5
    if not (is_few or is_numbered):
        return False
    return bool(sizes.std() < 0.3 * sizes.mean()) or _turns(sizes) >= max(2, distinct / 10)


def _turns(sizes: np.ndarray) -> int:
    """How often the sizes change from rising to falling or back, by more than chance."""
    rises = np.diff(np.sqrt(sizes))  # chance moves a count's root by about a half
    return int(np.count_nonzero(np.diff(np.sign(rises[np.abs(rises) > 1.8]))))


def close_call(target: Target, truth: np.ndarray) -> list[str]:
    """How to get the other task, where a few whole numbers could be either."""
    values = truth[target.known(truth)] if target.is_amount else np.array(target.classes)
    if values.dtype.kind not in "if" or not is_whole(values):
        return []
    if not 2 < distinct_values(values.astype(float)) <= 3 * _FEW_CLASSES:
        return []
    taken, other = ("amounts", "classification") if target.is_amount else ("classes", "regression")
    return [
        f"The whole numbers of {target.name!r} are taken for {taken}. If they aren't, set "
        f"data.task to {other}, or give `add` --task {other}."
    ]


def unit_notes(target: Target, cells: Cells, conventions: Conventions) -> list[str]:
    """Predictions are bare numbers, so say what they count where the cells weren't."""
    if not target.is_amount or not isinstance(cells, Coded):
        return []
    column, _ = settle_column(target.name, cells, conventions, "number")
    examples = {
        LONG_CLOCK: "in hours: 1.5 stands for 1:30:00",
        SHORT_CLOCK: "in its first part's unit: 1.5 stands for 1:30",
        "%": "as a fraction: 0.12 stands for 12%" * (column.most_bare is not None),
    }
    found = [each for form, each in examples.items() if each and form in (column.forms or ())]
    return [f"The target {target.name!r} is predicted and scored {each}." for each in found[:1]]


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
    # Blanks beside NA make a category of it in an input, but in a target both are no answer.
    unblanked = Coded(coded.codes, [value if tidy(value) else "null" for value in coded.values])
    column, merged = settle_column(column.name, unblanked, conventions, column.type)
    assert isinstance(merged, Coded)
    names = [name for name in merged.values if name is not None]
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
