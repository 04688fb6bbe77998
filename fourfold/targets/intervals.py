"""Sizing a regression's prediction intervals on held-out rows."""

import math

import numpy as np

from .decision import Decision

_MOST_BANDS = 10
# A band's width rests on the rows that fall outside it, and needs about this many to be steady.
_MISSES_IN_A_BAND = 20


def conformal_intervals(
    predicted: np.ndarray, targets: np.ndarray, coverage: float, *, are_centred: bool = True
) -> Decision:
    """Split conformal intervals for each band of predictions, as errors often grow with them.

    Unless the predictions `are_centred` among the true values, each end is sized by itself.
    """
    errors = np.abs(predicted - targets) if are_centred else targets - predicted
    share = coverage if are_centred else (1 + coverage) / 2
    if _rank(len(errors), share) > len(errors):
        return Decision(coverage=coverage)
    fewest = round(_MISSES_IN_A_BAND / (1 - coverage))
    ordered = np.sort(predicted)
    edges: list[float] = []
    below = 0
    for part in np.array_split(ordered, np.clip(len(errors) // fewest, 1, _MOST_BANDS))[:-1]:
        # Equal predictions share a band, which can leave the next one too few rows.
        through = int(np.searchsorted(ordered, part[-1], "right"))
        if min(through - below, len(errors) - through) >= fewest / 2:
            # Halfway, so that rounding can't move a prediction that recurs into another band.
            edges.append(float(ordered[through - 1 : through + 1].mean()))
            below = through
    bands = np.searchsorted(edges, predicted)
    each_band = [np.sort(errors[bands == band]) for band in range(len(edges) + 1)]
    highs = np.array([own[_rank(len(own), share) - 1] for own in each_band], float)
    if are_centred:
        return Decision(coverage=coverage, band_edges=edges, half_widths=highs.tolist())
    lows = np.array([own[-_rank(len(own), share)] for own in each_band], float)
    lows, highs = np.minimum(lows, 0), np.maximum(highs, 0)  # so that it holds the prediction
    widths, centres = ((highs - lows) / 2).tolist(), ((highs + lows) / 2).tolist()
    return Decision(coverage=coverage, band_edges=edges, half_widths=widths, centres=centres)


def _rank(rows: int, coverage: float) -> int:
    """Which of the rows' errors, from the smallest, a new row stays within with this chance."""
    return math.ceil(round((rows + 1) * coverage, 9))
