"""The types of target. Everything that treats one differently from another asks its `Target`."""

from dataclasses import asdict
from typing import Any

from .amount import Amount
from .classes import ManyClasses, TwoClasses
from .target import Target

TARGETS: dict[str, type[Target]] = {
    "binary": TwoClasses,
    "multiclass": ManyClasses,
    "regression": Amount,
}


def target_to_json(target: Target) -> dict[str, Any]:
    return {"task": target.task, **asdict(target)}


def target_from_json(stored: dict[str, Any]) -> Target:
    return TARGETS[stored["task"]](**{key: stored[key] for key in stored.keys() - {"task"}})
