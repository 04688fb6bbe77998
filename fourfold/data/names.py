"""Which of an input's columns is which of a model's: one rule for files, frames and records."""

import re
from collections.abc import Callable, Container, Iterable
from typing import Any

from ..core.errors import listing
from ..features.feature import Feature
from ..files.cells import CellError, fold

_MOST_LISTED = 100
_TWIN = re.compile(r"(.+) \((\d+)\)")
_NAMELESS = re.compile(r"column(\d+)")


def name_key(name: Any) -> str:
    """What all spellings of a column's name share."""
    return fold(name).replace(" ", "").replace("_", "")


def find_columns(
    features: list[Feature], names: Iterable[Any], row: int | None = None
) -> dict[str, int]:
    """The place among `names` of each feature that is there. The closest spelling counts."""
    given = list(names)
    exact = {name: place for place, name in enumerate(_told_apart(given))}
    found = {feature.name: exact[feature.name] for feature in features if feature.name in exact}
    spellings: tuple[Callable[[Any], str], ...] = (str, fold, name_key)
    for names_of in (_own_name, _other_names if len(features) == 1 else _name_in_pandas):
        for spell in spellings:
            if len(found) == len(features):
                return found
            free: dict[str, list[int]] = {}
            taken = set(found.values())
            for name, place in exact.items():
                if place not in taken:
                    free.setdefault(spell(name), []).append(place)
            for feature in [feature for feature in features if feature.name not in found]:
                key = next((k for k in map(spell, names_of(feature)) if k in free), None)
                if key is not None:
                    found[feature.name] = _only(free.pop(key), feature, given, row)
    return found


def match_columns(features: list[Feature], names: Iterable[Any]) -> dict[str, int]:
    """The same, where every feature must be there."""
    found = find_columns(features, given := list(names))
    check_found(features, found, given)
    return found


def check_found(
    features: list[Feature], found: Container[str], given: list[Any], row: int | None = None
) -> None:
    if missing := [feature.name for feature in features if feature.name not in found]:
        problem = (
            f"The input has no column{'s' * (len(missing) > 1)} {listing(missing, _MOST_LISTED)}, "
            f"which the model needs. It has {listing(given, 12) or 'no columns'}."
        )
        raise CellError(missing[0], problem, row)


def _told_apart(names: list[Any]) -> list[Any]:
    """Columns with one name, or with none, are called as the table readers call them."""
    if len(set(names)) == len(names) and "" not in names:
        return names
    from ..files.tables.rows import distinct_names

    return distinct_names(names)


def _own_name(feature: Feature) -> list[str]:
    return [feature.name]


def _other_names(feature: Feature) -> list[str]:
    return [*feature.aliases, *_name_in_pandas(feature)]


def _name_in_pandas(feature: Feature) -> list[str]:
    """`read_csv` has its own names for a second `amount`, and for a column with no name."""
    if twin := _TWIN.fullmatch(feature.name):
        return [f"{twin[1]}.{int(twin[2]) - 1}"]
    if nameless := _NAMELESS.fullmatch(feature.name):
        return [f"Unnamed: {int(nameless[1]) - 1}"]
    return []


def _only(places: list[int], feature: Feature, given: list[Any], row: int | None) -> int:
    if len(places) > 1:
        problem = (
            f"The columns {listing(given[place] for place in places)} could each be the model's "
            f"{feature.name!r}. Give the right one exactly that name."
        )
        raise CellError(feature.name, problem, row)
    return places[0]
