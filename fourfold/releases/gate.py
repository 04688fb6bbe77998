"""Whether a new model may take the released one's place. In doubt, the released one stays."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..core.errors import FourfoldError
from ..data.dataset import Dataset
from ..data.splitting import Split
from ..evaluation.assessment import baseline_answers, resample
from ..evaluation.baselines.stored import Baseline
from ..evaluation.comparison import FEWEST_ROWS, Comparison, compare
from ..model.model import Model
from ..targets.answers import Answers
from ..targets.judging import Judge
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
    model: Model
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
    judges: list[Judge]
    constants: list[Baseline]

    def rule(self, candidate: Model, incumbent: Incumbent | None) -> Ruling:
        """Some target must win, and none may lose or be in doubt."""
        outputs, places = (
            candidate.outputs_in(self.dataset, self.split.test),
            range(len(self.judges)),
        )
        answers = [self._answers(candidate, outputs, place) for place in places]
        floors = {
            place: self._compare(place, answers[place], self._guesses(place), self._known(place))
            for place in places
        }
        ruling = self._ruling(floors, "a constant guess", _AGAINST_CONSTANT, {})
        if not ruling.passes or incumbent is None:
            return ruling
        other = f"release {incumbent.number}"
        try:
            contests = self._contests(answers, incumbent)
        except FourfoldError as error:
            return Ruling(False, f"It can't be compared with {other}. {error}", ruling.comparisons)
        sentences = {key: text.format(incumbent.number) for key, text in _AGAINST_RELEASED.items()}
        result = self._ruling(contests, other, sentences, ruling.comparisons)
        # A target that the released model lacks is a gain, if it is any good.
        gains = [
            place for place in places if place not in contests and floors[place].outcome == "wins"
        ]
        if gains and all(each.outcome in ("wins", "ties") for each in contests.values()):
            added = ", ".join(repr(self.judges[place].target.name) for place in gains)
            return Ruling(True, f"It also predicts {added}. {result.reason}", result.comparisons)
        return result

    def _ruling(
        self, found: dict[int, Comparison], other: str, sentences: dict[str, str], earlier: dict
    ) -> Ruling:
        names = {p: f", for {self.judges[p].target.name!r}" * (len(self.judges) > 1) for p in found}
        outcomes = {each.outcome for each in found.values()}
        reason = " ".join(
            f"{sentences[c.outcome]}{names[p]}: {c.evidence}." for p, c in found.items()
        )
        comparisons = earlier | {other + names[place]: each for place, each in found.items()}
        return Ruling("wins" in outcomes and outcomes <= {"wins", "ties"}, reason, comparisons)

    def _known(self, place: int) -> np.ndarray:
        """Which test rows have a target. Its answers are for those alone."""
        return self.judges[place].target.known(self.dataset.truths[place][self.split.test])

    def _guesses(self, place: int) -> Answers:
        truth = self.dataset.truths[place]
        return baseline_answers(self.constants[place], truth, self.split, self.judges[place])

    def _compare(
        self, place: int, ours: Answers, theirs: Answers, rows: np.ndarray, metric: str = ""
    ) -> Comparison:
        known = self._known(place)
        if not len(kept := np.flatnonzero(rows[known])):
            raise FourfoldError("One of the two was trained on every one of the test rows.")
        samples = resample(self.dataset, self.split.test[known][kept])
        return compare(
            metric or self.judges[place].metric, ours.take(kept), theirs.take(kept), samples
        )

    def _contests(self, answers: list[Answers], incumbent: Incumbent) -> dict[int, Comparison]:
        dataset, test, model = self.dataset, self.split.test, incumbent.model
        places = {(each.name, each.asked_as): place for place, each in enumerate(dataset.targets)}
        if any((each.name, each.asked_as) not in places for each in model.targets):
            raise FourfoldError("That model predicts another target.")
        # Hashed as that model reads them, so that a row is still known after a column is added.
        chunks = (model.reread(dataset, chunk) for chunk in dataset.chunks(test))
        hashes = np.concatenate([rows.hashes(model.features) for rows in chunks])
        ours = KnownRows.of(dataset, self.split)
        seen = incumbent.known.trained_on(hashes)
        for known in (incumbent.known, ours):  # these also number rows that repeat by nature
            seen |= known.trained_on(dataset.row_hashes[test])
        shapes = [column.shape for column in dataset.columns]
        if any(f.names_files and f.column.shape not in shapes for f in model.features):
            # Resized pixels hash anew, so go by the files' names.
            seen |= incumbent.known.trained_on(ours.rows["source"][test], "source")
        outputs, contests = model.outputs_in(dataset, test), {}
        for own_place, target in enumerate(model.targets):
            place = places[target.name, target.asked_as]
            known = self._known(place)
            marks = dataset.targets[place].marks(dataset.truths[place][test[known]], target)
            _check_labels(incumbent.known.relabelled(hashes[known], marks, own_place, target))
            theirs = self._answers(model, outputs, place, own_place)
            contests[place] = self._compare(place, answers[place], theirs, ~seen)
            if "roc_auc" in target.metrics:
                ranking = self._compare(place, theirs, self._guesses(place), ~seen, "roc_auc")
                if ranking.outcome == "loses":
                    raise FourfoldError(
                        "That model ranks the new test rows backwards, as if the classes had been "
                        "swapped. Check the labels."
                    )
        return contests

    def _answers(
        self, model: Model, outputs: list[np.ndarray], place: int, own_place: int | None = None
    ) -> Answers:
        """A model's answers for the test rows by its own decision rule, in today's classes."""
        own_place = place if own_place is None else own_place
        judge, head, known = self.judges[place], model.heads[own_place], self._known(place)
        truth = self.dataset.truths[place][self.split.test[known]]
        answers = head.target.answers(outputs[own_place][known], truth, head.decision)
        return replace(judge.target.adopted(head.target, answers), prices=judge.settings.prices)


def _check_labels(changed: np.ndarray) -> None:
    if len(changed) >= _FEWEST_KNOWN_ROWS and changed.mean() > MOST_RELABELLED:
        raise FourfoldError(
            f"Of {len(changed):,} test rows that were in its data too, {changed.mean():.0%} "
            "have another target value now. Check the labels."
        )
