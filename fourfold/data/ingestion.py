"""The `ingest` step: from the user's files to a `Dataset`."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import FourfoldError, SettingError
from ..params.data import DataSettings
from .cells import CellError, Coded, fold, shown
from .columns import Columns, as_coded
from .dataset import PIXELS, Dataset, RowFacts
from .guards import blanks
from .hashing import cell_hashes, column_hashes, mix
from .image_sets import find_image_column, write_pixels
from .inference import Conventions, settle_column
from .loading import Loaded, load
from .profile import column_entry, make_profile
from .schema import Kind, Schema
from .selection import select_inputs
from .sources import PARTS
from .tables.whole import Table
from .targets import Target, read_target


def ingest(
    root: Path, data: DataSettings, kind: Any, split_columns: dict[str, Any], folder: Path
) -> Dataset:
    split = {role: name for role, name in split_columns.items() if name is not None}
    return ingest_loaded(root, load(root, data, kind, split), kind, folder)


def ingest_loaded(root: Path, loaded: Loaded, kind: Kind, folder: Path) -> Dataset:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        return _ingest(root, loaded, kind, folder)
    except CellError as error:
        if error.row is None:
            raise
        raise error.at(loaded.table.places.describe(error.row)) from None


def _ingest(root: Path, loaded: Loaded, kind: Kind, folder: Path) -> Dataset:
    table, data, split = loaded.table, loaded.data, loaded.split_columns
    if loaded.pictures is not None and kind != "image":
        raise SettingError(
            "model.kind", f"doesn't read images, which {data.path!r} holds. Use cnn."
        )
    conventions = Conventions.of(table.columns, data, table.form.separator)
    name = str(data.target)

    def target_of_rows_left() -> Target:
        if not len(table):
            reasons = ", ".join(f"{count:,} {why}" for why, count in table.left_out.items())
            raise FourfoldError(f"No row of {data.path!r} is left to learn from: {reasons}.")
        return read_target(name, table.columns[name], data, conventions, labels=loaded.has_labels)

    target = target_of_rows_left()
    table.leave_out(target.missing, "no target")
    if "time" in split:
        table.leave_out(np.isnan(_times(table, split["time"], data, conventions)), "no time")
    roles = {name: "target"} | {split[role]: f"split.{role}" for role in split if role != "time"}
    for kept in data.keep:
        if kept == split.get("group"):
            del roles[kept]
    roles |= dict.fromkeys(data.drop, "left out: listed under data.drop")
    schema = Schema(kind, target.task, name, [], [], form=table.form)
    columns: Columns = {}
    if kind == "image":
        image_column = None if loaded.pictures is not None else find_image_column(root, loaded)
        schema, hashes = write_pixels(root, loaded, schema, image_column, folder / PIXELS)
        roles |= {image_column: "image paths"} if image_column else {}
        entries = [column_entry(n, roles.get(n, "left out: not an image")) for n in table.names]
        target = target if len(target.values) == len(table) else target_of_rows_left()
        duplicates = _count_repeats(hashes)
    else:
        target = target if len(target.values) == len(table) else target_of_rows_left()
        chosen = select_inputs(table, data, kind, roles, target.values, conventions)
        schema, columns = replace(schema, columns=chosen.columns), chosen.typed
        entries, hashes = chosen.entries, column_hashes(columns)
        duplicates = _count_repeats(hashes)
        if kind == "table" and _repeats_by_nature(entries, len(table), duplicates):
            hashes = _told_apart(hashes, target.values)
            table.notes.append(
                "The inputs allow so few combinations that rows repeat by nature, so each row "
                "is split on its own."
            )
    schema = replace(schema, task=target.task, classes=target.classes)
    facts = RowFacts(
        target.values,
        hashes,
        table.places,
        _given(table, split["column"]) if "column" in split else table.given,
        _groups(table, split["group"], hashes, conventions) if "group" in split else None,
        _times(table, split["time"], data, conventions) if "time" in split else None,
    )
    profile = make_profile(schema, facts, entries, table.left_out, table.notes, duplicates)
    return Dataset.save(folder, schema, columns, facts, profile)


def _count_repeats(hashes: np.ndarray) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _repeats_by_nature(entries: list[dict[str, Any]], rows: int, duplicates: int) -> bool:
    """Whether equal rows are different cases, as with three yes-or-no inputs, and not copies.

    Kept together, they would leave the test rows holding only combinations never trained on.
    """
    patterns, possible = rows - duplicates, 1
    for entry in entries:
        possible = min(possible * (entry["distinct"] if entry["used"] else 1), 100 * rows)
    return rows >= 5 * patterns and possible <= 4 * patterns


def _told_apart(hashes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Number the equal rows, which gives the same set of hashes in any order."""
    full = mix(hashes ^ cell_hashes(targets.astype(np.float64)))
    order = np.argsort(full, kind="stable")
    repeat = np.empty(len(full), np.uint64)
    repeat[order] = np.arange(len(full)) - np.searchsorted(full[order], full[order])
    return mix(full + repeat)


def _given(table: Table, name: str) -> np.ndarray:
    coded = as_coded(table.columns[name])
    for code, value in enumerate(coded.values):
        if fold(value) not in PARTS:
            raise CellError(
                name,
                f"{shown(value)} in column {name!r} is not train, validation or test, as "
                "split.column needs.",
                coded.first_row(code),
            )
    return coded.spread([PARTS[fold(value)] for value in coded.values], np.int8)


def _groups(table: Table, name: str, hashes: np.ndarray, conventions: Conventions) -> np.ndarray:
    """A row with no group is one of its own."""
    _, cells = settle_column(name, table.columns[name], conventions, "category")
    return np.where(blanks(cells), hashes, cell_hashes(cells))


def _times(table: Table, name: str, data: DataSettings, conventions: Conventions) -> np.ndarray:
    _, cells = settle_column(name, table.columns[name], conventions, data.types.get(name))
    if isinstance(cells, Coded):
        raise SettingError(
            "split.time",
            f"is {name!r}, which holds neither dates nor numbers, but cells such as "
            f"{shown(cells.values[0])}. Write its dates as 2024-01-31.",
        )
    return cells
