"""A photo at two sizes in one array: small for a tower, and detailed for a pretrained encoder.

The small view is just what the column would hold with no encoder, so naming one changes neither
a row's hash nor its part of the split. The detailed view's pixels follow it, as further lines.
"""

import math
from collections.abc import Sequence

import numpy as np


class Views:
    def __init__(self, small: Sequence[int], detail: Sequence[int]) -> None:
        """`small` is (height, width, channels). `detail` is (height, width), or empty."""
        height, width, channels = small
        self.shapes = [(height, width, channels)]
        if detail:
            self.shapes.append((detail[0], detail[1], channels))
        lines = -(-math.prod(detail) // width) if detail else 0
        self.cell_shape = height + lines, width, channels

    def packed(self, views: Sequence[np.ndarray]) -> np.ndarray:
        """From a batch of pictures in each of `shapes`."""
        if len(views) == 1:
            return views[0]
        flat = np.hstack([each.reshape(len(each), math.prod(each.shape[1:])) for each in views])
        spare = math.prod(self.cell_shape) - flat.shape[1]
        return np.pad(flat, ((0, 0), (0, spare))).reshape(-1, *self.cell_shape)

    def small(self, cells: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(cells[:, : self.shapes[0][0]])

    def detailed(self, cells: np.ndarray) -> np.ndarray:
        if len(self.shapes) == 1:
            return cells
        start, size = map(math.prod, self.shapes)
        flat = cells.reshape(len(cells), math.prod(self.cell_shape))
        return flat[:, start : start + size].reshape(-1, *self.shapes[1])
