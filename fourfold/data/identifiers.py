"""The column by which users know their rows. No model reads it, but the report shows it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.disk import read_json, write_json
from ..features.column import is_code_name
from ..files.cells import Coded, as_coded, as_text
from .guards import IDENTIFIES

if TYPE_CHECKING:
    from ..files.tables.whole import Table

_ABOUT, _CELLS = "identifiers.json", "identifiers.npy"
_MOST_ROWS = 1_000_000  # a longer column would take seconds to write
_MOST_BLANK = 0.1


def save_identifiers(table: Table, profile: dict[str, Any], folder: Path) -> None:
    names = [
        each["name"]
        for each in profile["columns"]
        if each["name"] in table.columns
        and each["decision"].startswith("left out")
        and each["missing"] <= _MOST_BLANK
        and (each["decision"].endswith(IDENTIFIES) or _is_key(each))
    ]
    if not names or len(table) > _MOST_ROWS:
        return
    name = max(names, key=is_code_name)
    cells, values = table.columns[name], None
    if isinstance(cells, Coded):
        cells, values = cells.codes, [*map(as_text, cells.values)]
    np.save(folder / _CELLS, cells)
    write_json(folder / _ABOUT, {"name": name, "values": values}, indent=None)


def _is_key(column: dict[str, Any]) -> bool:
    return is_code_name(column["name"]) and column["decision"].endswith("data.drop")


class Identifiers:
    """Of a stored data set. `name` is None where it has none."""

    def __init__(self, folder: Path) -> None:
        about = read_json(folder / _ABOUT) if (folder / _ABOUT).exists() else {}
        self._folder, self._values = folder, about.get("values")
        self.name: str | None = about.get("name")

    def of(self, rows: np.ndarray) -> list[str]:
        if self.name is None:
            return [""] * len(rows)
        cells = np.load(self._folder / _CELLS, mmap_mode="r")[rows]
        coded = Coded(cells, self._values) if self._values else as_coded(cells)
        return [*map(as_text, coded.tolist())]
