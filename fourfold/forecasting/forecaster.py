"""A forecast's bundle: from the rows of a history to a row for each series and step ahead."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.disk import read_json
from ..core.errors import FourfoldError, listing
from ..data.encoder import Encoder
from ..data.names import match_columns
from ..data.rows import Rows, join_rows
from ..files import limits
from ..files.cells import CellError
from ..model.manifest import DECISION, ENCODER, ONNX, Manifest
from ..model.member import OnnxMember
from ..model.model import Bundle, Predictions
from .bands import Bands
from .covariates import CovariateEncoder
from .design import Design
from .panel import Panel, Place, arrange, series_of
from .windows import Windows

if TYPE_CHECKING:
    from ..model.pieces import Piece

ANSWERS = ("prediction", "prediction_low", "prediction_high")
_REQUEST_ROWS = 200_000
_MOST_ANSWERS, _ANSWERS_A_ROW = 200_000, 5


class Outlook(NamedTuple):
    """Each series' forecast, as (series, horizon) arrays."""

    windows: Windows
    origins: np.ndarray
    times: np.ndarray
    points: np.ndarray
    low: np.ndarray
    high: np.ndarray


def _row_number(row: int) -> str:
    return f"Row {row + 1}"


class Forecaster(Bundle):
    def __init__(self, manifest: Manifest) -> None:
        self.manifest, stored = manifest, read_json(manifest.checked(ENCODER))
        self.encoder, self.design = Encoder.from_json(stored), Design.from_json(stored["forecast"])
        self.features, self.targets, self.heads = self.encoder.features, self.encoder.targets, []
        self.member = OnnxMember(manifest.checked(ONNX))
        self.bands = Bands(**read_json(manifest.checked(DECISION)))
        self._covariates, subject = CovariateEncoder(self.encoder, self.design), self.design.subject
        self.keys = [self.encoder.by_name[name] for name in subject.series]
        self.columns = [*subject.series, subject.time, *ANSWERS]
        for feature in self.features:
            feature.request_rows = _REQUEST_ROWS

    def predict(self, data: Any, *, explain: bool = False, top: int | None = None) -> pd.DataFrame:
        """A row for each series and step ahead. `data` is a path, a DataFrame or records.

        Rows at the end of a series that have a blank target supply the columns known ahead.
        """
        if isinstance(data, pd.Series | pd.DataFrame) and any(data.index.names):
            data = data.reset_index(drop=set(data.index.names) <= set(pd.DataFrame(data)))
        if path := self._path_in(data):
            rows, place = self.read_history(path)
        else:
            rows, place = self.encoder.read(data), _row_number
        self._check_options(explain, top)
        outlook = self.outlook(rows, place)
        frame, subject = pd.DataFrame(self.columns_of(rows, outlook)), self.design.subject
        if subject.clock.unit != "number":
            frame[subject.time] = pd.to_datetime(frame[subject.time])
        if isinstance(data, pd.DataFrame):
            self._as_given(frame, data, outlook)
        frame.attrs["unseen"] = self.unseen(rows)
        return frame

    def _as_given(self, frame: pd.DataFrame, data: pd.DataFrame, outlook: Outlook) -> None:
        """With the caller's own names of series, and zone, so that the two frames can be joined."""
        subject, places = self.design.subject, match_columns(self.features, data.columns)
        sources = outlook.windows.panel.rows[outlook.origins].repeat(subject.horizon)
        for name in subject.series:
            frame[name] = data.iloc[sources, places[name]].array
        if zone := getattr(data.dtypes.iloc[places[subject.time]], "tz", None):
            times = frame[subject.time].dt.tz_localize(None).dt
            is_local = bool(subject.clock.lead)
            frame[subject.time] = times.tz_localize(zone if is_local else "UTC").dt.tz_convert(zone)

    def read_history(self, source: Path, *, confined: bool = False) -> tuple[Rows, Place]:
        parts, places = [], []
        for piece in super().pieces(source, explain=False, confined=confined):
            parts.append(self.encoder.read(piece.data))
            places.append((piece.shown.attrs, piece.shown.index))
        starts = np.cumsum([0, *map(len, parts)])

        def place(row: int) -> str:
            attrs, lines = places[part := int(np.searchsorted(starts, row, "right")) - 1]
            return f"{attrs['file']}, {attrs['unit']} {lines[row - starts[part]]}"

        return join_rows(parts), place

    def pieces(self, source: Path, *, explain: bool, confined: bool = False) -> Iterator[Piece]:
        """One, since a series' rows may lie anywhere in a file."""
        from ..model.pieces import Piece

        self._check_options(explain, None)
        yield Piece(pd.DataFrame(), self.read_history(source, confined=confined), 1)

    def answer_piece(
        self, piece: Piece, *, explain: bool, top: int | None
    ) -> tuple[Rows, Predictions]:
        rows, place = piece.data
        return rows, self.answer(rows, explain=explain, top=top, place=place)

    def answer(
        self,
        rows: Rows,
        *,
        explain: bool = False,
        top: int | None = None,
        place: Place = _row_number,
    ) -> Predictions:
        self._check_options(explain, top)
        return Predictions(self.columns_of(rows, self.outlook(rows, place)), self.unseen(rows))

    def answer_schema(self) -> dict[str, Any]:
        subject = self.design.subject
        time = {subject.time: {"type": "number" if subject.clock.unit == "number" else "string"}}
        return super().answer_schema() | {n: {"type": "string"} for n in subject.series} | time

    def facts(self) -> dict[str, Any]:
        design, subject = self.design, self.design.subject
        roles = {key: getattr(subject, key) for key in ("time", "series", "known", "horizon")}
        history = {"window": design.window, "least_history": design.least_history}
        step = {"step": subject.clock.in_words(), "coverage": self.bands.coverage}
        return super().facts() | {"task": "forecast", "forecast": roles | history | step}

    def _check_options(self, explain: bool, top: int | None) -> None:
        if explain:
            raise FourfoldError("A forecast has no reasons. Leave `explain` out.")
        if top is not None:
            self.check_top(top)

    def unseen(self, rows: Rows) -> dict[str, int]:
        return self._covariates.unseen(rows)

    def windows_of(self, rows: Rows, place: Place = _row_number) -> Windows:
        panel = arrange(self.design.subject, rows, series_of(self.keys, rows, place), place)
        self._check_history(rows, panel, place)
        return Windows(panel, self._covariates(rows), self.design)

    def outlook(self, rows: Rows, place: Place = _row_number) -> Outlook:
        windows, subject = self.windows_of(rows, place), self.design.subject
        panel, origins = windows.panel, windows.panel.latest
        most, fix = _MOST_ANSWERS + _ANSWERS_A_ROW * len(rows), "Give fewer series at once."
        limits.check(len(origins) * subject.horizon, most, "The forecast", "rows", fix)
        ticks = panel.ticks[origins, None] + np.arange(1, subject.horizon + 1)
        times = subject.clock.times(ticks, rows[subject.time][panel.rows[origins], None])
        if subject.known and len(lacking := np.argwhere(windows.rows_ahead(origins) < 0)):
            series, step = lacking[0]
            name = subject.name_of(rows, int(panel.rows[origins[series]]))
            raise FourfoldError(
                f"The model needs {listing(subject.known)} for {subject.horizon:,} steps ahead, "
                f"and {name} has no row for "
                f"{subject.clock.written(times[series])[step]}. Add a row for each of those "
                f"steps, with {subject.target!r} blank."
            )
        forecasts = windows.forecast(self.member, origins)
        if not np.isfinite(forecasts).all():
            raise FourfoldError(f"{subject.target!r} holds a value too large to forecast from.")
        ends = self.bands.around(forecasts, self.design)
        return Outlook(windows, origins, times, forecasts.points, *ends)

    def _check_history(self, rows: Rows, panel: Panel, place: Place) -> None:
        design, subject = self.design, self.design.subject
        counts = np.bincount(panel.series, ~np.isnan(panel.values), 1)
        if counts.max() < design.least_history:
            raise FourfoldError(
                f"A forecast needs {design.least_history:,} or more past values of "
                f"{subject.target!r}, and does best with {design.window:,}. "
                f"The {'longest series' if counts[1:].size else 'history'} has {counts.max():,.0f}."
            )
        if len(empty := np.flatnonzero(counts[panel.series] == 0)):
            row = int(panel.rows[empty[0]])
            problem = (
                f"There is no value of {subject.target!r} for {subject.name_of(rows, row)}. Even a "
                "new series needs one. Give it one, or remove its rows."
            )
            raise CellError(subject.target, problem, row, place(row))
        steps = np.diff(panel.ticks)[np.diff(panel.series) == 0]
        if len(steps) > 2 and steps.min() > 1:
            raise FourfoldError(
                f"The model's step is {subject.clock.in_words()}, and no two of these rows are "
                f"under {steps.min():,} steps apart. Give a row for each step."
            )

    def columns_of(self, rows: Rows, outlook: Outlook) -> dict[str, np.ndarray]:
        subject, sources = self.design.subject, outlook.windows.panel.rows[outlook.origins]
        names = [np.array(rows[name][sources].tolist(), object) for name in subject.series]
        columns = [
            *(each.repeat(subject.horizon) for each in names),
            subject.clock.written(outlook.times.ravel()),
            *(each.ravel() for each in (outlook.points, outlook.low, outlook.high)),
        ]
        return dict(zip(self.columns, columns, strict=True))
