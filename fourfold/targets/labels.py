"""What the targets whose answers are labels share."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..core.charts import Axis, Chart, Curve, Series, guide
from ..core.wording import shortened
from . import curves
from .answers import Json, entry, share_entry
from .class_scores import ClassAnswers
from .decision import Decision
from .resampling import Samples, interval
from .target import Headline, Rival, Target

if TYPE_CHECKING:
    from ..params.evaluate import EvaluateSettings

LEAST_CHANCE = 1e-6


@dataclass(frozen=True)
class Labels(Target):
    loss_metric = "log_loss"
    plain_metric = "accuracy"
    pooling_note: ClassVar[str] = ""
    rare_advice: ClassVar[str]

    @property
    def activation(self) -> str:
        return "sigmoid"

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(logits)

    def logits(self, outputs: np.ndarray) -> np.ndarray:
        return np.log((outputs + LEAST_CHANCE) / (1 - outputs + LEAST_CHANCE))

    def focused(self, ops: Any, losses: Any) -> Any:
        """Under the focal loss (Lin et al., 2017), its gradient with the log loss's value."""
        if self.loss != "focal":
            return losses
        focal = ops.power(ops.maximum(1 - ops.exp(-losses), 1e-7), self.loss_setting) * losses
        return focal + ops.stop_gradient(losses - focal)

    def sizes(self, truth: np.ndarray) -> np.ndarray:
        """How many rows have each label."""
        raise NotImplementedError

    def profile(self, truth: np.ndarray) -> Json:
        sizes = zip(self.classes, self.sizes(truth).tolist(), strict=True)
        return {"classes": [{"label": label, "rows": rows} for label, rows in sizes], "range": None}

    def label_weights(self, truth: np.ndarray, by_label: str | dict[str, float]) -> np.ndarray:
        if isinstance(by_label, dict):
            folded = {label.casefold(): weight for label, weight in by_label.items()}
            return np.array([folded.get(str(each).casefold(), 1) for each in self.classes], "f")
        sizes = self.sizes(truth)
        balanced = sizes.sum() / (np.count_nonzero(sizes) * np.maximum(sizes, 1))
        return (balanced if by_label == "balanced" else np.ones(len(sizes))).astype(np.float32)

    @cached_property
    def _labels(self) -> np.ndarray:
        is_text = any(isinstance(label, str) for label in self.classes)
        return np.array(self.classes, object if is_text else None)

    def likeliest(self, scores: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each of the first `count` ranks, every row's label and its probability."""
        count = min(count, len(self.classes))
        best = np.sort(np.argpartition(-scores, count - 1)[:, :count])
        order = np.argsort(-np.take_along_axis(scores, best, 1), kind="stable")
        ranks = np.take_along_axis(best, order, 1).T
        return [(self._labels[rank], scores[np.arange(len(scores)), rank]) for rank in ranks]

    def counted(self, predictions: list[Any]) -> list[Any]:
        return predictions

    def headline(self, cells: list[Any], decision: Decision) -> Headline:
        shares = zip(map(str, self.classes), cells[-len(self.classes) :], strict=True)
        return Headline(str(cells[0]), "", list(shares))

    def details(
        self, answers: ClassAnswers, samples: Samples, decision: Decision, sized_on: int
    ) -> Json:
        right, actual, given = answers.counts(answers.weighed(samples))
        sizes = self.sizes(answers.truth)
        with np.errstate(invalid="ignore"):
            f1 = 2 * right / (actual + given)
        classes = [
            {
                "label": label,
                "rows": int(sizes[index]),
                "precision": share_entry(right[0, index], given[0, index]),
                "recall": share_entry(right[0, index], actual[0, index]),
                "f1": entry(f1[0, index], interval(f1[:, index])),
            }
            for index, label in enumerate(self.classes)
        ]
        return {"classes": classes, "intervals": None}

    def calibration_note(self, decision: Decision, settings: EvaluateSettings, rows: int) -> str:
        if decision.is_calibrated:
            return f"Its probabilities were calibrated on {rows:,} held-out rows."
        if not settings.calibrate:
            return "Its probabilities are its own, since evaluate.calibrate is off."
        reason = f"{rows:,} held-out rows gave no clear reason to change them"
        return f"Its probabilities are its own: {reason}."

    def cautions(self, summary: Json) -> list[str]:
        missed = [
            each for each in summary["classes"] if each["rows"] and not each["recall"]["value"]
        ]
        if not missed:
            return []
        others = f", nor of {len(missed) - 1:,} more" * (len(missed) > 1)
        label = shortened(missed[0]["label"], 40)
        return [f"It finds none of the test rows of “{label}”{others}. {self.rare_advice}"]

    def curves(self, answers: ClassAnswers) -> dict[str, Curve]:
        return {
            "true_positive_rate_by_false_positive_rate": curves.roc_curve(*answers.pooled()),
            "precision_by_recall": curves.precision_recall_curve(*answers.pooled()),
            "observed_share_by_probability": curves.calibration_curve(*answers.claims()),
        }

    def charts(self, answers: ClassAnswers, rival: Rival, decision: Decision) -> list[Chart]:
        roc, precision, calibration = self.curves(answers).values()
        their_roc, their_precision, _ = self.curves(rival.answers).values()
        diagonal = guide((0, 1), (0, 1))
        return [
            Chart(
                "ROC curve",
                f"Nearer the top left is better.{self.pooling_note}",
                Axis.shares("False positive rate"),
                Axis.shares("True positive rate"),
                [diagonal, Series(their_roc, "other", rival.title), Series(roc, "main", "model")],
            ),
            Chart(
                "Precision and recall",
                f"Nearer the top right is better.{self.pooling_note}",
                Axis.shares("Recall"),
                Axis.shares("Precision"),
                [
                    Series(their_precision, "other", rival.title),
                    Series(precision, "main", "model"),
                ],
            ),
            Chart(
                "Calibration",
                "Honest probabilities lie on the dashed line.",
                Axis.shares("Predicted probability"),
                Axis.shares("Share that came true"),
                [diagonal, Series(calibration, "marked", "model")],
            ),
        ]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2
