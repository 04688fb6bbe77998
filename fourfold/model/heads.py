"""How a model's answers are laid out in columns."""

from typing import NamedTuple

import numpy as np

from ..targets.decision import Decision
from ..targets.labels import Labels
from ..targets.target import Target


class Head(NamedTuple):
    """A target as a model answers it."""

    target: Target
    decision: Decision
    columns: list[str]  # of the answer, the prediction first
    suffix: str  # that its columns' names have

    @property
    def reasons(self) -> str:
        """The column that holds them."""
        return f"reasons{self.suffix}"

    def answer(self, scores: np.ndarray, top: int | None = None) -> dict[str, np.ndarray]:
        """With `top`, that many of the likeliest labels stand in for every label's probability."""
        target = self.target
        columns = list(zip(self.columns, target.columns(scores, self.decision), strict=True))
        if not top or not isinstance(target, Labels):
            return dict(columns)
        answer = dict(columns[: -len(target.classes)])
        for rank, (labels, shares) in enumerate(target.likeliest(scores, top), 1):
            name = f"top{self.suffix}_{rank}"
            answer |= {name: labels, f"{name}_probability": shares}
        return answer


def heads_of(targets: list[Target], decisions: list[Decision]) -> list[Head]:
    """With several targets, each one's name is part of its columns' names."""
    heads = []
    for target, decision in zip(targets, decisions, strict=True):
        suffix = f"_{target.name}" * (len(targets) > 1)
        heads.append(Head(target, decision, target.column_names(decision, suffix), suffix))
    return heads
