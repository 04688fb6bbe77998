"""Which release answers, worked out from a set of switches.

A switch never changes, so git merges two histories by keeping the switches of both. The outcome
depends on the set alone, and is the same in every clone.
"""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal
from uuid import uuid4


@dataclass(frozen=True)
class Release:
    number: int  # another branch may have given it to another model
    model: str  # a digest of what decides the predictions
    recipe: str
    metric: str
    scores: dict[str, float]  # on its own test rows
    origin: dict[str, Any]
    folder: str = ""


@dataclass(frozen=True)
class Switch:
    action: Literal["release", "rollback"]
    step: int  # above that of every switch before it, whatever the clocks say
    release: Release  # the one that is released, or rolled back
    reason: str
    # For a release, the rollbacks that it knew of. For a rollback, the releases that it left.
    after: list[str]
    forced: bool = False
    build: str | None = None  # at a rollback, the recipe of the latest build
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    id: str = field(default_factory=lambda: uuid4().hex[:12])

    def undoes(self, other: Switch) -> bool:
        """A rollback also undoes a release from another branch that it would have held back."""
        if other.id in self.after or self.id in other.after:
            return False
        is_held = other.release.recipe in (self.release.recipe, self.build) and not other.forced
        return is_held or other.release.model == self.release.model


@dataclass(frozen=True)
class SwitchLog:
    switches: list[Switch]

    @cached_property
    def in_order(self) -> list[Switch]:
        return sorted(self.switches, key=lambda switch: (switch.step, switch.time, switch.id))

    @cached_property
    def rollbacks(self) -> list[Switch]:
        return [switch for switch in self.in_order if switch.action == "rollback"]

    @cached_property
    def promotions(self) -> list[Switch]:
        return [switch for switch in self.in_order if switch.action == "release"]

    @cached_property
    def line(self) -> list[Switch]:
        """The promotions that rollbacks would go back through. The last one answers."""
        return [p for p in self.promotions if not any(back.undoes(p) for back in self.rollbacks)]

    @cached_property
    def releases(self) -> list[Release]:
        return list(
            {(p.release.number, p.release.model): p.release for p in self.promotions}.values()
        )

    @property
    def current(self) -> Release | None:
        return self.line[-1].release if self.line else None

    @property
    def released(self) -> int | None:
        return self.current.number if self.current else None

    @property
    def withdrawn(self) -> set[str | None]:
        """Recipes whose release would undo a rollback, though nothing has changed since."""
        rolled_back = {each.recipe for each in self.releases if self.state(each) == "rolled back"}
        return rolled_back | {switch.build for switch in self.rollbacks}

    def state(self, release: Release) -> str:
        models = [switch.release.model for switch in self.line]
        if release.model not in models:
            return "rolled back"
        return "released" if release.model == models[-1] else "replaced"

    def label(self, release: Release) -> str:
        """What names just this release after `NAME@`."""
        is_shared = sum(each.number == release.number for each in self.releases) > 1
        return release.model if is_shared else str(release.number)

    def promotion(self, release: Release, reason: str, *, forced: bool = False) -> Switch:
        known = [switch.id for switch in self.rollbacks]
        return Switch("release", self._next_step, release, reason, known, forced)

    def rollback(self, build: str | None = None) -> Switch:
        """The switch that takes the released model back, even if two branches released it."""
        left, current = list(self.line), self.line[-1].release
        while left and left[-1].release.model == current.model:
            left.pop()
        ids = [switch.id for switch in left]
        return Switch("rollback", self._next_step, current, "", ids, build=build)

    @property
    def _next_step(self) -> int:
        return 1 + max((switch.step for switch in self.switches), default=0)


def switches_in_index(index: dict[str, Any]) -> list[Switch]:
    """Earlier versions kept one list, `index.json`. Every clone gives its switches the same ids."""
    releases = {
        each["number"]: Release(**each, folder=str(each["number"])) for each in index["releases"]
    }
    switches: list[Switch] = []
    for place, entry in enumerate(index["switches"]):
        history = SwitchLog(switches)
        if entry["action"] == "release":
            release = releases[entry["number"]]
            switch = history.promotion(release, entry["reason"], forced=entry["forced"])
        else:
            switch = history.rollback(entry["build"])
        switches.append(replace(switch, time=entry["time"], id=f"index-{place}"))
    return switches
