"""A schedule's predictions and labels so far, and the live scores that follow from them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from ...core.console import say
from ...core.disk import read_json, write_json
from ...core.errors import FourfoldError, listing
from ...core.hashing import digest
from ...model.model import Bundle
from ..arrivals import Arrival, Inbox
from ..locate import load
from ..store import Releases
from .board import LIVE, STANDING, LiveScore, announce
from .joining import joined
from .measuring import measure
from .sheets import Sheet, write_label_sheet, write_scored_sheet


@dataclass(frozen=True)
class LiveScores:
    scores: list[LiveScore]
    changed: list[LiveScore]  # in this run


class Ledger:
    """Whoever uses it holds the lock on the outputs."""

    def __init__(self, releases: Releases, outputs: Path, key: list[str]) -> None:
        self._releases, self._outputs, self._key = releases, outputs, key
        self._folder, self._sheets = outputs / LIVE, outputs / LIVE / "sheets"
        self._model = cache(self._load)

    def add_labels(self, inbox: Inbox, file: Arrival) -> int:
        """Gives the number of rows."""
        path = self._sheets / f"labels-{digest(file.path + file.digest):x}.npz"
        model = self._load("released")
        rows = write_label_sheet(path, inbox.inputs / file.path, model, self._key, file.modified)
        try:
            inbox.record([file], {"labels": rows})
        except FourfoldError:
            path.unlink()
            raise
        return rows

    def update(self) -> LiveScores:
        """Take in what has been scored since the last time, and work the scores out again."""
        files = sorted((self._outputs / "records").glob("[!.]*.json"))
        records = {file.stem: read_json(file) for file in files}
        for name, record in records.items():
            self._add_predictions(name, record)
        sheets = sorted(self._sheets.glob("[!.]*.npz"))
        made_from = f"{digest(str([*records, *(each.name for each in sheets)])):x}"
        before: dict[str, Any] = {"scores": []}
        with suppress(OSError, ValueError):
            before = read_json(self._folder / STANDING)
        scores = known = [LiveScore(**each) for each in before["scores"]]
        if before.get("made_from") != made_from:
            scores = [*_of_forecasts(records), *self._of_labels(sheets, known)]
            self._store(scores, [each for each in scores if each not in known], made_from)
        if scores:
            announce(self._releases.root, self._releases.name, self._outputs)
        return LiveScores(scores, [each for each in scores if each not in known])

    def _load(self, which: str) -> Bundle:
        return load(self._releases.bundle(self._releases.find(which)))

    def _add_predictions(self, name: str, record: dict[str, Any]) -> None:
        if "predictions" not in record or "model" not in record:
            return
        path = self._sheets / f"{name}.{digest(str([record['model'], self._key])):x}.npz"
        if path.exists() or not (predictions := self._outputs / record["predictions"]).exists():
            return
        origin = record["inputs"][0]["path"]
        try:
            if not (model := self._model(record["model"])).heads:
                return  # a forecast's record holds its score
            has_key = write_scored_sheet(
                path, predictions, model, self._key, origin, _arrived(record)
            )
        except (ValueError, LookupError, TypeError) as error:  # edited since, or of another branch
            say(f"The live score leaves out {predictions.name}. {error}")
            return
        if not has_key:
            say(f"{origin} lacks the key {listing(self._key)}, so later labels can't reach it.")
        for other in self._sheets.iterdir():  # from another key, or before it was scored again
            if other != path and other.name.startswith(f"{name}."):
                other.unlink()

    def _of_labels(self, paths: list[Path], known: list[LiveScore]) -> Iterator[LiveScore]:
        sheets = sorted(map(Sheet.open, paths), key=lambda each: (each.arrived, not each.model))
        for target in dict.fromkeys(name for sheet in sheets for name in sheet.labels):
            pairs, waiting = joined(sheets, target)
            if waiting:
                say(f"{waiting:,} label(s) of {target!r} match no prediction by their key.")
            for id in pairs["model"].unique():
                try:
                    release, model = self._releases.find(id), self._model(id)
                except FourfoldError:  # it isn't on this disk now, so its last scores stand
                    yield from (each for each in known if (each.model, each.target) == (id, target))
                    continue
                if target in (names := [each.name for each in model.targets]):
                    own = pairs.loc[pairs["model"] == id]
                    scores, notes = measure(release, model, names.index(target), own, sheets)
                    for note in notes:
                        say(note)
                    yield from scores

    def _store(self, scores: list[LiveScore], changed: list[LiveScore], made_from: str) -> None:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        stored = {"time": time, "made_from": made_from, "scores": [*map(asdict, scores)]}
        write_json(self._folder / STANDING, stored)
        if changed:
            with (self._folder / "history.jsonl").open("a", encoding="utf-8") as file:
                file.writelines(json.dumps({"time": time, **asdict(s)}) + "\n" for s in changed)


def _arrived(record: dict[str, Any]) -> int:
    return max(each["modified"] for each in record["inputs"])


def _of_forecasts(records: dict[str, Any]) -> list[LiveScore]:
    """A history holds its own labels, so each release's newest speaks for it."""
    scored = sorted((each for each in records.values() if each.get("live")), key=_arrived)
    newest = {each["model"]: LiveScore(**each["live"]) for each in scored}
    return list(newest.values())
