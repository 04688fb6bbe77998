"""Targets that would give a model or its scores no meaning: wild values, placeholders and sums."""

import json
import re

import numpy as np

from ..core.errors import FourfoldError, SettingError
from ..core.wording import cell_text
from ..files.places import Places
from ..targets.target import Target

_SENTINEL = re.compile(r"-1|-?9{2,}(\.9+)?|-?(32767|32768|65535|2147483647|2147483648)")
_WILD_GAP, _WILD_SHARE = 100, 0.05
_FEWEST_VALUES = 5
_SAMPLE_ROWS, _MOST_TERMS = 2000, 200
_BY_CHANCE = 1e-9


def check_wild_values(target: Target, truth: np.ndarray, places: Places) -> None:
    """A long tail thins out by degrees. A wild value stands far off from all the others."""
    if not target.is_amount:
        return
    ordered = np.sort(truth)[: np.count_nonzero(target.known(truth))]
    for sign, side in ((1, ordered), (-1, ordered[::-1])):
        if (first := _first_wild(side)) is None:
            continue
        rows = np.flatnonzero(sign * truth >= sign * side[first])
        values = [f"{value:.15g}" for value in np.unique(truth[rows])[:10]]
        ends = " to ".join(cell_text(float(end)) for end in sorted(side[[0, first - 1]]))
        raise FourfoldError(
            f"The target {target.name!r} is {', '.join(values[:3])} in {len(rows):,} row(s) "
            f"({_some(places, rows)}), and otherwise runs from {ends}. Correct those rows. If they "
            f"have no value, add `missing: [{', '.join(values)}]` under data. If they are real, "
            f"add `keep: [{json.dumps(target.name, ensure_ascii=False)}]` there."
        ).mended_by("data.missing", "data.keep")


def _first_wild(side: np.ndarray) -> int | None:
    """Where the wild values start, among values that are in order towards one extreme."""
    tail = np.arange(len(side) - max(int(_WILD_SHARE * len(side)), 1), len(side))
    wild = tail[np.abs(side[tail] - side[tail - 1]) > _WILD_GAP * np.abs(side[tail - 1] - side[0])]
    starts = wild[:1].tolist()
    # A number that programs write for "none" needs a smaller gap, above all if it recurs.
    if _SENTINEL.fullmatch(f"{side[-1]:.15g}") and (first := int(np.argmax(side == side[-1]))):
        gap = 1 if first < len(side) - 1 else 5
        starts += [first] * bool(
            abs(side[-1] - side[first - 1]) > gap * abs(side[first - 1] - side[0])
        )
    varied = (
        start for start in starts if np.count_nonzero(np.diff(side[:start])) >= _FEWEST_VALUES
    )
    return min(varied, default=None)


def check_placeholders(
    target: Target,
    truth: np.ndarray,
    train: np.ndarray,
    held_out: np.ndarray,
    part: str,
    *,
    is_given: bool,
) -> None:
    """Rows whose answer isn't known yet are often all given one value, such as -1 or 0.

    Unless the data gave these rows their part, only a value that training lacks is suspect.
    """
    if len(held_out) < _FEWEST_VALUES or (truth[held_out] != truth[held_out[0]]).any():
        return
    value = truth[held_out[:1]]
    share = np.mean((truth[train] == value).reshape(len(train), -1).all(axis=1))
    if share == 0 or (is_given and share ** len(held_out) < _BY_CHANCE):
        written = cell_text(target.written(value).tolist()[0])
        raise FourfoldError(
            f"The target {target.name!r} is {written!r} in all {len(held_out):,} {part} rows and "
            f"in {share:.0%} of the training rows, so it looks like a placeholder. Leave those "
            "cells blank, or take the rows out, and use `fourfold predict` for them."
        )


def sample_of(truth: np.ndarray) -> np.ndarray:
    """The rows in which `check_sums` looks."""
    spread = np.arange(0, len(truth), len(truth) // _SAMPLE_ROWS + 1)
    return spread[~np.isnan(truth[spread])]


def check_sums(target: Target, truth: np.ndarray, columns: dict[str, np.ndarray]) -> None:
    """Stop if an amount is some columns added and subtracted, in nearly all the rows given."""
    if len(columns) < 2 or not len(truth):
        return
    names, matrix = np.array(list(columns)), np.column_stack(list(columns.values()))
    is_filled = np.isnan(matrix).mean(axis=0) <= 0.2
    complete = ~np.isnan(matrix[:, is_filled]).any(axis=1)
    # A blank may hide its part of the sum, or stand for none.
    for rows in [complete, slice(None)][: 1 + (not complete.all())]:
        signs = _signs(np.nan_to_num(matrix[rows]), truth[rows])
        if np.count_nonzero(signs) > 1:
            terms = sorted(
                zip(signs[signs != 0], names[signs != 0].tolist(), strict=True), key=lambda t: -t[0]
            )
            formula = " ".join(f"{'+' if sign > 0 else '-'} {name}" for sign, name in terms[:8])
            quoted = ", ".join(json.dumps(name, ensure_ascii=False) for _, name in terms)
            raise SettingError(
                "data.target",
                f"is {target.name!r}, which is only {formula.removeprefix('+ ')}, so "
                f"the scores would mean nothing. Under data, add `drop: [{quoted}]` to leave them "
                f"out, or `keep: [{quoted}]` if they will really be known when you predict.",
            ).mended_by("data.drop", "data.keep")


def _signs(matrix: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """1, -1 or 0 for each column, and all 0 where no such sum gives the truth."""
    signs = np.zeros(matrix.shape[1])
    if len(truth) < 20 or not np.ptp(truth):
        return signs
    centred = np.clip(matrix, -1e100, 1e100)
    centred = centred - centred.mean(axis=0)
    sizes = np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    units = centred / sizes
    used = np.argsort(-np.abs(truth @ units), kind="stable")[: min(_MOST_TERMS, len(truth) // 2)]
    used = used[np.abs(np.linalg.qr(units[:, used]).R.diagonal()) > 1e-7]  # no column twice
    rows = np.arange(len(truth))
    for _ in range(2):  # the second time without the rows that fit worst, which may be typos
        design = np.column_stack([units[rows][:, used], np.ones(len(rows))])
        solution = np.linalg.lstsq(design, truth[rows])[0]
        rows = rows[np.argsort(np.abs(design @ solution - truth[rows]))[: int(0.9 * len(rows))]]
        signs[used] = np.clip(np.rint(solution[:-1] / sizes[used]), -1, 1)
    rest = truth - centred @ signs
    is_exact = np.abs(rest - np.median(rest)) <= 0.005 * np.abs(truth - np.median(truth)).mean()
    # Where the target is mostly one value, the rows that differ from it must fit too.
    fits = is_exact.mean() >= 0.95 and is_exact[truth != np.median(truth)].mean() >= 0.9
    return signs * fits


def _some(places: Places, rows: np.ndarray) -> str:
    return "; ".join(map(places.describe, rows[:3].tolist())) + "; and others" * (len(rows) > 3)
