"""Why a row got its prediction: the columns, words or regions that moved it most.

An effect is how far a part moved the probability of the predicted class, or the predicted value,
against a stand-in that says nothing: a column's typical value, no word, or a plain background.
Whole columns are weighed together, and then the parts of each text or image, with the rest of the
row as it is.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..data.encoder import Encoder
from ..data.rows import Rows, take_cells
from ..features.feature import Feature, Parts, Reason
from ..files.cells import Cells, Coded
from .attribution import Plan, leave_one_out, plan_for

_MOST_REASONS = 5
_NOISE = 1e-6  # of the score; float32 sums move by this much from batch to batch
_BLOCK_CELLS = 1 << 20

# Variants' scores (variants, targets), from a row's number for each, and the cells that differ.
Score = Callable[[np.ndarray, dict[str, Cells]], np.ndarray]
Found = Iterator[tuple[int, int, Reason]]  # each with its row and its target
Strongest = Callable[[Plan, np.ndarray], Iterator[tuple[int, int, float]]]


def reasons_for(
    encoder: Encoder,
    rows: Rows,
    scores: Callable[[Rows], list[np.ndarray]],
    focus: list[np.ndarray],
) -> list[np.ndarray]:
    """For each target and row a list, the strongest first. `focus` picks each row's score."""

    def score(origins: np.ndarray, changed: dict[str, Cells]) -> np.ndarray:
        others = rows.columns.keys() - changed.keys()
        variants = Rows(changed | {name: take_cells(rows[name], origins) for name in others})
        picked = [
            each.reshape(len(origins), -1)[np.arange(len(origins)), chosen[origins]]
            for each, chosen in zip(scores(variants), focus, strict=True)
        ]
        return np.column_stack(picked)

    whole = [feature for feature in encoder.features if not feature.has_parts]
    strongest = partial(_strongest, [bool(target.classes) for target in encoder.targets])
    sources = [_by_column(whole, rows, score, strongest, encoder.chunk_rows)] if whole else []
    sources += [_by_part(f, rows, score, strongest) for f in encoder.features if f.has_parts]
    found: list[list[list[Reason]]] = [[[] for _ in range(len(rows))] for _ in focus]
    for source in sources:
        for row, target, reason in source:
            found[target][row].append(reason)
    return [np.fromiter(map(_leading, each), object, len(rows)) for each in found]


def _leading(reasons: list[Reason]) -> list[Reason]:
    return sorted(reasons, key=lambda reason: -abs(reason["effect"]))[:_MOST_REASONS]


def _by_column(
    features: list[Feature], rows: Rows, score: Score, strongest: Strongest, at_once: int
) -> Found:
    plan = plan_for(len(features))
    step, count = max(1, _BLOCK_CELLS // plan.kept.size), len(plan.kept)
    stand_ins = [feature.read_values([feature.typical]) for feature in features]
    for start in range(0, len(rows), step):
        block = np.arange(start, min(start + step, len(rows)))
        cells = [take_cells(rows[feature.name], block) for feature in features]
        pools = [*map(_with_last, cells, stand_ins, strict=False)]
        scores, total = [], len(block) * count
        # One row of a very wide table has more variants than can be held.
        for piece in np.split(np.arange(total), range(at_once, total, at_once)):
            picks = np.where(plan.kept[piece % count].T, piece // count, len(block))
            changed = {f.name: pool[p] for f, pool, p in zip(features, pools, picks, strict=True)}
            scores.append(score(block[piece // count], changed))
        values = [feature.values(each) for feature, each in zip(features, cells, strict=True)]
        for place, own in enumerate(np.vstack(scores).reshape(len(block), count, -1)):
            for target, part, effect in strongest(plan, own):
                name, value = features[part].name, values[part][place]
                yield (
                    start + place,
                    target,
                    Reason(column=name, name=name, value=value, effect=effect),
                )


def _by_part(feature: Feature, rows: Rows, score: Score, strongest: Strongest) -> Found:
    def scores(row: int, parts: Parts, plan: Plan) -> np.ndarray:
        step = max(1, _BLOCK_CELLS // parts.size)  # a long text's variants can't all be held
        blocks = (plan.kept[start : start + step] for start in range(0, len(plan.kept), step))
        return np.vstack(
            [
                score(np.full(len(kept), row), {feature.name: parts.variants(kept)})
                for kept in blocks
            ]
        )

    def weigh(row: int, parts: Parts) -> np.ndarray:
        plan = leave_one_out(len(parts.names))
        sizes = np.abs([plan.effects(each) for each in scores(row, parts, plan).T])
        return (sizes / np.maximum(sizes.max(axis=1, keepdims=True), 1e-30)).max(axis=0)

    for row in range(len(rows)):
        parts = feature.parts(take_cells(rows[feature.name], np.array([row])), partial(weigh, row))
        if parts.names:
            plan = plan_for(len(parts.names), are_slow=parts.are_slow, are_words=parts.are_words)
            for target, part, effect in strongest(plan, scores(row, parts, plan)):
                name, value = parts.names[part], parts.values[part]
                yield (
                    row,
                    target,
                    Reason(column=feature.name, name=name, value=value, effect=effect),
                )


def _with_last(cells: Any, last: Any) -> Cells:
    if isinstance(cells, Coded):
        return Coded(np.append(cells.codes, len(cells.values)), [*cells.values, *last.tolist()])
    return np.concatenate([cells, last])


def _strongest(
    are_probabilities: list[bool], plan: Plan, scores: np.ndarray
) -> Iterator[tuple[int, int, float]]:
    """Each target's leading parts, with their effects."""
    for target, own in enumerate(scores.T):
        effects = plan.effects(own, are_probabilities=are_probabilities[target])
        effects[~np.isfinite(effects)] = 0
        noise = _NOISE * min(float(np.abs(own).max()), max(1.0, float(np.ptp(own))))
        for part in np.argsort(-np.abs(effects), kind="stable")[:_MOST_REASONS].tolist():
            if abs(effects[part]) > noise:
                yield target, part, float(effects[part])


def subject(encoder: Encoder, reason: Reason) -> str:
    return encoder.by_name[reason["column"]].subject(reason, alone=len(encoder.features) == 1)


def amount(reason: Reason) -> str:
    effect = reason["effect"]
    if 1e-9 < abs(effect) < 1e-4:  # where `g` would give an exponent
        return np.format_float_positional(effect, 2, fractional=False, sign=True)
    return f"{effect:+.0f}" if 10 <= abs(effect) < 1e12 else f"{effect:+.2g}"


def in_words(encoder: Encoder, reasons: list[Reason]) -> str:
    return "; ".join(f"{subject(encoder, reason)} ({amount(reason)})" for reason in reasons)
