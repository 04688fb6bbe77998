"""Live scores as they are stored and shown."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...core.disk import read_json, write_json
from ...core.hashing import digest
from ...core.paths import local_state
from ...core.wording import METRIC_NAMES, figure, text_table
from ..store import Releases

# Under a schedule's outputs.
LIVE = "live"
STANDING = "scores.json"


@dataclass(frozen=True)
class LiveScore:
    model: str
    target: str
    labels: str  # "all" that have arrived, or the "latest"
    rows: int
    metric: str
    value: float | None
    low: float | None
    high: float | None
    test: float | None  # the same metric, when it was released
    has_fallen: bool

    def in_words(self) -> str:
        return (
            f"{METRIC_NAMES[self.metric]} of {self.target!r} is {self._figures()} on "
            f"{'all' if self.labels == 'all' else 'the latest'} {self.rows:,} labelled rows, "
            f"and was {figure(self.test)} on the test rows."
        )

    def cells(self) -> list[str]:
        return [
            self.target,
            f"{self.labels} {self.rows:,}",
            f"{METRIC_NAMES[self.metric]} {self._figures()}",
            figure(self.test),
            "FALLEN" * self.has_fallen,
        ]

    def _figures(self) -> str:
        value, low, high = (figure(x, like=self.test) for x in (self.value, self.low, self.high))
        return value if self.low is None else f"{value} ({low} to {high})"


def live_table(releases: Releases, scores: list[LiveScore]) -> str:
    heading = ["release", "target", "labels", "live score (95% interval)", "test score", "alarm"]
    rows = [
        [releases.label(release), *score.cells()]
        for release in reversed({each.model: each for each in releases.releases}.values())
        for score in scores
        if score.model == release.model
    ]
    return text_table([heading, *rows]) if rows else ""


def announce(root: Path, name: str, outputs: Path) -> None:
    """Note where a schedule keeps its scores, since listing releases reads no settings."""
    place = str(outputs.relative_to(root) if outputs.is_relative_to(root) else outputs)
    write_json(_notes(root, name) / f"{digest(place):x}.json", place)


def standings(releases: Releases) -> Iterator[tuple[str, str, list[LiveScore]]]:
    """Each schedule's outputs folder, the time of its scores, and the scores."""
    for note in sorted(_notes(releases.root, releases.name).glob("[!.]*.json")):
        with suppress(OSError, ValueError, LookupError, TypeError):  # the next run writes it again
            stored = read_json(releases.root / (place := read_json(note)) / LIVE / STANDING)
            yield place, stored["time"], [LiveScore(**each) for each in stored["scores"]]


def _notes(root: Path, name: str) -> Path:
    return local_state(root) / LIVE / name
