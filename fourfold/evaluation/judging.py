"""The `evaluate` settings, applied alike to the network, the baselines and a released model."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import SettingError, listing
from ..layout import Task
from ..params.evaluate import EvaluateSettings
from .calibration import calibrate
from .decision import Decision
from .intervals import conformal_intervals
from .metrics import CLASS_METRICS, VALUE_METRICS, Answers
from .thresholds import choose_class_weights, choose_threshold

_TASK_NAMES = {"binary": "two classes", "multiclass": "many classes", "regression": "a number"}
_USUAL_METRICS = {"binary": "roc_auc", "multiclass": "accuracy", "regression": "rmse"}


@dataclass(frozen=True)
class Judge:
    """`outputs` are a network's (rows, outputs) for classes, and (rows,) values for numbers."""

    task: Task
    settings: EvaluateSettings

    def __post_init__(self) -> None:
        unsuited = {
            "binary": (),
            "multiclass": ("costs", "threshold"),
            "regression": ("costs", "threshold", "optimize"),
        }
        target = f"a target that is {_TASK_NAMES[self.task]}"
        for name in unsuited[self.task]:
            if getattr(self.settings, name) is not None:
                raise SettingError(f"evaluate.{name}", f"doesn't apply to {target}. Remove it.")
        if self.metric not in self.metrics:
            raise SettingError(
                "evaluate.metric", f"doesn't suit {target}. Choose from {listing(self.metrics)}."
            )

    @property
    def metrics(self) -> tuple[str, ...]:
        if self.task == "regression":
            return VALUE_METRICS
        return (*CLASS_METRICS, "cost") if self.settings.costs else CLASS_METRICS

    @property
    def metric(self) -> str:
        """What verdicts go by."""
        return self.settings.metric or self.settings.goal or _USUAL_METRICS[self.task]

    @property
    def prices(self) -> tuple[float, float]:
        costs = self.settings.costs
        return (costs.false_positive, costs.false_negative) if costs else (1.0, 1.0)

    def decide(
        self, outputs: np.ndarray, targets: np.ndarray, *, weighted: bool = False
    ) -> Decision:
        """Settle the decision on validation rows. `weighted`: trained with class weights."""
        settings = self.settings
        if self.task == "regression":
            return conformal_intervals(outputs, targets, settings.coverage)
        decision = calibrate(outputs, targets) if settings.calibrate else Decision()
        if settings.threshold is not None:
            return replace(decision, threshold=settings.threshold)
        if weighted and settings.goal is None:
            # Calibration undoes the lean that the weights asked for, so the threshold keeps it.
            return replace(decision, threshold=float(1 / (1 + np.exp(-decision.offset))))
        goal = settings.goal or "accuracy"
        if not len(targets) and goal in ("f1", "balanced_accuracy"):
            raise SettingError(
                "evaluate.optimize", "needs validation rows. Set split.validation above 0."
            )
        probabilities = decision.probabilities(outputs)
        if self.task == "multiclass":
            return replace(decision, class_weights=choose_class_weights(goal, probabilities))
        threshold = choose_threshold(goal, probabilities, targets, self.prices)
        return replace(decision, threshold=threshold)

    def answers(self, decision: Decision, outputs: np.ndarray, targets: np.ndarray) -> Answers:
        if self.task == "regression":
            return Answers(targets, outputs, outputs)
        probabilities = decision.probabilities(outputs)
        return Answers(targets, probabilities, decision.classes(probabilities), self.prices)
