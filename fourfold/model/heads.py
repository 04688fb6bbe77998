"""How a model's answers are laid out in columns."""

from typing import NamedTuple

from ..targets.decision import Decision
from ..targets.target import Target


class Head(NamedTuple):
    """A target as a model answers it."""

    target: Target
    decision: Decision
    columns: list[str]  # of the answer, the prediction first
    reasons: str  # the column that holds them


def heads_of(targets: list[Target], decisions: list[Decision]) -> list[Head]:
    """With several targets, each one's name is part of its columns' names."""
    heads = []
    for target, decision in zip(targets, decisions, strict=True):
        suffix = f"_{target.name}" * (len(targets) > 1)
        heads.append(
            Head(target, decision, target.column_names(decision, suffix), f"reasons{suffix}")
        )
    return heads
