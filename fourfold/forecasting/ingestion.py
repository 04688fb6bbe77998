"""From the user's files to a `Dataset` whose columns include the time and the target."""

import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..core.disk import write_json
from ..core.errors import FourfoldError, SettingError, listing, suggestion
from ..data.dataset import Dataset
from ..data.loading import Loaded, conventions_of, load
from ..data.profile import column_entry, make_profile
from ..data.rows import Rows
from ..data.selection import Selection
from ..features import feature_of, settle_column
from ..features.column import Conventions
from ..features.feature import Settled
from ..files.cells import CellError, Cells, Coded, as_text, distinct_values, find_name, shown
from ..files.tables.whole import Table
from ..params.data import DataSettings
from ..params.forecast import ForecastSettings
from ..targets.amount import Amount
from .clock import Clock, settle_clock
from .panel import Panel, Subject, arrange, series_of

_USABLE = ("number", "category", "boolean")
_MIDNIGHT = re.compile(r"\b0?0:00(:00(\.0+)?)? ?([-+]\d|[A-Za-z]+$)")


def load_series(root: Path, data: DataSettings, settings: ForecastSettings) -> Loaded:
    return load(root, data, {}, as_images=False, wanted=[settings.time, *settings.series])


def ingest_series(loaded: Loaded, settings: ForecastSettings, folder: Path) -> Dataset:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        dataset, subject, panel = _ingest(loaded, _named(settings, loaded))
    except CellError as error:
        raise error.at(loaded.table.places.describe(error.row or 0)) from None
    dataset.save(folder)
    panel.save(folder / "panel")
    write_json(folder / "subject.json", asdict(subject))
    return Dataset.open(folder)


def _named(settings: ForecastSettings, loaded: Loaded) -> ForecastSettings:
    names, data = loaded.table.names, loaded.data

    def exact(key: str, name: str) -> str:
        if (found := find_name(name, names)) is None:
            problem = f"names {name!r}, which is not a column. {suggestion(name, names)}"
            raise SettingError(f"forecast.{key}", problem)
        if found in (*data.targets, *data.drop):
            role = "the target" if found in data.targets else "listed under data.drop"
            raise SettingError(f"forecast.{key}", f"names {found!r}, which is {role}. Remove one.")
        return found

    lists = {key: [exact(key, n) for n in getattr(settings, key)] for key in ("series", "known")}
    return settings.model_copy(update=lists | {"time": exact("time", settings.time)})


def _ingest(loaded: Loaded, settings: ForecastSettings) -> tuple[Dataset, Subject, Panel]:
    table, data, conventions = loaded.table, loaded.data, conventions_of(loaded)
    [name], time = data.targets, settings.time
    table.leave_out(np.isnan(_times(table, time, data, conventions)[1]), "no time")
    own = {
        time: _times(table, time, data, conventions),
        **{n: settle_column(n, table.columns[n], conventions, "category") for n in settings.series},
        name: _amounts(table, name, conventions),
    }
    truth, chosen = np.asarray(own[name][1]), Selection(table, data, conventions)
    target = Amount(name)
    _consider(chosen, settings.known, "known ahead")
    if unused := [each for each in settings.known if each not in chosen.columns]:
        reason = chosen.entries[unused[0]]["decision"]
        raise SettingError("forecast.known", f"lists {unused[0]!r}, which is {reason}. Remove it.")
    chosen.check_target(target, truth)  # the past of any other column can't give it away
    taken = {*own, *settings.known, *data.drop}
    _consider(chosen, [each for each in table.names if each not in taken], "up to the present")
    for key, (column, cells) in own.items():
        blank = float(np.isnan(truth).mean()) * (key == name)
        chosen.use(column, table.shelf.put(cells), blank, distinct_values(cells))
        role = "target" if key == name else "the time" if key == time else "names the series"
        chosen.entries[key]["decision"] = role

    columns = [chosen.columns[each] for each in table.names if each in chosen.columns]
    rows, place = Rows(cast("dict[str, Cells]", chosen.cells)), table.places.describe
    series = series_of([feature_of(own[key][0]) for key in settings.series], rows, place)
    subject = Subject.of(name, settings, _clock(table, own[time], series))
    panel = arrange(subject, rows, series, place)
    table.notes += _notes(subject, panel, rows)
    hashes = rows.hashes([feature_of(column) for column in columns])
    dataset = Dataset(columns, lambda: rows, [target], [truth], hashes, table.places, table.form)
    dropped = "left out: listed under data.drop"
    entries = [chosen.entries.get(each) or column_entry(each, dropped) for each in table.names]
    return replace(dataset, profile=make_profile(dataset, entries, table)), subject, panel


def _consider(chosen: Selection, names: list[str], use: str) -> None:
    chosen.consider({name: chosen.data.types.get(name) for name in names})
    for name in [name for name in names if name in chosen.columns]:
        if (kind := chosen.columns[name].type) in _USABLE:
            chosen.entries[name]["decision"] += f"; {use}"
        else:
            del chosen.columns[name], chosen.cells.held[name]
            chosen.entries[name] = column_entry(name, f"left out: a forecast reads no {kind}s")


def _amounts(table: Table, name: str, conventions: Conventions) -> Settled:
    column, cells = settle_column(name, table.columns[name], conventions, "number")
    if np.isnan(np.asarray(cells)).all():
        raise FourfoldError(f"No row has both a time and a value of the target {name!r}.")
    return column, cells


def _times(table: Table, name: str, data: DataSettings, conventions: Conventions) -> Any:
    written = table.columns[name]
    column, cells = settle_column(name, written, conventions, data.types.get(name))
    if isinstance(cells, Coded) or column.shape:
        first = written.values[0] if isinstance(written, Coded) else written[0]
        raise SettingError(
            "forecast.time",
            f"is {name!r}, which holds neither dates nor numbers, but cells such as "
            f"{shown(first)}. Write its dates as 2024-01-31, or number the steps.",
        )
    filled = cells[~np.isnan(cells)]
    months, days = np.divmod(filled % 10_000, 100)
    is_day = (filled > 19e6) & (filled < 22e6) & (months >= 1) & (months <= 12) & (days <= 31)
    if column.type == "number" and name not in data.types and len(filled) and is_day.all():
        return settle_column(name, written, conventions, "date")  # as in 20240131
    return column, cells


def _clock(table: Table, time: Settled, series: np.ndarray) -> Clock:
    column, written = time[0], table.columns[time[0].name]
    is_utc = column.forms == ["UTC"]
    cells = written.values[:20] if is_utc and isinstance(written, Coded) else [""]
    return settle_clock(
        np.asarray(time[1]),
        series,
        is_dated=column.type == "date",
        is_utc=is_utc,
        is_midnight=all(_MIDNIGHT.search(as_text(cell).replace("T", " ", 1)) for cell in cells),
    )


def _notes(subject: Subject, panel: Panel, rows: Rows) -> list[str]:
    clock, filled, latest = subject.clock, panel.filled, panel.latest
    first, last = (clock.shown(each(panel.ticks[filled])) for each in (np.min, np.max))
    notes = [f"{len(latest):,} series from {first} to {last}, with a step of {clock.in_words()}."]
    if closed := np.count_nonzero(~clock.is_open(rows[subject.time])):
        notes.append(f"Left out {closed:,} row(s) on weekdays or at hours that seldom have any.")
    steps = int(panel.ages[latest].sum())
    if gaps := steps - len(filled):
        notes.append(f"{gaps:,} of their {steps:,} steps have no value.")
    if gaps > steps / 20 and (panel.values[filled] > 0).all() and subject.gaps != "zero":
        notes[-1] += " If no row means 0, as with sales, set forecast.gaps to zero."
    if subject.known:
        notes.append(f"To forecast, add rows for the steps ahead with {listing(subject.known)}.")
    return notes
