"""The types of target. Everything that treats one differently from another asks its `Target`."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from .amount import Amount
from .classes import ManyClasses, TwoClasses
from .decision import Decision
from .losses import TYPE_BY_LOSS
from .tags import Tags
from .target import Target

TARGETS: dict[str, type[Target]] = {
    "binary": TwoClasses,
    "multiclass": ManyClasses,
    "tags": Tags,
    "regression": Amount,
}


def target_to_json(target: Target) -> dict[str, Any]:
    later = ("loss", "loss_setting")  # left out while unset, so that a bundle keeps its id
    own = {key: value for key, value in asdict(target).items() if value or key not in later}
    return {"task": target.task, **own}


def target_from_json(stored: dict[str, Any]) -> Target:
    kind = TYPE_BY_LOSS.get(stored.get("loss", ""), TARGETS[stored["task"]])
    return kind(**{key: stored[key] for key in stored.keys() - {"task"}})


def clashing_columns(targets: list[Target]) -> list[str]:
    """Names that two answers would share, as `a`'s interval and the target `a_low` would."""
    widest = Decision(half_widths=[0.0])
    names = Counter(
        name.casefold() for t in targets for name in t.column_names(widest, f"_{t.name}")
    )
    return [name for name, count in names.items() if count > 1 and len(targets) > 1]
