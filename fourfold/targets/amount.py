"""A target that is an amount. The truth is a float, or NaN."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..core.charts import Axis, Chart, Curve, Series, guide
from ..core.wording import figure, interval_width
from . import curves
from .answers import Answers, Json, share_entry
from .decision import Decision
from .intervals import conformal_intervals
from .resampling import Samples, share_interval
from .target import Headline, Rival, Target

if TYPE_CHECKING:
    from ..params.encode import EncodeSettings
    from ..params.evaluate import EvaluateSettings

_MOST_DOTS = 800
_POWERS = {1.0: "Poisson", 1.5: "Tweedie"}


class AmountAnswers(Answers):
    def losses(self) -> np.ndarray:
        return self._squares()

    def _squares(self) -> np.ndarray:
        return np.nan_to_num((self.scores - self.truth) ** 2, nan=np.inf, posinf=np.inf)

    def mse(self, samples: Samples) -> np.ndarray:
        return samples.mean(self._squares())

    def rmse(self, samples: Samples) -> np.ndarray:
        return np.sqrt(self.mse(samples))

    def mae(self, samples: Samples) -> np.ndarray:
        return samples.mean(np.abs(self.scores - self.truth))

    def r2(self, samples: Samples) -> np.ndarray:
        centred = self.truth - self.truth.mean()
        squares = samples.mean(centred**2)
        variance = squares - samples.mean(centred) ** 2
        varies = (variance > 1e-12 * squares) & (np.ptp(self.truth) > 0)
        return np.where(varies, 1 - self.mse(samples) / variance, np.nan)


@dataclass(frozen=True)
class Amount(Target):
    task = asked_as = "regression"
    title = "a number"
    centre_name = "mean"
    is_amount = True
    answers_type = AmountAnswers
    metrics = ("mse", "rmse", "mae", "r2")
    verdict_metric = loss_metric = "rmse"
    plain_metric = "mae"
    settings = ("coverage",)

    @property
    def activation(self) -> str:
        return "linear" if self.power is None else "exponential"

    def known(self, truth: np.ndarray) -> np.ndarray:
        return ~np.isnan(truth)

    def wanted(self, truth: np.ndarray) -> np.ndarray:
        return truth[:, None]

    def signals(self, truth: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.sort(truth), truth)[:, None] * 1.0

    def marks(self, truth: np.ndarray, other: Target) -> np.ndarray:
        return truth

    def tolerance(self, marks: np.ndarray) -> float:
        return float(np.nanstd(marks)) / 10

    def profile(self, truth: np.ndarray) -> Json:
        low, median, high = np.quantile(truth, [0, 0.5, 1]).tolist()
        return {"classes": [], "range": {"min": low, "median": median, "max": high}}

    def forms(self, truth: np.ndarray, time: str | None) -> list[Target]:
        centred = truth - truth.mean()
        is_skewed = np.mean(centred**3) > centred.std() ** 3 and truth.min() >= 0
        powers = [None, *_POWERS] if is_skewed and not self.loss else [self.power]
        trends = dict.fromkeys([None, time])
        return [replace(self, power=power, trend=trend) for trend in trends for power in powers]

    def form_notes(self) -> list[str]:
        skewed = f"is skewed, and a {_POWERS.get(self.power or 0)} loss suits it best"
        chosen = [f"The target {self.name!r} {skewed}."] * bool(self.power)
        return (super().form_notes() or chosen) + self._trend_notes()

    def _trend_notes(self) -> list[str]:
        note = f"has a trend in {self.trend!r}, which the predictions carry on"
        return [f"The target {self.name!r} {note}."] * bool(self.trend)

    def fitted(self, truth: np.ndarray, settings: EncodeSettings) -> Self:
        if not len(truth):
            return self
        floored = replace(self, floor=0.0 if truth.min() >= 0 else None)
        if self.power and truth.min() >= 0:
            return replace(floored, scale=float(truth.mean()) or 1.0)
        if not settings.scale_target:
            return replace(floored, power=None)
        return replace(
            floored, power=None, mean=float(truth.mean()), scale=float(truth.std()) or 1.0
        )

    def encode(self, truth: np.ndarray) -> np.ndarray:
        return ((truth - self.mean) / self.scale).astype(np.float32)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return self._floored(outputs.astype(np.float64) * self.scale + self.mean)

    def _floored(self, values: np.ndarray) -> np.ndarray:
        return values if self.floor is None else np.maximum(values, self.floor)

    def losses(self, ops: Any, truth: Any, logits: Any) -> tuple[Any, Any]:
        logits = logits[..., 0]
        errors = (logits if self.power is None else ops.exp(logits)) - truth[:, None]
        if self.power is None:
            return ops.square(errors), ops.abs(errors)
        # The Tweedie loss's gradient under the squared error's value, as held-out rows report it.
        slopes = ops.stop_gradient(errors * ops.exp((1 - self.power) * logits))
        steps = slopes * (logits - ops.stop_gradient(logits))
        return ops.stop_gradient(ops.square(errors)) + steps, ops.abs(errors)

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return logits if self.power is None else np.exp(logits)

    def logits(self, outputs: np.ndarray) -> np.ndarray:
        return outputs if self.power is None else np.log(np.maximum(outputs, 1e-6))

    def trended(self, outputs: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return outputs + offsets if self.power is None else outputs * np.exp(offsets)

    def decide(
        self, outputs: np.ndarray, truth: np.ndarray, settings: EvaluateSettings, weighted: bool
    ) -> Decision:
        return conformal_intervals(outputs[:, 0], truth, settings.coverage)

    def scores(self, outputs: np.ndarray, decision: Decision) -> np.ndarray:
        return outputs[:, 0]

    def choose(self, scores: np.ndarray, decision: Decision) -> np.ndarray:
        return scores

    def column_names(self, decision: Decision, suffix: str) -> list[str]:
        ends = ("", "_low", "_high") if decision.has_intervals else ("",)
        return [f"prediction{suffix}{end}" for end in ends]

    def columns(self, scores: np.ndarray, decision: Decision) -> list[np.ndarray]:
        ends = decision.interval(scores) if decision.has_intervals else ()
        return [scores, *map(self._floored, ends)]

    def json_schema(self) -> Json:
        return {"type": "number"}

    def phrase(self) -> str:
        return "an amount"

    def headline(self, cells: list[Any], decision: Decision) -> Headline:
        ends = " to ".join(figure(end, like=cells[0]) for end in cells[1:])
        detail = f"{100 * (decision.coverage or 0):g}% interval: {ends}" if ends else ""
        return Headline(figure(cells[0]), detail, [])

    def in_card(self, decision: Decision) -> str:
        if not decision.has_intervals:
            return "A value, in the target's units."
        return (
            f"A value, and an interval of {interval_width(decision.half_widths)}, which is "
            f"meant to hold {100 * (decision.coverage or 0):g}% of true values."
        )

    def shown(self, answers: Answers) -> list[tuple[str, str]]:
        return [*zip(map(figure, answers.truth), map(figure, answers.scores), strict=True)]

    def details(
        self, answers: Answers, samples: Samples, decision: Decision, sized_on: int
    ) -> Json:
        """How many test values the prediction intervals really hold."""
        if decision.coverage is None or not decision.has_intervals:
            return {"classes": [], "intervals": None}
        _, low, high = self.columns(answers.scores, decision)
        held, tested = answers.tally((low <= answers.truth) & (answers.truth <= high))
        # The width was itself set on a sample, so chance in both sets of rows is allowed for.
        rows = 1 / (1 / tested + 1 / sized_on)
        allowed = share_interval(held / tested * rows, rows)[1]
        check = {
            "coverage": decision.coverage,
            "half_widths": decision.half_widths,
            "observed": share_entry(held, tested),
            "holds": bool(allowed >= decision.coverage),
        }
        return {"classes": [], "intervals": check}

    def decision_note(self, decision: Decision, settings: EvaluateSettings, summary: Json) -> str:
        rows = f"{summary['held_out_rows']:,} held-out rows"
        if not (check := summary["intervals"]):
            return f"It gives no intervals: {rows} are too few to promise {settings.coverage:.0%}."
        value, low, high = check["observed"].values()
        return (
            f"Each prediction comes with an interval of {interval_width(decision.half_widths)}. "
            f"It is sized on {rows} to hold {settings.coverage:.0%} of true values. On the test "
            f"rows it held {value:.1%} ({low:.1%} to {high:.1%})."
        )

    def cautions(self, summary: Json) -> list[str]:
        if not (check := summary["intervals"]) or check["holds"]:
            return []
        return [
            f"The {check['coverage']:.0%} prediction intervals hold only "
            f"{check['observed']['value']:.0%} of the test values, so the test rows differ from "
            "the held-out rows. Don't rely on the intervals."
        ]

    def curves(self, answers: Answers) -> dict[str, Curve]:
        return {
            "mean_residual_by_prediction": curves.residual_curve(answers),
            "share_of_rows_by_absolute_error": curves.error_curve(answers),
        }

    def charts(self, answers: Answers, rival: Rival, decision: Decision) -> list[Chart]:
        dots = answers.take(np.random.default_rng(0).permutation(len(answers))[:_MOST_DOTS])
        residuals, both = dots.truth - dots.scores, np.concatenate([dots.truth, dots.scores])
        x, actual = Axis.around("Predicted", dots.scores), Axis.around("Actual", both)
        (lower, reach), band = np.repeat(decision.reaches, 2, axis=1), []
        if decision.has_intervals:
            steps = np.clip([x.low, *np.repeat(decision.band_edges, 2), x.high], x.low, x.high)
            upper = Series(Curve(steps, reach), "guide", f"{decision.coverage:.0%} interval")
            band = [upper, Series(Curve(steps, lower), "guide")]
        mean, errors = self.curves(answers).values()
        return [
            Chart(
                "Actual against predicted",
                "A perfect model stays on the dashed line.",
                Axis.around("Predicted", both),
                actual,
                [
                    Series(Curve(dots.scores, dots.truth), "dots"),
                    guide((actual.low, actual.high), (actual.low, actual.high)),
                ],
            ),
            Chart(
                "Residuals",
                "Their mean should stay near zero.",
                x,
                Axis.around("Actual less predicted", np.r_[residuals, 0, reach, lower]),
                [
                    Series(Curve(dots.scores, residuals), "dots"),
                    Series(mean, "accent", "mean"),
                    *band,
                ],
            ),
            Chart(
                "Size of the errors",
                "Nearer the top left is better.",
                Axis.around("Absolute error", np.append(errors.x, 0)),
                Axis.shares("Share of rows within it"),
                [
                    Series(curves.error_curve(rival.answers), "other", rival.title),
                    Series(errors, "main", "model"),
                ],
            ),
        ]
