"""The types of target. Everything that treats one differently from another asks its `Target`."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from .amount import Amount
from .classes import ManyClasses, TwoClasses
from .decision import Decision
from .tags import Tags
from .target import Target

TARGETS: dict[str, type[Target]] = {
    "binary": TwoClasses,
    "multiclass": ManyClasses,
    "tags": Tags,
    "regression": Amount,
}


def target_to_json(target: Target) -> dict[str, Any]:
    return {"task": target.task, **asdict(target)}


def target_from_json(stored: dict[str, Any]) -> Target:
    return TARGETS[stored["task"]](**{key: stored[key] for key in stored.keys() - {"task"}})


def clashing_columns(targets: list[Target]) -> list[str]:
    """Names that two answers would share, as `a`'s interval and the target `a_low` would."""
    widest = Decision(half_widths=[0.0])
    names = Counter(
        name.casefold() for t in targets for name in t.column_names(widest, f"_{t.name}")
    )
    return [name for name, count in names.items() if count > 1 and len(targets) > 1]
