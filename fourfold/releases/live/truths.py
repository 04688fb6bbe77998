"""Labels as they were written, read as one of a model's targets."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.errors import FourfoldError
from ...features import settle_column
from ...features.column import Conventions
from ...files.cells import MISSING, TRUTHS, Coded, fold
from ...files.numbers import read_number
from ...targets.tags import SEPARATORS, tags_in
from ...targets.target import Target

# The target with any classes that are new to the model, and a truth for each label.
Truths = tuple[Target, np.ndarray]


def read_truths(
    target: Target, labels: Coded, data: dict[str, Any], separator: str | None
) -> tuple[Target, np.ndarray, np.ndarray]:
    """Each row's truth, and which rows have a label that can't be read. `data` is the section."""
    missing = sorted(map(fold, data.get("missing", [])))
    blanks = MISSING.union(missing) - set(map(fold, target.classes))
    texts = ["" if fold(each) in blanks else each for each in labels.values]
    comma = None if data.get("decimal") is None else data["decimal"] == ","
    conventions = Conventions(missing, comma, None, separator)
    widened, truths = _READERS[target.task](target, texts, conventions)
    is_odd = ~widened.known(truths) & np.array([bool(text) for text in texts])
    return widened, truths[labels.codes], is_odd[labels.codes]


def _two_classes(target: Target, texts: list[str], _: Conventions) -> Truths:
    places = _places(target)
    return target, np.array([places.get(_spelling(target, text), -1) for text in texts], np.intp)


def _many_classes(target: Target, texts: list[str], conventions: Conventions) -> Truths:
    """A class that the model never knew is one that it gets wrong."""
    return _two_classes(_widened(target, texts), texts, conventions)


def _tags(target: Target, texts: list[str], _: Conventions) -> Truths:
    separator = next((mark for mark in SEPARATORS if any(mark in text for text in texts)), ";")
    lists = [[text] if text in target.classes else tags_in(text, separator) for text in texts]
    target = _widened(target, [tag for tags in lists for tag in tags])
    places, table = _places(target), np.zeros((len(texts), len(target.classes)), np.int8)
    for row, (text, tags) in enumerate(zip(texts, lists, strict=True)):
        table[row, [places[_spelling(target, tag)] for tag in tags]] = 1
        table[row] -= not text
    return target, table


def _amounts(target: Target, texts: list[str], conventions: Conventions) -> Truths:
    cells = Coded.of([text if read_number(text).fits else "" for text in texts])
    try:
        return target, np.asarray(settle_column(target.name, cells, conventions, "number")[1])
    except FourfoldError:  # the cells disagree on a mark or a unit, so only plain ones are sure
        readings = map(read_number, cells.tolist())
        sure = [r.usual if not (r.is_ambiguous or r.unit or r.form) else None for r in readings]
        return target, np.array(sure, np.float64)


def _widened(target: Target, texts: list[str]) -> Target:
    known = _places(target)
    spelt = {_spelling(target, text): text for text in texts if text}
    return replace(target, classes=[*target.classes, *(spelt[k] for k in spelt if k not in known)])


def _places(target: Target) -> dict[Any, int]:
    return {_spelling(target, label): place for place, label in enumerate(target.classes)}


def _spelling(target: Target, label: Any) -> Any:
    """What `Yes`, `true` and `1.0` share, or `7` and `7.0`."""
    text = fold(label).removesuffix(".0")
    return TRUTHS.get(text, text) if target.task == "binary" else text


_READERS: dict[str, Callable[[Target, list[str], Conventions], Truths]] = {
    "binary": _two_classes,
    "multiclass": _many_classes,
    "tags": _tags,
    "regression": _amounts,
}
