"""What every type of target can do.

Three forms of answer pass through here. `outputs` are a network's, (rows, width). `scores` are
calibrated probabilities or values, and what is `chosen` from them has the form of the `truth`.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from ..core.charts import Chart, Curve
from .answers import Answers, Json
from .decision import Decision
from .resampling import Samples

if TYPE_CHECKING:
    from ..params.encode import EncodeSettings
    from ..params.evaluate import EvaluateSettings

Label = str | int | float | bool


class Rival(NamedTuple):
    title: str
    answers: Any


class Headline(NamedTuple):
    """One row's answer, for a person."""

    answer: str
    detail: str
    probabilities: list[tuple[str, float]]


@dataclass(frozen=True)
class Target:
    name: str
    classes: list[Label] = field(default_factory=list)  # in the user's own spelling
    mean: float = 0.0  # with `scale`, what standardises an amount for training
    scale: float = 1.0
    floor: float | None = None  # which no prediction of an amount goes under
    power: float | None = None  # of the Tweedie loss, where an amount is learnt as its logarithm
    trend: str | None = None  # the column of time along which an amount has one
    loss: str | None = None  # where `train.loss` names one
    loss_setting: float | None = None

    task: ClassVar[str]
    asked_as: ClassVar[str]  # in `data.task`
    title: ClassVar[str]
    centre_name: ClassVar[str] = "shares"
    is_amount: ClassVar[bool] = False
    answers_type: ClassVar[type[Answers]]
    metrics: ClassVar[tuple[str, ...]]
    verdict_metric: ClassVar[str]  # unless the settings name another
    loss_metric: ClassVar[str]
    plain_metric: ClassVar[str]  # one that has a value on any few rows, as ROC AUC has not
    epoch_metric: ClassVar[str | None] = None  # what the kept epoch must not be clearly worse by
    goals: ClassVar[tuple[str, ...]] = ()  # what `evaluate.optimize` can be
    settings: ClassVar[tuple[str, ...]]  # the others under `evaluate` that apply

    @property
    def width(self) -> int:
        return 1

    @property
    def activation(self) -> str:
        """From logits to outputs, by Keras's name."""
        raise NotImplementedError

    # The truth

    def known(self, truth: np.ndarray) -> np.ndarray:
        """Which rows have a value."""
        raise NotImplementedError

    def wanted(self, truth: np.ndarray) -> np.ndarray:
        """The outputs that would be exactly right."""
        raise NotImplementedError

    def reading_notes(self, truth: np.ndarray) -> list[str]:
        """What the user should know of how the cells were taken."""
        return []

    def strata(self, truth: np.ndarray) -> np.ndarray | None:
        """Numbers from 0 for the kinds of row that every part of a split should have."""
        return None

    def signals(self, truth: np.ndarray) -> np.ndarray:
        """A few columns by which to judge whether an input tells anything."""
        wanted = self.wanted(truth)
        return wanted[:, np.argsort(-wanted.sum(axis=0), kind="stable")[:50]] * 1.0

    def marks(self, truth: np.ndarray, other: Target) -> np.ndarray:
        """A float for each row, as `other` numbers it, which a changed value changes."""
        raise NotImplementedError

    def tolerance(self, marks: np.ndarray) -> float:
        return 0.5

    def simple_parts(self, truth: np.ndarray) -> list[tuple[Target, np.ndarray]]:
        """The target as some that scikit-learn can fit, whose outputs go side by side."""
        return [(self, truth)]

    def profile(self, truth: np.ndarray) -> Json:
        """`classes` and `range`, for the report."""
        raise NotImplementedError

    # Training

    def forms(self, truth: np.ndarray, time: str | None) -> list[Target]:
        """The ways to learn it that are worth a try, the plainest first."""
        return [self]

    def form_notes(self) -> list[str]:
        return [f"The target {self.name!r} is learnt under the {self.loss} loss."] * bool(self.loss)

    @property
    def loss_unit(self) -> float:
        """What turns a loss in training into one in the target's units."""
        return self.scale**2

    def centre(self, wanted: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The constant outputs with the least loss."""
        return np.average(wanted, 0, weights)

    def fit_linear(self, model: Any, matrix: Any, truth: np.ndarray, weights: Any) -> Any:
        """One of scikit-learn's linear models, under this target's loss."""
        return model.fit(matrix, truth, weights)

    def fitted(self, truth: np.ndarray, settings: EncodeSettings) -> Self:
        return self

    def encode(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def row_weights(self, truth: np.ndarray, by_label: str | dict[str, float]) -> np.ndarray:
        """For rows that have a value, under `train.class_weights`."""
        return np.ones(len(truth), np.float32)

    def lean(self, truth: np.ndarray, by_label: str | dict[str, float]) -> np.ndarray | float:
        """What training with those weights adds to the logits."""
        return 0.0

    def losses(self, ops: Any, truth: Any, logits: Any) -> tuple[Any, Any]:
        """Each member's loss and `plain_metric`, for logits (rows, members, width) in `ops`."""
        raise NotImplementedError

    def activate(self, logits: np.ndarray) -> np.ndarray:
        """What `activation` does, in NumPy."""
        raise NotImplementedError

    def logits(self, outputs: np.ndarray) -> np.ndarray:
        """The inverse of `activate`, kept finite."""
        raise NotImplementedError

    def trended(self, outputs: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """With `offsets` added to their logits."""
        return outputs

    def untrended(self, outputs: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return self.trended(outputs, -offsets)

    def held_out_losses(
        self, outputs: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Of the rows that have a value."""
        known = self.known(truth)
        losses = self.answers(outputs[known], truth[known], Decision()).losses()
        return losses if weights is None else losses * weights[known]

    # Deciding

    def decide(
        self, outputs: np.ndarray, truth: np.ndarray, settings: EvaluateSettings, weighted: bool
    ) -> Decision:
        """Settle the decision on held-out rows. `weighted`: trained with class weights."""
        raise NotImplementedError

    def scores(self, outputs: np.ndarray, decision: Decision) -> np.ndarray:
        raise NotImplementedError

    def choose(self, scores: np.ndarray, decision: Decision) -> np.ndarray:
        raise NotImplementedError

    def answers(self, outputs: np.ndarray, truth: np.ndarray, decision: Decision) -> Answers:
        scores = self.scores(outputs, decision)
        return self.answers_type(truth, scores, self.choose(scores, decision))

    def adopted(self, other: Target, answers: Answers) -> Answers:
        """The scores and choices of a model of `other`, in this target's own classes."""
        return answers

    def focus(self, scores: np.ndarray, decision: Decision) -> np.ndarray:
        """Which of each row's scores its reasons are about."""
        return np.zeros(len(scores), np.intp)

    # Output columns

    def written(self, chosen: np.ndarray) -> np.ndarray:
        """In the user's own labels."""
        return chosen

    def column_names(self, decision: Decision, suffix: str) -> list[str]:
        return [f"prediction{suffix}", *(f"probability{suffix}_{label}" for label in self.classes)]

    def columns(self, scores: np.ndarray, decision: Decision) -> list[np.ndarray]:
        return [self.written(self.choose(scores, decision)), *scores.T]

    def json_schema(self) -> Json:
        """Of a prediction."""
        raise NotImplementedError

    def counted(self, predictions: list[Any]) -> list[Any]:
        """The labels in some predictions, for a server to count."""
        return []

    # Describing

    def phrase(self) -> str:
        """What follows "The target is"."""
        raise NotImplementedError

    def headline(self, cells: list[Any], decision: Decision) -> Headline:
        """`cells` are one row of `columns`."""
        raise NotImplementedError

    def in_card(self, decision: Decision) -> str:
        raise NotImplementedError

    def shown(self, answers: Any) -> list[tuple[str, str]]:
        """Each row's truth and prediction, for a list of mistakes."""
        raise NotImplementedError

    def details(self, answers: Any, samples: Samples, decision: Decision, sized_on: int) -> Json:
        """`classes` and `intervals`, for `evaluation.json`."""
        raise NotImplementedError

    def decision_note(self, decision: Decision, settings: EvaluateSettings, summary: Json) -> str:
        raise NotImplementedError

    def cautions(self, summary: Json) -> list[str]:
        return []

    def confusions(self, answers: Any) -> np.ndarray | None:
        """Rows by actual class (down) and predicted class (across)."""
        return None

    def curves(self, answers: Any) -> dict[str, Curve]:
        """For `dvc plots`."""
        raise NotImplementedError

    def charts(self, answers: Any, rival: Rival, decision: Decision) -> list[Chart]:
        raise NotImplementedError


def places(labels: list[Label], among: list[Label]) -> np.ndarray:
    """Each label's index in another list of labels, or -1."""
    index = {str(label): place for place, label in enumerate(among)}
    return np.array([index.get(str(label), -1) for label in labels])
