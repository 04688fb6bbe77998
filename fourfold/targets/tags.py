"""A target of any number of tags. The truth is a row of 0s and 1s, or of -1s."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import listing
from ..core.hashing import digest
from ..core.wording import METRIC_NAMES, code_spans, shortened
from ..files.cells import as_text, tidy
from .answers import Answers, Json
from .calibration import calibrate
from .class_scores import ClassAnswers, log_losses
from .classes import TwoClasses
from .decision import Decision
from .labels import Labels, sigmoid
from .resampling import Samples
from .target import Headline, Target, places
from .thresholds import choose_threshold

if TYPE_CHECKING:
    from ..params.evaluate import EvaluateSettings

SEPARATORS = ";|,"
_THRESHOLDS = np.arange(1, 20) / 20


def is_list(text: str) -> bool:
    return text[:1] + text[-1:] in ("[]", "{}")


def tags_in(cell: Any, separator: str) -> list[str]:
    """A list as JSON, Python or DuckDB writes it, or tags between separators."""
    text = as_text(cell).strip()
    if is_list(text):
        with suppress(ValueError, RecursionError):
            return [tag for each in json.loads(text) if (tag := tidy(each))]
        found = re.findall(r"""\s*(?:'(.*?)'|"(.*?)"|([^,]+?))\s*(?:,|$)""", text[1:-1])
        return [tag for parts in found if (tag := tidy("".join(parts)))]
    return [tag for part in text.split(separator) if (tag := tidy(part))]


class TagAnswers(ClassAnswers):
    """All three arrays are (rows, tags). A row is right if all its tags are."""

    def losses(self) -> np.ndarray:
        return log_losses(np.where(self.truth == 1, self.scores, 1 - self.scores)).sum(axis=1)

    def are_right(self) -> np.ndarray:
        return (self.chosen == self.truth).all(axis=1)

    def counts(self, samples: Samples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        right, actual, given = (
            np.column_stack([samples.total(tag) for tag in each.T])
            for each in (self.chosen * self.truth, self.truth, self.chosen)
        )
        return right, actual, given

    def rankings(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return zip(self.truth.T == 1, self.scores.T, strict=True)

    def claims(self) -> tuple[np.ndarray, np.ndarray]:
        return self.pooled()

    def micro_f1(self, samples: Samples) -> np.ndarray:
        right = samples.total((self.chosen * self.truth).sum(axis=1))
        return 2 * right / samples.total(self.chosen.sum(axis=1) + self.truth.sum(axis=1))

    def macro_f1(self, samples: Samples) -> np.ndarray:
        """Over the tags that these rows have, in every resample alike."""
        right, actual, given = self.counts(samples)
        return np.nanmean((2 * right / (actual + given))[:, actual[0] > 0], axis=1)


@dataclass(frozen=True)
class Tags(Labels):
    task = asked_as = "tags"
    title = "a set of tags"
    answers_type = TagAnswers
    metrics = ("micro_f1", "macro_f1", "accuracy", "roc_auc", "average_precision", "log_loss")
    verdict_metric = "micro_f1"
    goals = ("micro_f1", "macro_f1")
    settings = ("calibrate", "threshold")
    pooling_note = " Tags are pooled."
    rare_advice = "Setting evaluate.optimize to macro_f1 gives rare tags their due."

    @property
    def width(self) -> int:
        return len(self.classes)

    def known(self, truth: np.ndarray) -> np.ndarray:
        return truth[:, 0] >= 0

    def wanted(self, truth: np.ndarray) -> np.ndarray:
        return truth == 1

    def reading_notes(self, truth: np.ndarray) -> list[str]:
        bare = np.count_nonzero(~truth.any(axis=1))
        note = (
            f"{bare:,} row(s) have no tag in {self.name!r}. Where the tags aren't known, write NA."
        )
        return [note] if bare else []

    def sizes(self, truth: np.ndarray) -> np.ndarray:
        return np.count_nonzero(truth == 1, axis=0)

    def strata(self, truth: np.ndarray) -> np.ndarray | None:
        """Each row's rarest tag."""
        order = np.argsort(self.sizes(truth), kind="stable")
        has = truth[:, order] == 1
        return np.where(has.any(axis=1), order[has.argmax(axis=1)], self.width)

    def marks(self, truth: np.ndarray, other: Target) -> np.ndarray:
        """Tags that `other` lacks change nothing, so that a new tag is no relabelling."""
        codes = np.array([digest(str(tag)) >> 24 for tag in self.classes], float)
        codes *= places(self.classes, other.classes) >= 0
        return np.where(self.known(truth), (truth == 1) @ codes, np.nan)

    def simple_parts(self, truth: np.ndarray) -> list[tuple[Target, np.ndarray]]:
        return [(TwoClasses(self.name, [0, 1]), each.astype(np.int32)) for each in truth.T]

    def row_weights(self, truth: np.ndarray, by_label: str | dict[str, float]) -> np.ndarray:
        """The mean of the weights of a row's tags."""
        counts, total = truth.sum(axis=1), truth @ self.label_weights(truth, by_label)
        return np.where(counts, total / np.maximum(counts, 1), 1).astype(np.float32)

    def losses(self, ops: Any, truth: Any, logits: Any) -> tuple[Any, Any]:
        wanted = ops.cast(truth, "float32")[:, None]
        hits = ops.cast(ops.all((logits > 0) == (wanted > 0.5), -1), "float32")
        return ops.sum(self.focused(ops, ops.softplus(logits) - logits * wanted), -1), hits

    def decide(
        self, outputs: np.ndarray, truth: np.ndarray, settings: EvaluateSettings, weighted: bool
    ) -> Decision:
        columns = [(outputs[:, [tag]], truth[:, tag].astype(np.intp)) for tag in range(self.width)]
        each = [calibrate(*column) if settings.calibrate else Decision() for column in columns]
        if settings.threshold is not None or not len(truth):
            return Decision(tags=[replace(d, threshold=settings.threshold or 0.5) for d in each])
        at_least_one = bool(truth.any(axis=1).all())
        if self._goal(settings) == "macro_f1":
            thresholds = [
                choose_threshold("f1", decision.probabilities(own), known, (1, 1))
                for decision, (own, known) in zip(each, columns, strict=True)
            ]
            tags = [replace(d, threshold=t) for d, t in zip(each, thresholds, strict=True)]
            return Decision(tags=tags, at_least_one=at_least_one)
        # Micro F1 pools the tags, so one threshold serves them all. Of equals, the middle one.
        scores = self.scores(outputs, Decision(tags=each))
        candidates = [
            Decision(tags=[replace(d, threshold=shared) for d in each], at_least_one=at_least_one)
            for shared in sorted(_THRESHOLDS.tolist(), key=lambda shared: abs(shared - 0.45))
        ]
        merits = [
            TagAnswers(truth, scores, self.choose(scores, d)).score("micro_f1") for d in candidates
        ]
        return candidates[int(np.argmax(np.nan_to_num(merits)))]

    def _goal(self, settings: EvaluateSettings) -> str:
        metric = settings.metric_of(self.name)
        return settings.optimize or (metric if metric in self.goals else self.verdict_metric)

    def scores(self, outputs: np.ndarray, decision: Decision) -> np.ndarray:
        scores = outputs.astype(np.float64)
        if not decision.is_calibrated:
            return scores
        # A float32 sigmoid rounds to 1 within 3e-8 of it, and that must not read as certainty.
        logits = np.log(np.maximum(scores, 1e-30) / np.maximum(1 - scores, 3e-8))
        temperatures, offsets = np.array([(d.temperature, d.offset) for d in decision.tags]).T
        return sigmoid(logits / temperatures + offsets)

    def choose(self, scores: np.ndarray, decision: Decision) -> np.ndarray:
        chosen = scores > ([each.threshold for each in decision.tags] or 0.5)
        if decision.at_least_one:
            chosen[np.arange(len(scores)), scores.argmax(axis=1)] |= ~chosen.any(axis=1)
        return chosen.astype(np.int8)

    def focus(self, scores: np.ndarray, decision: Decision) -> np.ndarray:
        return scores.argmax(axis=1)

    def adopted(self, other: Target, answers: Answers) -> Answers:
        # Place -1 is an added column of zeros, for a tag that the other never knew.
        order = places(self.classes, other.classes)
        scores, chosen = (
            np.pad(x, [(0, 0), (0, 1)])[:, order] for x in (answers.scores, answers.chosen)
        )
        return replace(answers, scores=scores, chosen=chosen)

    def written(self, chosen: np.ndarray) -> np.ndarray:
        names = np.array([str(tag) for tag in self.classes], object)
        return np.array([";".join(names[row == 1]) for row in chosen], object)

    def json_schema(self) -> Json:
        return {"type": "string", "description": "The chosen tags, with ; between them."}

    def counted(self, predictions: list[Any]) -> list[Any]:
        return [tag for each in predictions for tag in each.split(";") if tag]

    def phrase(self) -> str:
        return f"any of {self.width:,} tags: {listing(self.classes)}"

    def headline(self, cells: list[Any], decision: Decision) -> Headline:
        return (
            super()
            .headline(cells, decision)
            ._replace(answer=cells[0].replace(";", ", ") or "no tag")
        )

    def in_card(self, decision: Decision) -> str:
        return f"Any of {code_spans(self.classes)}, with a probability for each. {_rule(decision)}."

    def shown(self, answers: Answers) -> list[tuple[str, str]]:
        actual, chosen = (
            [shortened(tags.replace(";", ", "), 80) or "no tag" for tags in self.written(each)]
            for each in (answers.truth, answers.chosen)
        )
        return [*zip(actual, chosen, strict=True)]

    def decision_note(self, decision: Decision, settings: EvaluateSettings, summary: Json) -> str:
        rows = summary["held_out_rows"]
        aim = f", which gave the held-out rows a good {METRIC_NAMES[self._goal(settings)]}"
        chosen = _rule(decision) + aim * bool(rows and settings.threshold is None)
        fallback = " A row with no tag that likely gets its likeliest." * decision.at_least_one
        return f"{chosen}.{fallback} {self.calibration_note(decision, settings, rows)}"


def _rule(decision: Decision) -> str:
    low, high = (f"{end(d.threshold for d in decision.tags):.2g}" for end in (min, max))
    above = low if low == high else f"its own threshold, from {low} to {high}"
    return f"A tag is chosen when its probability is above {above}"
