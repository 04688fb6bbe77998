"""A released forecast: what it remembers, how a new one is judged against it, and its decay."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import cast

import numpy as np

from ..core.disk import read_json, write_json
from ..core.errors import FourfoldError
from ..core.hashing import mix
from ..core.wording import METRIC_NAMES, figure
from ..data.dataset import Dataset
from ..data.encoder import Encoder
from ..data.rows import Rows
from ..evaluation.comparison import FEWEST_ROWS, Comparison
from ..evaluation.drift import Shift
from ..evaluation.forecasts.summary import compare_forecasts
from ..evaluation.forecasts.tested import Tested
from ..files.cells import cell_hashes
from ..forecasting.backtests import Backtest
from ..forecasting.forecaster import Forecaster
from ..forecasting.panel import series_hashes
from ..forecasting.windows import Windows
from ..model.model import Bundle
from .gate import AGAINST_RELEASED, FRESHER, MOST_RELABELLED, Ruling
from .live.board import LiveScore
from .store import KNOWN_ROWS, REFERENCE

_SLACK_FOR_FRESHNESS = 1.02
_LEAST_DECAY = 1.25
_AGAINST_NAIVE = {
    "wins": "It beats the naive forecast",
    "ties": "It ties with the naive forecast",
    "loses": "It is worse than the naive forecast",
    "undecided": "The test period is too short to compare it with the naive forecast",
}


@dataclass(frozen=True)
class Record:
    """How a release did in its backtests, and the time of the last value that it had."""

    metric: str
    score: float | None
    high: float | None
    end: float


class ErrorWatch:
    """Backtests a release on the values of a history that came after it."""

    def __init__(self, reference: Path, model: Forecaster) -> None:
        self._record, self._model, self._found = Record(**read_json(reference)), model, []
        self.live: LiveScore | None = None

    def observe(self, rows: Rows) -> None:
        record, windows = self._record, self._model.windows_of(rows)
        backtest = _since(windows, record.end)
        if not record.score or not len(backtest) or backtest.known.sum() < FEWEST_ROWS:
            return
        errors = backtest.errors(windows.forecast(self._model.member, backtest.origins).points)
        now = errors.estimate(record.metric, backtest.samples)
        if now["value"] is None:
            return
        is_sure = now["low"] is not None and now["low"] > (record.high or record.score)
        change = (
            f"{METRIC_NAMES[record.metric]} {figure(record.score)} in its backtests, "
            f"{figure(now['value'], like=record.score)} since"
        )
        ratio, target = now["value"] / record.score, windows.design.subject.target
        has_decayed = is_sure and ratio >= _LEAST_DECAY
        self._found = [Shift(target, "forecast error", round(ratio - 1, 4), has_decayed, change)]
        facts = (self._model.manifest.id, target, "all", _distinct(backtest), record.metric)
        self.live = LiveScore(*facts, **now, test=record.score, has_fallen=bool(has_decayed))

    def shifts(self) -> list[Shift]:
        return self._found


def _distinct(backtest: Backtest) -> int:
    """Each value is forecast from several origins."""
    return round(backtest.independent * backtest.windows.design.horizon)


def _since(windows: Windows, end: float) -> Backtest:
    start = int(windows.design.subject.clock.ticks(np.array([end]))[0]) + 1
    return Backtest.of(windows, start, int(windows.panel.ticks[windows.panel.filled].max()) + 1)


def _keys(windows: Windows, encoder: Encoder, rows: Rows) -> np.ndarray:
    """Names each entry by its series and time, alike in any later data set."""
    panel, subject = windows.panel, windows.design.subject
    _, firsts, series = np.unique(panel.series, return_index=True, return_inverse=True)
    features = [encoder.by_name[name] for name in subject.series]
    names = series_hashes(features, rows.take(panel.rows[firsts]))
    return mix(names[series] ^ cell_hashes(subject.clock.times(panel.ticks).astype(np.float64)))


class ForecastGate:
    """Both models forecast the same values, which neither had learnt from."""

    def __init__(self, tested: Tested, dataset: Dataset, encoder: Encoder) -> None:
        self._tested, self._dataset, self._windows = tested, dataset, tested.backtest.windows
        self._keys = _keys(self._windows, encoder, dataset.read())
        last = np.array([tested.prepared.periods.end - 1])
        self._end = float(tested.design.subject.clock.times(last)[0])

    def keep(self, folder: Path) -> None:
        tested, backtest, shape = (
            self._tested,
            self._tested.backtest,
            (self._tested.design.horizon,),
        )
        past = np.zeros(
            len(backtest), [("key", "<u8"), ("said", "<f8", shape), ("was", "<f8", shape)]
        )
        past["key"], past["said"] = self._keys[backtest.origins], tested.forecasts.points
        past["was"] = backtest.truths
        np.save(folder / KNOWN_ROWS, past)
        score = backtest.errors(tested.forecasts.points).estimate(tested.metric, backtest.samples)
        record = Record(tested.metric, score["value"], score["high"], self._end)
        write_json(folder / REFERENCE, asdict(record))

    def rule(self, released: Bundle | None, number: int) -> Ruling:
        tested = self._tested
        floor = compare_forecasts(
            tested.backtest, tested.metric, tested.forecasts.points, tested.rivals["naive"]
        )
        found, passes = {"the naive forecast": floor}, floor.outcome in ("wins", "ties")
        if released is None or not passes:
            return Ruling(passes, f"{_AGAINST_NAIVE[floor.outcome]}: {floor.evidence}.", found)
        model, other = cast(Forecaster, released), f"release {number}"
        release = model.manifest.folder.parent
        watch, end = ErrorWatch(release / REFERENCE, model), read_json(release / REFERENCE)["end"]
        try:
            self._check_subject(model)
            rows = model.reread(self._dataset, self._dataset.read())
            contest = self._contest(np.load(release / KNOWN_ROWS), model, rows, end)
        except FourfoldError as error:
            return Ruling(False, f"It can't be compared with {other}. {error}", found)
        watch.observe(rows)
        is_close = contest.score <= _SLACK_FOR_FRESHNESS * contest.other
        is_fresher = contest.outcome == "ties" and is_close and self._end > end
        sentences = [f"{AGAINST_RELEASED[contest.outcome].format(number)}: {contest.evidence}."]
        sentences += [FRESHER] * is_fresher
        sentences += [
            f"Release {number} has decayed: {s.change}." for s in watch.shifts() if s.drifted
        ]
        passes = contest.outcome == "wins" or is_fresher
        return Ruling(passes, " ".join(sentences), found | {other: contest}, is_fresher)

    def _check_subject(self, model: Forecaster) -> None:
        ours, theirs = (
            (each.target, each.series, each.horizon, each.clock.in_words())
            for each in (self._tested.design.subject, model.design.subject)
        )
        if ours != theirs:
            raise FourfoldError("That model has another target, series, horizon or step.")

    def _contest(self, past: np.ndarray, model: Forecaster, rows: Rows, end: float) -> Comparison:
        """On the release's own backtests while enough lie in today's test period, and then live."""
        tested, windows = self._tested, self._windows
        _, origins, places = np.intersect1d(self._keys, past["key"], return_indices=True)
        was, now = past["was"][places], windows.truths(origins)
        changed = (np.abs(was - now) > np.nanstd(was, axis=1, keepdims=True) / 10)[~np.isnan(was)]
        if len(changed) and changed.mean() > MOST_RELABELLED:
            raise FourfoldError(
                f"Of the values that it was tested on, {changed.mean():.0%} are others now. "
                "Check the data and its units."
            )
        is_fair = windows.panel.ticks[origins] >= tested.prepared.periods.test - 1
        is_fair &= ~np.isnan(windows.panel.values[origins]) & ~np.isnan(now).all(axis=1)
        theirs, origins = past["said"][places[is_fair]], origins[is_fair]
        if len(origins) < len(past) / 2:
            own = model.windows_of(rows)
            live = _since(own, end).origins
            keys = _keys(own, model.encoder, rows)[live]
            _, later, places = np.intersect1d(self._keys, keys, return_indices=True)
            is_fair = windows.panel.ticks[later] >= tested.prepared.periods.test - 1
            if is_fair.any():
                origins = later[is_fair]
                theirs = own.forecast(model.member, live[places[is_fair]]).points
        if not len(origins):
            raise FourfoldError("No values are new to both.")
        ours = windows.forecast(tested.member, origins).points
        return compare_forecasts(Backtest(windows, origins), tested.metric, ours, theirs)
