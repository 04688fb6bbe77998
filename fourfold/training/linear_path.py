"""Fitting the linear path over texts' n-grams and the table's columns.

The fit is convex, so a solver finds in seconds what gradient steps over millions of weights would
take many epochs to approach. N-grams are weighted by how unevenly they fall among the classes (Wang
and Manning, 2012).
"""

import warnings
from typing import Any

import keras
import numpy as np
from scipy import sparse

from ..core.arrays import take
from ..data.examples import Examples, Layout
from ..data.sparse import TfIdf, presence, side_by_side
from ..targets.target import Target

# A stored cell takes about 60 bytes to solve, so larger data is fitted in shards, and averaged.
_SHARD_CELLS, _MOST_SHARDS = 14_000_000, 5
_ROWS_AT_ONCE = 4096
# A text's weights have a length of 1. These put the table's columns on a like footing.
_FEATURE_SCALE = 0.2
_LEVEL_SCALES = (0.2, 2.5)  # where the rows of a category have nothing, and everything, in common


class LinearPath:
    def __init__(self, layout: Layout, train: Examples, row_weights: np.ndarray) -> None:
        self._layout, sizes = layout, layout.sizes("ngrams")
        order = np.random.default_rng(0).permutation(len(train))
        sample = order[:_ROWS_AT_ONCE]
        ngrams = sum(np.count_nonzero(take(train.inputs[name], sample)) for name in sizes)
        most = max(_SHARD_CELLS // (1 + layout.features + ngrams // len(sample)), 1)
        used = order[: most * _MOST_SHARDS]
        shards = [np.sort(rows) for rows in np.array_split(used, -(-len(used) // most))]
        self._texts = {
            name: TfIdf(presence(train.inputs[name], size, rows) for rows in shards)
            for name, size in sizes.items()
        }
        fits = (self._fit(train, rows, row_weights) for rows in shards)
        self.weights, self.intercepts = next(fits)
        for weights, intercepts in fits:
            self.weights += weights
            self.intercepts += intercepts
        self.weights /= len(shards)
        self.intercepts /= len(shards)

    def _fit(
        self, train: Examples, rows: np.ndarray, row_weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        layout, blocks = self._layout, self._blocks(train, rows)
        self._ends = dict(
            zip(blocks, np.cumsum([b.shape[1] for b in blocks.values()]), strict=True)
        )
        matrix: Any = sparse.csr_array(side_by_side(list(blocks.values())))
        del blocks
        self._text_columns = sum(len(each.kept) for each in self._texts.values())
        slopes = np.zeros((matrix.shape[1], layout.outputs), np.float32)
        intercepts = np.zeros(layout.outputs, np.float32)
        for place, (target, span) in enumerate(zip(layout.targets, layout.spans, strict=True)):
            known = np.flatnonzero(weights := row_weights[rows, place])
            own = matrix if len(known) == len(rows) else matrix[known]
            wanted = target.wanted(train.truths[place][rows[known]])
            for output, goal in enumerate(wanted.T, span.start):
                solved = self._solve(own, goal, weights[known], target)
                slopes[:, output], intercepts[output] = solved
        return slopes, intercepts

    def _blocks(self, examples: Examples, rows: np.ndarray) -> dict:
        layout, inputs = self._layout, examples.inputs
        sizes = layout.sizes("ngrams")
        blocks = {n: tfidf(presence(inputs[n], sizes[n], rows)) for n, tfidf in self._texts.items()}
        for name, size in layout.sizes("levels").items():
            blocks[name] = presence(inputs[name], size, rows)
        if width := layout.features - layout.flags:
            blocks["features"] = take(inputs["features"], rows)[:, :width] * _FEATURE_SCALE
        return blocks

    def _solve(
        self, matrix: Any, goal: np.ndarray, weights: np.ndarray, target: Target
    ) -> tuple[Any, float]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC, LinearSVR

        options = {"dual": True, "tol": 0.05, "max_iter": 100, "random_state": 0}
        scale = np.ones(matrix.shape[1])
        for name, size in self._layout.sizes("levels").items():
            span = slice(self._ends[name] - size, self._ends[name])
            scale[span] = np.interp(_likeness(matrix[:, span], goal), (0, 1), _LEVEL_SCALES)
        if target.is_amount:
            solver = LinearSVR(C=0.35, loss="squared_epsilon_insensitive", **options)
        elif goal.all() or not goal.any():
            return 0, 1 if goal.any() else -1
        else:
            solver, texts = LinearSVC(C=2.0, **options), slice(self._text_columns)
            present = type(matrix)(
                (np.ones(matrix.nnz, "f"), matrix.indices, matrix.indptr), matrix.shape
            )
            inside, outside = ((side.astype("f") @ present)[texts] + 1 for side in (goal, ~goal))
            scale[texts] = np.sqrt(np.abs(np.log(inside / inside.sum() * outside.sum() / outside)))
        scaled = (matrix.data * scale[matrix.indices], matrix.indices, matrix.indptr)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            target.fit_linear(solver, type(matrix)(scaled, matrix.shape), goal, weights)
        return solver.coef_.ravel() * scale, np.ravel(solver.intercept_)[0]

    def logits(self, examples: Examples) -> np.ndarray:
        parts = np.array_split(np.arange(len(examples)), len(examples) // _ROWS_AT_ONCE + 1)
        matrices = (side_by_side(list(self._blocks(examples, rows).values())) for rows in parts)
        return np.vstack([matrix @ self.weights for matrix in matrices]) + self.intercepts

    def copy_to(self, model: keras.Model) -> None:
        """All but the intercepts, which belong to the blend."""
        parts = np.split(self.weights, list(self._ends.values())[:-1])
        for name, part in zip(self._ends, parts, strict=True):
            [layer_weights] = model.get_layer(f"{name}_weights").weights
            table = np.zeros(layer_weights.shape, np.float32)
            if tfidf := self._texts.get(name):
                table[tfidf.kept] = part * tfidf.rarity[:, None]
                rarity = np.zeros((len(table), 1), np.float32)
                rarity[tfidf.kept, 0] = tfidf.rarity**2
                model.get_layer(f"{name}_rarity").set_weights([rarity])
            else:
                table[: len(part)] = part * (_FEATURE_SCALE if name == "features" else 1)
            layer_weights.assign(table)


def _likeness(levels: Any, goal: np.ndarray) -> float:
    """How alike the goals of rows in one category are: their intraclass correlation."""
    centred = goal - goal.mean(dtype=np.float64)
    sizes, sums, squares = (each @ levels for each in (np.ones(len(goal)), centred, centred**2))
    shared = sizes > 1
    products = ((sums**2 - squares)[shared] / (sizes[shared] - 1)).sum()
    # A few pairs can agree by chance, so some rows that agree with none are counted in.
    return float(products / max(squares[shared].sum() + 20 * centred.var(), 1e-12))
