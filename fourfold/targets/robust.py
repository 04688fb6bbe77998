"""An amount whose prediction is not its mean: a median, a Huber centre or a quantile."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .amount import Amount, AmountAnswers
from .answers import Answers, Json, share_entry
from .decision import Decision
from .intervals import conformal_intervals
from .resampling import Samples
from .target import Headline, Target

if TYPE_CHECKING:
    from ..params.encode import EncodeSettings
    from ..params.evaluate import EvaluateSettings

_DEVIATIONS_PER_MAD = 1.4826
_USUAL_DELTA = 0.5  # of the target's spread
_REWEIGHTINGS = 12


@dataclass(frozen=True)
class ErrorLoss:
    """Of errors that are the prediction less the truth. With neither field, their size."""

    quantile: float | None = None
    delta: float | None = None  # Huber's

    def __call__(self, ops: Any, errors: Any) -> Any:
        if self.quantile:
            return ops.maximum((1 - self.quantile) * errors, -self.quantile * errors)
        if self.delta:
            near = ops.minimum(ops.abs(errors), self.delta)
            return near * (ops.abs(errors) - near / 2)
        return ops.abs(errors)

    def slopes(self, errors: np.ndarray) -> np.ndarray:
        if self.quantile:
            return (errors > 0) - self.quantile
        return np.clip(errors, -self.delta, self.delta) if self.delta else np.sign(errors)


@dataclass(frozen=True)
class RobustAnswers(AmountAnswers):
    loss: ErrorLoss = ErrorLoss()

    def losses(self) -> np.ndarray:
        return np.nan_to_num(self.loss(np, self.scores - self.truth), nan=np.inf, posinf=np.inf)

    def pinball(self, samples: Samples) -> np.ndarray:
        return samples.mean(self.losses())


@dataclass(frozen=True)
class Robust(Amount):
    """Under `mae` or `huber`. Huber's delta is in the units that `encode` gives."""

    centre_name = "median"
    answers_type = RobustAnswers
    verdict_metric = loss_metric = "mae"

    @property
    def error_loss(self) -> ErrorLoss:
        return ErrorLoss(delta=self.loss_setting)

    @property
    def loss_unit(self) -> float:
        return self.scale**2 if self.error_loss.delta else self.scale

    def centre(self, wanted: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        share = self.error_loss.quantile or 0.5
        own = np.ones(len(wanted)) if weights is None else weights.astype(np.float64)
        return np.quantile(wanted, share, 0, method="inverted_cdf", weights=own)

    def fitted(self, truth: np.ndarray, settings: EncodeSettings) -> Self:
        """Standardised by its middle rows, or a few far-off values would squash all the rest."""
        fitted = super().fitted(truth, settings)
        spread = float(np.median(np.abs(truth - np.median(truth)))) if len(truth) else 0
        spread = _DEVIATIONS_PER_MAD * spread or fitted.scale
        if len(truth) and settings.scale_target:
            fitted = replace(fitted, mean=float(self.centre(truth, None)), scale=spread)
        if self.loss != "huber":
            return fitted
        delta = self.loss_setting or _USUAL_DELTA * spread
        return replace(fitted, loss_setting=delta / fitted.scale)

    def losses(self, ops: Any, truth: Any, logits: Any) -> tuple[Any, Any]:
        errors = logits[..., 0] - truth[:, None]
        return self.error_loss(ops, errors), ops.abs(errors)

    def fit_linear(self, model: Any, matrix: Any, truth: np.ndarray, weights: Any) -> Any:
        """Least squares again and again, with each row weighed by its slope over its error."""
        weights = own = np.ones(len(truth)) if weights is None else weights
        for _ in range(_REWEIGHTINGS):
            errors = model.fit(matrix, truth, own).predict(matrix) - truth
            least = 0.1 * np.median(np.abs(errors)) + 1e-6 * (truth.std() or 1)
            errors = np.copysign(np.maximum(np.abs(errors), least), errors)
            own = weights * self.error_loss.slopes(errors) / errors
            own *= weights.sum() / own.sum()
        return model

    def answers(self, outputs: np.ndarray, truth: np.ndarray, decision: Decision) -> Answers:
        return self.adopted(self, super().answers(outputs, truth, decision))

    def adopted(self, other: Target, answers: Answers) -> Answers:
        return replace(RobustAnswers(**vars(answers)), loss=self.error_loss)


@dataclass(frozen=True)
class Quantile(Robust):
    centre_name = "quantile"
    metrics = ("pinball", *Amount.metrics)
    verdict_metric = loss_metric = "pinball"

    @property
    def share(self) -> float:
        return self.loss_setting or 0.5

    @property
    def error_loss(self) -> ErrorLoss:
        return ErrorLoss(quantile=self.share)

    def form_notes(self) -> list[str]:
        note = f"For {self.name!r}, a prediction is {self._meaning}."
        return [note, *self._trend_notes()]

    @property
    def _meaning(self) -> str:
        return f"the value that {100 * self.share:g}% of true values stay under"

    def decide(
        self, outputs: np.ndarray, truth: np.ndarray, settings: EvaluateSettings, weighted: bool
    ) -> Decision:
        """Predictions are shifted where held-out rows show clearly that they miss the share."""
        share, offset, excess = self.share, 0.0, truth - outputs[:, 0]
        expected, chance = share * len(truth), 1.65 * (share * (1 - share) * len(truth)) ** 0.5
        if not np.sum(excess < 0) - chance <= expected <= np.sum(excess <= 0) + chance:
            offset = float(np.quantile(excess, share))
        scores = self.scores(outputs, Decision(offset=offset))
        found = conformal_intervals(scores, truth, settings.coverage, are_centred=False)
        return replace(found, offset=offset)

    def scores(self, outputs: np.ndarray, decision: Decision) -> np.ndarray:
        return self._floored(outputs[:, 0] + decision.offset) if decision.offset else outputs[:, 0]

    def headline(self, cells: list[Any], decision: Decision) -> Headline:
        shown = super().headline(cells, decision)
        return shown._replace(detail=f"The {100 * self.share:g}% quantile. {shown.detail}".strip())

    def details(
        self, answers: Answers, samples: Samples, decision: Decision, sized_on: int
    ) -> Json:
        under = share_entry(*answers.tally(answers.truth <= answers.scores))
        return super().details(answers, samples, decision, sized_on) | {"under": under}

    def decision_note(self, decision: Decision, settings: EvaluateSettings, summary: Json) -> str:
        value, low, high = summary["under"].values()
        return (
            f"A prediction is {self._meaning}. Of the test values, {value:.1%} did "
            f"({low:.1%} to {high:.1%}). {super().decision_note(decision, settings, summary)}"
        )
