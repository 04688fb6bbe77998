"""Encoded rows, in memory or mapped from disk, and their sizes."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import take
from ..targets.target import Target

Inputs = dict[str, np.ndarray]


@dataclass(frozen=True)
class Layout:
    """What an encoder hands to a network. An input whose size is 0 is absent.

    | input | array | holds |
    | --- | --- | --- |
    | `features` | float32 (rows, features) | scaled numbers, then indicators, then words' flags |
    | `categories` | int32 (rows, categories) | ids into one table shared by all columns |
    | `crosses` | int32 (rows, crosses) | ids of pairs of categories, in one table too |
    | `tokens` | int32 (rows, length) | a text's words from the left, then 0s; 1 is unknown |
    | `ngrams` | int32 (rows, width) | a text's distinct hashed n-grams, then 0s |
    | `levels` | int32 (rows, 1) | a category's id, rare ones included; 0 is unknown |
    | `pixels` | uint8 (rows, height, width, channels) | 0 to 255 |
    | `vectors` | float32 (rows, width) | from a pretrained encoder, centred, of a length near 1 |

    The last five are a column's own. A second column's are `tokens_2` and so on.
    """

    targets: list[Target]
    features: int = 0
    numbers: int = 0  # how many of the leading features are continuous
    flags: int = 0  # how many of the last features come from texts
    categories: int = 0
    category_ids: int = 0
    crosses: int = 0
    cross_ids: int = 0
    arrays: dict[str, Any] = field(default_factory=dict)  # their counts of ids, or their shapes
    number_places: dict[str, int] = field(default_factory=dict)  # of each column in `features`

    @cached_property
    def spans(self) -> list[slice]:
        """Each target's columns of the network's output."""
        ends = accumulate((target.width for target in self.targets), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def outputs(self) -> int:
        return self.spans[-1].stop

    @property
    def has_table(self) -> bool:
        return self.features > self.flags or self.categories > 0

    @property
    def has_towers(self) -> bool:
        return bool(self.sizes("tokens") or self.sizes("pixels"))

    @property
    def is_mixed(self) -> bool:
        """Whether a column that a tower reads stands beside any other."""
        towers = len(self.sizes("tokens")) + len(self.sizes("pixels"))
        return towers > 1 or bool(towers and (self.features or self.categories))

    def decoded(self, outputs: np.ndarray) -> list[np.ndarray]:
        """Each target's outputs, in its own units."""
        return [
            t.decode(outputs[:, span]) for t, span in zip(self.targets, self.spans, strict=True)
        ]

    def sizes(self, kind: str) -> dict[str, Any]:
        return {name: size for name, size in self.arrays.items() if kind_of(name) == kind}


def kind_of(input_name: str) -> str:
    return input_name.partition("_")[0]


def is_padded(input_name: str) -> bool:
    """Such an input is as wide as its longest row, and at least 1."""
    return kind_of(input_name) in ("tokens", "ngrams", "levels")


def trimmed(input_name: str, array: np.ndarray) -> np.ndarray:
    """Without the padding that none of these rows needs."""
    if not is_padded(input_name):
        return array
    used = np.flatnonzero(array.any(axis=0))
    return np.ascontiguousarray(array[:, : used[-1] + 1 if len(used) else 1])


def text_lengths(inputs: Inputs) -> np.ndarray | None:
    """Each row's count of words that are read in order, where any are."""
    if not (texts := [array for name, array in inputs.items() if kind_of(name) == "tokens"]):
        return None
    blocks = np.array_split(np.arange(len(texts[0])), len(texts[0]) // 8192 + 1)
    counts = [[np.count_nonzero(take(each, rows), axis=1) for each in texts] for rows in blocks]
    return np.hstack(counts).sum(axis=0)


def goals_of(targets: list[Target], truths: list[np.ndarray]) -> np.ndarray:
    """The targets as standardised columns, for judging inputs by what they tell."""
    columns = []
    for target, truth in zip(targets, truths, strict=True):
        if (known := target.known(truth)).any():
            signals = target.signals(truth[known])
            columns.append(np.zeros((len(truth), signals.shape[1])))
            columns[-1][known] = (signals - signals.mean(0)) / np.maximum(signals.std(0), 1e-9)
    return np.hstack(columns)


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    truths: list[np.ndarray]  # for each target, as it encodes them
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.truths[0])

    def take(self, rows: np.ndarray) -> Examples:
        inputs = {name: take(array, rows) for name, array in self.inputs.items()}
        weights = None if self.weights is None else self.weights[rows]
        return Examples(inputs, [truth[rows] for truth in self.truths], weights)

    @classmethod
    def open(cls, folder: Path) -> Examples:
        """Map a folder that holds an `.npy` file for each input, and `truths/`."""
        inputs = {path.stem: np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy"))}
        truths = {path.stem: np.load(path) for path in sorted(folder.glob("truths/*.npy"))}
        weights = truths.pop("weights", None)
        return cls(inputs, list(truths.values()), weights)
