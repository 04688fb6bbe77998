"""Whether a new model may take the released one's place. In doubt, the released one stays."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.errors import FourfoldError
from ..core.wording import METRIC_NAMES, figure
from ..data.dataset import Dataset
from ..data.splitting import Split
from ..evaluation.assessment import baseline_decision, resample
from ..evaluation.baselines.stored import Baseline
from ..evaluation.comparison import FEWEST_ROWS, Comparison, compare
from ..evaluation.stakes import decision_for
from ..model.model import Model
from ..targets.answers import Answers, cost
from ..targets.judging import Judge
from ..targets.resampling import Z_95
from .known_rows import KnownRows, PastOutputs

# A model trained on swapped labels wins on swapped test labels, so such a change needs a person.
MOST_RELABELLED = 0.2
_FEWEST_KNOWN_ROWS = 10

FRESHER = "The data drifts, so a tie goes to the model that has learnt from the newest rows."
_AGAINST_CONSTANT = {
    "wins": "It beats a constant guess",
    "ties": "It is no better than a constant guess",
    "loses": "It is no better than a constant guess",
    "undecided": f"It needs {FEWEST_ROWS} or more varied test rows to show that it beats a "
    "constant guess",
}
AGAINST_RELEASED = {
    "wins": "It beats release {}",
    "ties": "It ties with release {}",
    "loses": "It is worse than release {}",
    "undecided": "The rows that are new to both are too few or too alike to compare it with "
    "release {}",
}


@dataclass(frozen=True)
class Incumbent:
    number: int
    model: Model
    known: KnownRows
    metrics: list[dict[str, Any]]  # for each target, as its bundle has them
    past: PastOutputs | None = None  # of a model that was refitted on all its rows


@dataclass(frozen=True)
class Ruling:
    passes: bool
    reason: str
    comparisons: dict[str, Comparison] = field(default_factory=dict)  # by the other model's name
    is_for_freshness: bool = False


@dataclass(frozen=True)
class Gate:
    """Judges a new model by its outputs for rows that it hadn't learnt from when it gave them."""

    dataset: Dataset
    split: Split
    judges: list[Judge]
    constants: list[Baseline]
    rows: np.ndarray  # the test rows, and then those that its trials held out
    outputs: list[np.ndarray]
    is_drifting: bool = False  # recent rows predict better, and the model was refitted on them

    def rule(self, candidate: Model, incumbent: Incumbent | None) -> Ruling:
        """Some target must win, and none may lose or be in doubt."""
        places, is_test = range(len(self.judges)), np.arange(len(self.rows)) < len(self.split.test)
        answers = [self._answers(candidate, self.outputs, place) for place in places]
        floors = {
            place: self._compare(place, answers[place], self._guesses(place), is_test)
            for place in places
        }
        ruling = self._ruling(floors, "a constant guess", _AGAINST_CONSTANT, {})
        if not ruling.passes or incumbent is None:
            return ruling
        other = f"release {incumbent.number}"
        try:
            contests, decay, has_new_rows = self._contests(answers, incumbent)
        except FourfoldError as error:
            return Ruling(False, f"It can't be compared with {other}. {error}", ruling.comparisons)
        sentences = {key: text.format(incumbent.number) for key, text in AGAINST_RELEASED.items()}
        result = self._ruling(contests, other, sentences, ruling.comparisons)
        # Its held-out outputs come from fits that lacked the newest rows, so they sell it short.
        is_fresher = self.is_drifting and not result.passes and has_new_rows
        if is_fresher and all(each.is_no_worse for each in contests.values()):
            result = Ruling(True, f"{result.reason} {FRESHER}", result.comparisons, True)
        result = replace(result, reason=" ".join([result.reason, *decay]))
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
        """Which of the rows have a target. Its answers are for those alone."""
        return self.judges[place].target.known(self.dataset.truths[place][self.rows])

    def _guesses(self, place: int) -> Answers:
        judge, constant, truth = (
            self.judges[place],
            self.constants[place],
            self.dataset.truths[place],
        )
        decision = baseline_decision(constant, truth, judge)
        return judge.of_rows(self.rows).answers(
            decision, constant.test[:1].repeat(len(self.rows), 0), truth[self.rows]
        )

    def _compare(
        self, place: int, ours: Answers, theirs: Answers, rows: np.ndarray, metric: str = ""
    ) -> Comparison:
        known = self._known(place)
        if not len(kept := np.flatnonzero(rows[known])):
            raise FourfoldError("That model was trained on every row that this one held out.")
        samples = resample(self.dataset, self.rows[known][kept])
        metric = metric or self.judges[place].metric
        found = compare(metric, ours.take(kept), theirs.take(kept), samples)
        return found if rows[len(self.split.test) :].sum() == 0 else replace(found, of="held-out")

    def _contests(
        self, answers: list[Answers], incumbent: Incumbent
    ) -> tuple[dict[int, Comparison], list[str], bool]:
        """On the rows that are new to the released model; its decay; and whether enough are new."""
        dataset, rows, model = self.dataset, self.rows, incumbent.model
        places = {(each.name, each.asked_as): place for place, each in enumerate(dataset.targets)}
        if any((each.name, each.asked_as) not in places for each in model.targets):
            raise FourfoldError("That model predicts another target.")
        # Hashed as that model reads them, so that a row is still known after a column is added.
        chunks = (model.reread(dataset, chunk) for chunk in dataset.chunks(rows))
        hashes = np.concatenate([each.hashes(model.features) for each in chunks])
        is_fair = is_new = ~self._seen_by(incumbent, hashes)
        outputs, contests, decay = model.outputs_in(dataset, rows), {}, []
        has_arrived = is_new & ~incumbent.known.had(hashes)
        if incumbent.past and np.count_nonzero(is_new) < FEWEST_ROWS:
            is_fair = is_new | incumbent.past.fill(outputs, hashes, ~is_new)
        for own_place, target in enumerate(model.targets):
            place = places[target.name, target.asked_as]
            known = self._known(place)
            marks = dataset.targets[place].marks(dataset.truths[place][rows[known]], target)
            _check_labels(incumbent.known.relabelled(hashes[known], marks, own_place, target))
            theirs = self._answers(model, outputs, place, own_place)
            contests[place] = self._compare(place, answers[place], theirs, is_fair)
            arrived = np.flatnonzero(has_arrived[known])
            decay += self._decay(incumbent, own_place, place, theirs, arrived)
            if "roc_auc" in target.metrics:
                ranking = self._compare(place, theirs, self._guesses(place), is_fair, "roc_auc")
                if ranking.outcome == "loses":
                    raise FourfoldError(
                        "That model ranks the new rows backwards, as if the classes had been "
                        "swapped. Check the labels."
                    )
        return contests, decay, bool(np.count_nonzero(has_arrived) >= FEWEST_ROWS)

    def _seen_by(self, incumbent: Incumbent, hashes: np.ndarray) -> np.ndarray:
        dataset, known = self.dataset, incumbent.known
        # The data set's own hashes also number rows that repeat by nature.
        seen = known.trained_on(hashes) | known.trained_on(dataset.row_hashes[self.rows])
        shapes = [column.shape for column in dataset.columns]
        if any(f.names_files and f.column.shape not in shapes for f in incumbent.model.features):
            # Resized pixels hash anew, so go by the files' names.
            sources = KnownRows.of(dataset, self.split).rows["source"]
            seen |= known.trained_on(sources[self.rows], "source")
        # A test row that the data itself puts among the training rows too favours the new model.
        tested = len(self.split.test)
        pool = np.concatenate([self.split.train, self.split.validation])
        if dataset.times is None:
            seen[:tested] |= np.isin(dataset.row_hashes[self.split.test], dataset.row_hashes[pool])
        return seen

    def _decay(
        self,
        incumbent: Incumbent,
        own_place: int,
        place: int,
        answers: Answers,
        arrived: np.ndarray,
    ) -> list[str]:
        """`arrived` are the places among its answers of the rows that came after its release."""
        judge, stored = self.judges[place], incumbent.metrics[own_place]
        then = (stored.get("retrained") or stored["test"]).get(judge.metric)
        if then is None or len(arrived) < FEWEST_ROWS:
            return []
        samples = resample(self.dataset, self.rows[self._known(place)][arrived])
        now, *resampled = answers.take(arrived).resampled(judge.metric, samples)
        # The score that it was released with had its own luck.
        error = np.nanstd(resampled) * (1 + len(arrived) / stored["rows"]["test"]) ** 0.5
        if not cost(judge.metric, now - then) > Z_95 * error:
            return []
        name = f" for {judge.target.name!r}" * (len(self.judges) > 1)
        return [
            f"Release {incumbent.number} has decayed{name}: its {METRIC_NAMES[judge.metric]} is "
            f"{figure(now, like=then)} on the {len(arrived):,} rows that have arrived since, and "
            f"was {figure(then)}."
        ]

    def _answers(
        self, model: Model, outputs: list[np.ndarray], place: int, own_place: int | None = None
    ) -> Answers:
        """A model's answers for the rows by its own decision rule, in today's classes."""
        own_place = place if own_place is None else own_place
        judge, head, known = self.judges[place], model.heads[own_place], self._known(place)
        truth = self.dataset.truths[place][self.rows[known]]
        decision = decision_for(model, own_place, self.dataset, self.rows[known])
        answers = head.target.answers(outputs[own_place][known], truth, decision)
        return judge.of_rows(self.rows[known]).staked(judge.target.adopted(head.target, answers))


def _check_labels(changed: np.ndarray) -> None:
    if len(changed) >= _FEWEST_KNOWN_ROWS and changed.mean() > MOST_RELABELLED:
        raise FourfoldError(
            f"Of {len(changed):,} rows that were in its data too, {changed.mean():.0%} "
            "have another target value now. Check the labels."
        )
