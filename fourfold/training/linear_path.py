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

_MOST_CELLS = 20_000_000  # stored in the matrix, of which each takes about 50 bytes to solve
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
        rows = np.sort(order[: _MOST_CELLS // (1 + layout.features + ngrams // len(sample))])
        present = {name: presence(train.inputs[name], size, rows) for name, size in sizes.items()}
        self._texts = {name: TfIdf(each) for name, each in present.items()}
        blocks = self._blocks(train, rows, present)
        self._ends = dict(
            zip(blocks, np.cumsum([b.shape[1] for b in blocks.values()]), strict=True)
        )
        matrix: Any = sparse.csr_array(side_by_side(list(blocks.values())))
        del present, blocks
        self._text_columns = sum(len(each.kept) for each in self._texts.values())
        self.weights = np.zeros((matrix.shape[1], layout.outputs), np.float32)
        self.intercepts = np.zeros(layout.outputs, np.float32)
        for place, (target, span) in enumerate(zip(layout.targets, layout.spans, strict=True)):
            known = np.flatnonzero(weights := row_weights[rows, place])
            own = matrix if len(known) == len(rows) else matrix[known]
            wanted = target.wanted(train.truths[place][rows[known]])
            for output, goal in enumerate(wanted.T, span.start):
                self._solve(output, own, goal, weights[known], target.is_amount)

    def _blocks(self, examples: Examples, rows: np.ndarray, present: dict[str, Any]) -> dict:
        layout, inputs = self._layout, examples.inputs
        blocks = {name: tfidf(present[name]) for name, tfidf in self._texts.items()}
        for name, size in layout.sizes("levels").items():
            blocks[name] = presence(inputs[name], size, rows)
        if width := layout.features - layout.flags:
            blocks["features"] = take(inputs["features"], rows)[:, :width] * _FEATURE_SCALE
        return blocks

    def _solve(
        self, output: int, matrix: Any, goal: np.ndarray, weights: np.ndarray, is_amount: bool
    ) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC, LinearSVR

        options = {"dual": True, "tol": 0.05, "max_iter": 100, "random_state": 0}
        scale = np.ones(matrix.shape[1])
        for name, size in self._layout.sizes("levels").items():
            span = slice(self._ends[name] - size, self._ends[name])
            scale[span] = np.interp(_likeness(matrix[:, span], goal), (0, 1), _LEVEL_SCALES)
        if is_amount:
            solver = LinearSVR(C=0.35, loss="squared_epsilon_insensitive", **options)
        elif goal.all() or not goal.any():
            self.intercepts[output] = 1 if goal.any() else -1
            return
        else:
            solver, texts = LinearSVC(C=2.0, **options), slice(self._text_columns)
            present = type(matrix)(
                (np.ones(matrix.nnz, "f"), matrix.indices, matrix.indptr), matrix.shape
            )
            inside, outside = ((side.astype("f") @ present)[texts] + 1 for side in (goal, ~goal))
            scale[texts] = np.sqrt(np.abs(np.log(inside / inside.sum() * outside.sum() / outside)))
        scaled = (matrix.data * scale[matrix.indices], matrix.indices, matrix.indptr)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            solver.fit(type(matrix)(scaled, matrix.shape), goal, weights)
        self.weights[:, output] = solver.coef_.ravel() * scale
        self.intercepts[output] = np.ravel(solver.intercept_)[0]

    def logits(self, examples: Examples) -> np.ndarray:
        sizes = self._layout.sizes("ngrams")

        def of(rows: np.ndarray) -> np.ndarray:
            present = {n: presence(examples.inputs[n], size, rows) for n, size in sizes.items()}
            blocks = self._blocks(examples, rows, present)
            return side_by_side(list(blocks.values())) @ self.weights + self.intercepts

        count = len(examples)
        return np.vstack([*map(of, np.array_split(np.arange(count), count // _ROWS_AT_ONCE + 1))])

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
