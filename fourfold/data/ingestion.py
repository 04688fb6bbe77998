"""The `ingest` step: from the user's files to a `Dataset`."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..core.arrays import count_distinct
from ..core.errors import FourfoldError, SettingError, listing
from ..core.threads import both
from ..features import feature_of, settle_column
from ..features.column import Conventions
from ..files.cells import CellError, Cells, Coded, as_coded, cell_hashes, fold, shown
from ..files.sources import PARTS
from ..files.tables import FORMATS, table_sources
from ..files.tables.whole import Table
from ..params.data import DataSettings
from ..params.model import reads_arrays_as_images
from ..targets import clashing_columns
from ..targets.reading import close_call, read_target, unit_notes
from ..targets.stakes import effective
from ..targets.target import Target
from .dataset import Dataset
from .deriving import Deriving, sources_named
from .effects import check_data, check_names
from .guards import blanks
from .identifiers import save_identifiers
from .image_sets import image_columns, write_pixels
from .loading import Loaded, conventions_of, load
from .placing import anchor_rows, numbered, repeat_by_nature
from .profile import column_entry, make_profile
from .rows import Rows
from .selection import Selection


def ingest(
    root: Path,
    data: DataSettings,
    needs: str | None,
    split_columns: dict[str, Any],
    folder: Path,
    encoder_side: int | None = None,
) -> Dataset:
    """`needs` is a type of column that the network can't do without."""
    loaded = load(root, data, split_columns, as_images=reads_arrays_as_images(needs))
    loaded.encoder_side = encoder_side
    return ingest_loaded(root, loaded, needs, folder)


def ingest_loaded(root: Path, loaded: Loaded, needs: str | None, folder: Path) -> Dataset:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        _ingest(root, loaded, needs, folder).save(folder)
    except CellError as error:
        if error.row is None:
            raise
        raise error.at(loaded.table.places.describe(error.row)) from None
    return Dataset.open(folder)


def _ingest(root: Path, loaded: Loaded, needs: str | None, folder: Path) -> Dataset:
    table, data, split = loaded.table, loaded.data, loaded.split_columns
    check_names(data, sources_named(data, table.names))
    conventions = conventions_of(loaded)
    read = _targets(loaded, conventions)
    table.leave_out(~np.any([target.known(truth) for target, truth in read], axis=0), "no target")
    if "time" in split:
        table.leave_out(np.isnan(_times(table, split["time"], data, conventions)), "no time")

    if data.weight:
        table.leave_out(_weights(table, data, conventions) == 0, "a weight of 0")

    roles = {split[role]: f"split.{role}" for role in split if role != "time"}
    if split.get("group") in data.keep:
        del roles[split["group"]]
    roles |= dict.fromkeys(data.targets, "target")
    roles |= dict.fromkeys(data.drop, "left out: listed under data.drop")
    roles |= {data.weight: "data.weight"} if data.weight and data.weight not in data.keep else {}
    chosen, deriving = _inputs(root, loaded, roles, conventions, needs, folder)
    read = read if len(read[0][1]) == len(table) else _targets(loaded, conventions)
    for target, truth in read:
        chosen.check_target(target, truth)
        if deriving.own.columns:
            deriving.own.check_target(target, truth)
        table.notes += target.reading_notes(truth)
        table.notes += unit_notes(target, table.columns[target.name], conventions)
        if not (data.task_of(target.name) or loaded.has_labels):
            table.notes += close_call(target, truth)
        lacking = float(np.mean(~target.known(truth)))
        chosen.entries[target.name] = column_entry(target.name, "target", missing=lacking)

    deriving.use_sources()
    names = list(dict.fromkeys([*table.names, *chosen.columns]))
    entries = [chosen.entries.get(name) or column_entry(name, roles[name]) for name in names]
    columns = [chosen.columns[name] for name in names if name in chosen.columns]
    rows = Rows(cast("dict[str, Cells]", chosen.cells))  # which fetches one column at a time
    features = [feature_of(column) for column in columns]
    anchors, hashes = both(
        lambda: anchor_rows(loaded, chosen), lambda: rows.hashes(features), len(table)
    )
    dataset = Dataset(
        columns,
        lambda: rows,
        [target for target, _ in read],
        [truth for _, truth in read],
        hashes,
        table.places,
        table.form,
        _given(table, split["column"]) if "column" in split else table.given,
        times=_times(table, split["time"], data, conventions) if "time" in split else None,
        derivation=deriving.derivation,
    )
    if data.weight:
        weights = _weights(table, data, conventions)
        dataset = replace(dataset, weights=np.maximum(weights / weights.mean(), 1e-20).astype("f"))
        table.notes.append(
            f"Rows count by {data.weight!r}, in training and in the scores. They tell as much as "
            f"{effective(weights).sum():,.0f} equal rows would."
        )
    check_data(data, dataset, _readers(root, loaded))
    if twins := clashing_columns(dataset.targets):
        problem = f"would give two answers the name {listing(twins, 1)}. Rename one of the targets."
        raise SettingError("data.target", problem)
    if anchors:
        dataset = replace(dataset, anchors=anchors.for_split(dataset))
        table.notes += anchors.notes
    if "group" in split:
        own = anchors.places if anchors else hashes
        dataset = replace(dataset, groups=_groups(table, split["group"], own, conventions))
    patterns = count_distinct(hashes)
    sizes = [entry["distinct"] for entry in entries if entry["used"]]
    if not any(f.has_parts for f in features) and repeat_by_nature(len(table), patterns, sizes):
        # Or a release would count every new row as one that it was trained on.
        dataset = replace(dataset, row_hashes=numbered(dataset.with_truths(hashes)))
    entries += deriving.own.entries.values()
    profile = make_profile(dataset, entries, table, hashes if patterns < len(table) else None)
    save_identifiers(table, profile, folder)
    return replace(dataset, profile=profile | {"key": anchors.key if anchors else []})


def _readers(root: Path, loaded: Loaded) -> set[str]:
    if (
        loaded.pictures is not None
        or loaded.table.form.file_per_text
        or loaded.data.path.lower().endswith(".npz")
    ):
        return set()
    readers = {
        FORMATS.get(each.suffix, FORMATS[".csv"]) for each in table_sources(root / loaded.data.path)
    }
    return {each.__name__.removeprefix("read_") for each in readers}


def _targets(loaded: Loaded, conventions: Conventions) -> list[tuple[Target, np.ndarray]]:
    table, data = loaded.table, loaded.data
    if not len(table):
        reasons = ", ".join(f"{count:,} {why}" for why, count in table.left_out.items())
        raise FourfoldError(f"No row of {data.path!r} is left to learn from: {reasons}.")
    return [
        read_target(name, table.columns[name], data, conventions, labels=loaded.has_labels)
        for name in data.targets
    ]


def _inputs(
    root: Path,
    loaded: Loaded,
    roles: dict[str, str],
    conventions: Conventions,
    needs: str | None,
    folder: Path,
) -> tuple[Selection, Deriving]:
    """`roles` says what the columns that are no inputs are for."""
    table, data = loaded.table, loaded.data
    chosen = Selection(table, data, conventions)
    stated = data.types | dict.fromkeys(data.text or [], "text")
    free = [name for name in table.columns if name not in roles]
    untyped = [name for name in free if name not in stated]
    images = image_columns(root, loaded, untyped, needed=needs == "image")
    chosen.consider({name: stated.get(name) for name in free if name not in images})
    if needs == "text" and not chosen.has("text"):
        if not (name := chosen.likeliest_text([name for name in untyped if name not in images])):
            raise SettingError(
                "data.text",
                f"is needed, since none of {listing(free or images)} looks like text. Name the "
                "text column, or choose another model, such as ann.",
            )
        chosen.consider({name: "text"})
    deriving = Deriving(chosen, images)
    alone = len(images) == 1 and not (chosen.columns or deriving.own.columns)
    for place, name in enumerate(images):
        column, pixels, lacking = write_pixels(root, loaded, name, folder / f"{place}", alone=alone)
        chosen.use(column, table.shelf.put(pixels), 0.0 if alone else float(lacking.mean()), None)
        if alone and lacking.any():
            table.leave_out(lacking, "unreadable image")
            chosen.forget_findings()
    if not (chosen.columns or deriving.own.columns):
        reasons = [f"{name} ({entry['decision']})" for name, entry in chosen.entries.items()]
        raise FourfoldError(
            f"No column is left to learn from: {listing(reasons)}. To use a column that was "
            "left out, list it under data.keep."
        ).mended_by("data.keep")
    return chosen, deriving


def _weights(table: Table, data: DataSettings, conventions: Conventions) -> np.ndarray:
    name = data.weight or ""
    try:
        weights = np.asarray(settle_column(name, table.columns[name], conventions, "number")[1])
    except CellError as error:
        wrong = [error.row or 0]
    else:
        if not len(wrong := np.flatnonzero(~(weights >= 0))):
            if weights.any():
                return weights
            raise SettingError("data.weight", f"is {name!r}, which is 0 in every row. Remove it.")
    [cell] = as_coded(table.columns[name][np.array(wrong[:1])]).tolist()
    problem = (
        f"{shown(cell)} in column {name!r} is no weight. Give every row a number of 0 or more."
    )
    raise CellError(name, problem, int(wrong[0]))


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
