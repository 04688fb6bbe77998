"""The `evaluate` settings for one target, applied alike to every model that is compared."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import SettingError, listing
from ..params.evaluate import EvaluateSettings
from ..params.section import check_targets
from .answers import Answers
from .decision import Decision
from .stakes import EVEN, Stakes, drawn_by_weight
from .target import Target


@dataclass(frozen=True)
class Judge:
    target: Target
    settings: EvaluateSettings
    stakes: Stakes = EVEN  # of all the data set's rows

    @classmethod
    def of_each(
        cls, targets: list[Target], settings: EvaluateSettings, stakes: Stakes = EVEN
    ) -> list[Judge]:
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
            own_stakes = stakes if judge.settings.costs else Stakes(stakes.weights)
            judges.append(replace(judge, stakes=own_stakes))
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

    def of_rows(self, rows: np.ndarray) -> Judge:
        """For outputs and truths that are those of these rows of the data set."""
        return replace(self, stakes=self.stakes.take(rows))

    def decide(self, outputs: np.ndarray, truth: np.ndarray, *, weighted: bool = False) -> Decision:
        target, settings = self.target, self.settings
        rows = np.flatnonzero(target.known(truth))
        if (weights := self.stakes.weights) is not None and len(rows):
            # Or calibration would undo what the weights taught.
            order = np.lexsort((outputs[rows, 0], target.marks(truth[rows], target)))
            rows = rows[drawn_by_weight(weights[rows], order)]
        decision = target.decide(outputs[rows], truth[rows], settings, weighted)
        if not (prices := self.stakes.source) or settings.goal != "cost" or settings.threshold:
            return decision
        usual = float(decision.at(np.array(prices.usual)).threshold)
        return replace(decision, threshold=usual, prices=prices)

    def answers(self, decision: Decision, outputs: np.ndarray, truth: np.ndarray) -> Answers:
        """For the rows that have a value."""
        known = self.target.known(truth)
        own = self.of_rows(known)
        if decision.prices and own.stakes.prices is not None:
            decision = decision.at(own.stakes.prices)
        return own.staked(self.target.answers(outputs[known], truth[known], decision))

    def staked(self, answers: Answers) -> Answers:
        prices = self.settings.prices if self.stakes.prices is None else self.stakes.prices
        return replace(answers, prices=prices, weights=self.stakes.weights)
