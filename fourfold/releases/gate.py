"""Whether a new model may take the released one's place. In doubt, the released one stays."""

from dataclasses import dataclass, field

import numpy as np

from ..baselines.stored import Baseline
from ..bundle.predictor import Predictor
from ..data.dataset import Dataset
from ..data.hashing import row_hashes
from ..data.splitting import Split
from ..errors import FourfoldError
from ..evaluation.assessment import baseline_answers, in_chunks, resample
from ..evaluation.comparison import FEWEST_ROWS, Comparison, compare
from ..evaluation.judging import Judge
from ..evaluation.metrics import Answers
from .known_rows import KnownRows

# A model trained on swapped labels wins on swapped test labels, so such a change needs a person.
MOST_RELABELLED = 0.2
_FEWEST_KNOWN_ROWS = 10

_AGAINST_CONSTANT = {
    "wins": "It beats a constant guess",
    "ties": "It is no better than a constant guess",
    "loses": "It is no better than a constant guess",
    "undecided": f"It needs {FEWEST_ROWS} or more varied test rows to show that it beats a "
    "constant guess",
}
_AGAINST_RELEASED = {
    "wins": "It beats release {}",
    "ties": "It ties with release {}",
    "loses": "It is worse than release {}",
    "undecided": "The test rows that are new to both are too few or too alike to compare it with "
    "release {}",
}


@dataclass(frozen=True)
class Incumbent:
    number: int
    predictor: Predictor
    known: KnownRows


@dataclass(frozen=True)
class Ruling:
    passes: bool
    reason: str
    comparisons: dict[str, Comparison] = field(default_factory=dict)  # by the other model's name


@dataclass(frozen=True)
class Gate:
    """Judges the model that was trained on this data set and split."""

    dataset: Dataset
    split: Split
    judge: Judge
    constant: Baseline

    def rule(self, candidate: Predictor, incumbent: Incumbent | None) -> Ruling:
        dataset, test = self.dataset, self.split.test
        answers = self._answers(candidate)
        guesses = baseline_answers(self.constant, dataset, self.split, self.judge)
        floor = compare(self.judge.metric, answers, guesses, resample(dataset, test))
        comparisons = {"a constant guess": floor}
        if floor.outcome != "wins" or incumbent is None:
            reason = f"{_AGAINST_CONSTANT[floor.outcome]}: {floor.evidence}."
            return Ruling(floor.outcome == "wins", reason, comparisons)
        try:
            contest = self._contest(answers, guesses, incumbent)
        except FourfoldError as error:
            reason = f"It can't be compared with release {incumbent.number}. {error}"
            return Ruling(False, reason, comparisons)
        reason = (
            f"{_AGAINST_RELEASED[contest.outcome].format(incumbent.number)}: {contest.evidence}."
        )
        comparisons[f"release {incumbent.number}"] = contest
        return Ruling(contest.outcome == "wins", reason, comparisons)

    def _contest(self, answers: Answers, guesses: Answers, incumbent: Incumbent) -> Comparison:
        dataset, test = self.dataset, self.split.test
        encoder = incumbent.predictor.encoder
        then, now = encoder.schema, dataset.schema
        if (then.kind, then.target, not then.classes) != (now.kind, now.target, not now.classes):
            raise FourfoldError("That model predicts another target, or from another kind of data.")
        # Hashed as that model reads them, so that a row is still known after a column is added.
        hashes = in_chunks(lambda raw: row_hashes(encoder.read(raw)), dataset, test)
        self._check_labels(hashes, incumbent)

        ours = KnownRows.of(dataset, self.split)
        seen = incumbent.known.trained_on(hashes)
        for known in (incumbent.known, ours):  # these also number rows that repeat by nature
            seen |= known.trained_on(dataset.row_hashes[test])
        if then.image != now.image:  # resized pixels hash anew, so go by the files' names
            seen |= incumbent.known.trained_on(ours.rows["source"][test], "source")
        fair = np.flatnonzero(~seen)
        if not len(fair):
            raise FourfoldError("One of the two was trained on every one of the test rows.")
        theirs = self._answers(incumbent.predictor).take(fair)
        samples = resample(dataset, test[fair])
        if (
            now.classes
            and compare("roc_auc", theirs, guesses.take(fair), samples).outcome == "loses"
        ):
            raise FourfoldError(
                "That model ranks the new test rows backwards, as if the classes had been "
                "swapped. Check the labels."
            )
        return compare(self.judge.metric, answers.take(fair), theirs, samples)

    def _check_labels(self, hashes: np.ndarray, incumbent: Incumbent) -> None:
        targets = self.dataset.targets[self.split.test]
        if classes := self.dataset.schema.classes:
            targets, tolerance = (
                _places(classes, incumbent.predictor.encoder.schema.classes)[targets],
                0.5,
            )
        else:
            tolerance = float(incumbent.known.rows["target"].std()) / 10
        changed = incumbent.known.relabelled(hashes, targets, tolerance)
        if len(changed) >= _FEWEST_KNOWN_ROWS and changed.mean() > MOST_RELABELLED:
            raise FourfoldError(
                f"Of {len(changed):,} test rows that were in its data too, {changed.mean():.0%} "
                "have another target value now. Check the labels."
            )

    def _answers(self, predictor: Predictor) -> Answers:
        """A model's answers for the test rows by its own decision rule, in today's classes."""
        dataset, test = self.dataset, self.split.test
        targets = dataset.targets[test]
        scores = in_chunks(lambda raw: predictor.scores(predictor.encoder.read(raw)), dataset, test)
        if not dataset.schema.classes:
            return Answers(targets, scores, scores)
        ours, theirs = dataset.schema.classes, predictor.encoder.schema.classes
        # Place -1 is an added column of zeros, for a class that the model never knew.
        probabilities = np.pad(scores, [(0, 0), (0, 1)])[:, _places(ours, theirs)]
        chosen = _places(theirs, ours)[predictor.decision.classes(scores)]
        # Choosing a class that is gone is a mistake like any other.
        chosen = np.where(chosen < 0, (targets + 1) % len(ours), chosen)
        return Answers(targets, probabilities, chosen, self.judge.prices)


def _places(labels: list, among: list) -> np.ndarray:
    """Each label's index in another list of labels, or -1."""
    index = {str(label): place for place, label in enumerate(among)}
    return np.array([index.get(str(label), -1) for label in labels])
