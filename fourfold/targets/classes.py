"""A target of two classes, or of many. The truth is an index into `classes`, or -1."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import SettingError, listing
from ..core.wording import METRIC_NAMES, code_span, code_spans, shortened, told_apart
from .answers import Answers, Json
from .calibration import calibrate
from .class_scores import ClassAnswers
from .decision import Decision
from .labels import LEAST_CHANCE, Labels
from .target import Headline, Target, places
from .thresholds import choose_class_weights, choose_threshold

if TYPE_CHECKING:
    from ..params.evaluate import EvaluateSettings


@dataclass(frozen=True)
class Classes(Labels):
    asked_as = "classification"
    answers_type = ClassAnswers
    metrics = ("accuracy", "balanced_accuracy", "roc_auc", "average_precision", "f1", "log_loss")
    rare_advice = "Setting evaluate.optimize to balanced_accuracy gives rare classes their due."

    def known(self, truth: np.ndarray) -> np.ndarray:
        return truth >= 0

    def wanted(self, truth: np.ndarray) -> np.ndarray:
        return truth[:, None] == np.arange(len(self.classes))[-self.width :]

    def signals(self, truth: np.ndarray) -> np.ndarray:
        largest = np.argsort(-self.sizes(truth), kind="stable")[: min(self.width, 50)]
        return (truth[:, None] == largest) * 1.0

    def sizes(self, truth: np.ndarray) -> np.ndarray:
        return np.bincount(truth, minlength=len(self.classes))

    def strata(self, truth: np.ndarray) -> np.ndarray | None:
        return truth % (len(self.classes) + 1)

    def marks(self, truth: np.ndarray, other: Target) -> np.ndarray:
        return np.append(places(self.classes, other.classes), np.nan)[truth]

    def row_weights(self, truth: np.ndarray, by_label: str | dict[str, float]) -> np.ndarray:
        return self.label_weights(truth, by_label)[truth]

    def lean(self, truth: np.ndarray, by_label: str | dict[str, float]) -> np.ndarray | float:
        weights = np.log(self.label_weights(truth, by_label))
        return (weights - weights[0])[-self.width :]

    def decide(
        self, outputs: np.ndarray, truth: np.ndarray, settings: EvaluateSettings, weighted: bool
    ) -> Decision:
        decision = calibrate(outputs, truth) if settings.calibrate else Decision()
        if settings.threshold is not None:
            return replace(decision, threshold=settings.threshold)
        if weighted and settings.goal is None:
            # Calibration undoes the lean that the weights asked for, so the threshold keeps it.
            return replace(decision, threshold=float(1 / (1 + np.exp(-decision.offset))))
        if not len(truth) and settings.goal in ("f1", "balanced_accuracy"):
            raise SettingError(
                "evaluate.optimize", "needs validation rows. Set split.validation above 0."
            )
        return self._aimed(decision, decision.probabilities(outputs), truth, settings)

    def _aimed(
        self, decision: Decision, scores: np.ndarray, truth: np.ndarray, aim: EvaluateSettings
    ) -> Decision:
        raise NotImplementedError

    def scores(self, outputs: np.ndarray, decision: Decision) -> np.ndarray:
        return decision.probabilities(outputs)

    def choose(self, scores: np.ndarray, decision: Decision) -> np.ndarray:
        return decision.classes(scores)

    def focus(self, scores: np.ndarray, decision: Decision) -> np.ndarray:
        return decision.classes(scores)

    def adopted(self, other: Target, answers: Answers) -> Answers:
        # Place -1 is an added column of zeros, for a class that the other never knew.
        scores = np.pad(answers.scores, [(0, 0), (0, 1)])[:, places(self.classes, other.classes)]
        chosen = places(other.classes, self.classes)[answers.chosen]
        # Choosing a class that is gone is a mistake like any other.
        chosen = np.where(chosen < 0, (answers.truth + 1) % len(self.classes), chosen)
        return replace(answers, scores=scores, chosen=chosen)

    def written(self, chosen: np.ndarray) -> np.ndarray:
        return self._labels[chosen]

    def json_schema(self) -> Json:
        return {"enum": self.classes}

    def in_card(self, decision: Decision) -> str:
        calibrated = " The probabilities were calibrated on the held-out rows."
        text = f"One of {code_spans(self.classes)}, with a probability for each."
        return text + calibrated * decision.is_calibrated

    def shown(self, answers: Answers) -> list[tuple[str, str]]:
        names = told_apart(self.classes, 40)
        return [
            (names[actual], f"{names[chosen]} ({min(scores[chosen], 0.999):.1%})")
            for actual, chosen, scores in zip(
                answers.truth, answers.chosen, answers.scores, strict=True
            )
        ]

    def confusions(self, answers: Answers) -> np.ndarray | None:
        size = len(self.classes)
        pairs = answers.truth * size + answers.chosen
        return np.bincount(pairs, minlength=size**2).reshape(size, size)


@dataclass(frozen=True)
class TwoClasses(Classes):
    """The positive class is the second."""

    task = "binary"
    title = "two classes"
    verdict_metric = epoch_metric = "roc_auc"
    goals = ("accuracy", "balanced_accuracy", "f1", "cost")
    settings = ("calibrate", "costs", "threshold")

    def losses(self, ops: Any, truth: Any, logits: Any) -> tuple[Any, Any]:
        logits, wanted = logits[..., 0], ops.cast(truth, "float32")[:, None]
        hits = ops.cast((logits > 0) == (wanted > 0.5), "float32")
        return self.focused(ops, ops.softplus(logits) - logits * wanted), hits

    def _aimed(
        self, decision: Decision, scores: np.ndarray, truth: np.ndarray, aim: EvaluateSettings
    ) -> Decision:
        threshold = choose_threshold(aim.goal or "accuracy", scores, truth, aim.prices)
        return replace(decision, threshold=threshold)

    def phrase(self) -> str:
        return f"{listing(self.classes[1:])} (the positive class) or {listing(self.classes[:1])}"

    def headline(self, cells: list[Any], decision: Decision) -> Headline:
        rule = f"The answer is {self.classes[1]} above {_threshold(decision, '.1%')}."
        is_usual = decision.threshold == 0.5 and not decision.prices
        return super().headline(cells, decision)._replace(detail="" if is_usual else rule)

    def in_card(self, decision: Decision) -> str:
        threshold = _threshold(decision, ".4g", code_span)
        rule = f"The answer is {code_span(self.classes[1])} above {threshold}."
        return f"{super().in_card(decision)} {rule}"

    def decision_note(self, decision: Decision, settings: EvaluateSettings, summary: Json) -> str:
        calibration = self.calibration_note(decision, settings, summary["held_out_rows"])
        aim = _aim(settings) * (settings.threshold is None)
        return (
            f"It predicts “{shortened(self.classes[1], 40)}” when the probability is above "
            f"{_threshold(decision, '.3g')}{aim}. {calibration}"
        )


@dataclass(frozen=True)
class ManyClasses(Classes):
    task = "multiclass"
    title = "many classes"
    verdict_metric = epoch_metric = "accuracy"
    goals = ("accuracy", "balanced_accuracy", "f1")
    settings = ("calibrate",)
    pooling_note = " Classes are pooled."

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def activation(self) -> str:
        return "softmax"

    def losses(self, ops: Any, truth: Any, logits: Any) -> tuple[Any, Any]:
        wanted = ops.cast(truth[:, None, None] == ops.arange(self.width), "float32")
        right = ops.sum(logits * wanted, -1)
        hits = ops.cast(right >= ops.max(logits, -1), "float32")
        return self.focused(ops, ops.logsumexp(logits, -1) - right), hits

    def activate(self, logits: np.ndarray) -> np.ndarray:
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)

    def logits(self, outputs: np.ndarray) -> np.ndarray:
        return np.log(outputs + LEAST_CHANCE)

    def _aimed(
        self, decision: Decision, scores: np.ndarray, truth: np.ndarray, aim: EvaluateSettings
    ) -> Decision:
        return replace(decision, class_weights=choose_class_weights(aim.goal or "accuracy", scores))

    def column_names(self, decision: Decision, suffix: str) -> list[str]:
        prediction, *probabilities = super().column_names(decision, suffix)
        return [prediction, f"confidence{suffix}", *probabilities]

    def columns(self, scores: np.ndarray, decision: Decision) -> list[np.ndarray]:
        chosen = self.choose(scores, decision)
        return [self.written(chosen), scores[np.arange(len(scores)), chosen], *scores.T]

    def phrase(self) -> str:
        return f"one of {len(self.classes):,} classes: {listing(self.classes)}"

    def decision_note(self, decision: Decision, settings: EvaluateSettings, summary: Json) -> str:
        lean = f", after a lean towards rare classes{_aim(settings)}" * bool(decision.class_weights)
        calibration = self.calibration_note(decision, settings, summary["held_out_rows"])
        return f"It predicts the likeliest class{lean}. {calibration}"


def _threshold(decision: Decision, form: str, shown: Callable[[str], str] = repr) -> str:
    if not decision.prices:
        return format(decision.threshold, form)
    names = " and ".join(shown(name) for name in decision.prices.columns if name)
    return f"a threshold that each row's {names} sets ({decision.threshold:{form}} at the median)"


def _aim(settings: EvaluateSettings) -> str:
    return f", which suits {METRIC_NAMES[settings.goal]}" if settings.goal else ""
