"""The `evaluate` settings for one target, applied alike to every model that is compared."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import SettingError, listing
from ..params.evaluate import EvaluateSettings
from ..params.section import check_targets
from .answers import Answers
from .decision import Decision
from .target import Target


@dataclass(frozen=True)
class Judge:
    target: Target
    settings: EvaluateSettings

    @classmethod
    def of_each(cls, targets: list[Target], settings: EvaluateSettings) -> list[Judge]:
        """A setting goes to the targets that it suits, and must suit one."""
        stated = {key: getattr(settings, key) for key in settings.stated()}
        check_targets("evaluate.metric", settings.metric, [target.name for target in targets])
        judges = []
        for target in targets:
            own = {key: stated[key] for key in target.settings if key in stated}
            if settings.optimize in target.goals:
                own["optimize"] = settings.optimize
            judge = cls(target, EvaluateSettings(**own))
            metric = settings.metric_of(target.name)
            if metric in judge.metrics:
                judge = cls(target, judge.settings.model_copy(update={"metric": metric}))
            elif metric and (len(targets) == 1 or isinstance(settings.metric, dict)):
                problem = f"doesn't suit a target that is {target.title}"
                raise SettingError(
                    "evaluate.metric", f"{problem}. Choose from {listing(judge.metrics)}."
                )
            judges.append(judge)
        titles = " or ".join(dict.fromkeys(target.title for target in targets))
        used = {key for judge in judges for key in judge.settings.stated()}
        for key in sorted(stated.keys() - used):
            problem = f"doesn't apply to a target that is {titles}. Remove it."
            raise SettingError(f"evaluate.{key}", problem)
        return judges

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*self.target.metrics, "cost") if self.settings.costs else self.target.metrics

    @property
    def metric(self) -> str:
        """What verdicts go by."""
        settings, target = self.settings, self.target
        return settings.metric_of(target.name) or settings.goal or target.verdict_metric

    def decide(self, outputs: np.ndarray, truth: np.ndarray, *, weighted: bool = False) -> Decision:
        known = self.target.known(truth)
        return self.target.decide(outputs[known], truth[known], self.settings, weighted)

    def answers(self, decision: Decision, outputs: np.ndarray, truth: np.ndarray) -> Answers:
        """For the rows that have a value."""
        known = self.target.known(truth)
        answers = self.target.answers(outputs[known], truth[known], decision)
        return replace(answers, prices=self.settings.prices)
