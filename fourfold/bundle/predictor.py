"""Predictions from raw input: the one path for Python, the command, the server and the page."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from ..data.cells import CellError
from ..data.dataset import Raw
from ..data.encoder import Encoder
from ..evaluation.decision import Decision
from ..examples import Inputs
from ..files import read_json
from .locate import locate
from .manifest import BACKGROUND, DECISION, ENCODER, ONNX, Manifest
from .network import OnnxNetwork
from .reasons import Explainer

REASONS = "reasons"

# Up to this many rows are encoded as records, which spares them the fixed costs of pandas.
_FEW_ROWS = 256
_BLOCK_ROWS = {"table": 32_768, "text": 2048, "image": 2048}


class NoAnswer(CellError):
    """The network overflowed on a row."""


@dataclass(frozen=True)
class Answers:
    columns: dict[str, np.ndarray]
    unseen: dict[str, int]
    """By column, the cells whose category training never saw."""

    def records(self) -> list[dict[str, Any]]:
        rows = zip(*(values.tolist() for values in self.columns.values()), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]


class Predictor:
    """A loaded bundle. Threads may share one."""

    def __init__(self, folder: Path) -> None:
        self.manifest = manifest = Manifest.open(folder)
        self.encoder = Encoder.load(manifest.checked(ENCODER))
        self.decision = Decision.load(manifest.checked(DECISION))
        self._network = OnnxNetwork(manifest.checked(ONNX))
        schema = self.encoder.schema
        background = read_json(manifest.checked(BACKGROUND)) if schema.kind == "image" else None
        self._explainer = Explainer(self.encoder, self.scores, background)
        is_text = any(isinstance(label, str) for label in schema.classes)
        self._labels = np.array(schema.classes, object if is_text else None)
        others = [f"probability_{label}" for label in schema.classes]
        if self.decision.has_intervals:
            others = ["prediction_low", "prediction_high"]
        self.columns = ["prediction", *others]
        self._headers = {False: pd.Index(self.columns), True: pd.Index([*self.columns, REASONS])}

    def __repr__(self) -> str:
        return f"<Fourfold model {self.manifest.name!r} {self.manifest.id}>"

    def predict(self, data: Any, *, explain: bool = False) -> pd.DataFrame:
        """A row of answers for each row of `data`, under the same index.

        `data` is a DataFrame, records, texts, image paths or bytes, arrays, or just one of any of
        these. `explain` adds the column `reasons`. `attrs["unseen"]` counts, by column, the cells
        whose category training never saw.
        """
        answers = self.answer(data, explain=explain)
        count = len(answers.columns["prediction"])
        is_indexed = isinstance(data, pd.DataFrame) or (
            isinstance(data, pd.Series) and not self._is_one_row(data)
        )
        index = data.index.view() if is_indexed else pd.RangeIndex(count)
        # The usual constructor inspects every column, which takes as long as predicting a row.
        blocks: Any = [
            (cells[None], np.array([n])) for n, cells in enumerate(answers.columns.values())
        ]
        frame = create_dataframe_from_blocks(blocks, index, self._headers[bool(explain)].view())
        frame.attrs["unseen"] = answers.unseen
        return frame

    def _is_one_row(self, series: pd.Series) -> bool:
        columns = self.encoder.schema.columns
        return len(columns) > 1 or any(column.name in series.index for column in columns)

    def answer(self, data: Any, *, explain: bool = False) -> Answers:
        """`predict`, without the cost of a DataFrame."""
        if explain or (records := _few_records(data)) is None:
            return self.answer_raw(self.encoder.read(data), explain=explain)
        inputs, unseen = self.encoder.encode_records(records)
        return Answers(self._columns(self._scores(inputs)), unseen)

    def answer_raw(self, raw: Raw, *, explain: bool = False) -> Answers:
        """Answer rows that the encoder has read."""
        scores = self.scores(raw)
        columns = self._columns(scores)
        if explain:
            chosen = self.decision.classes(scores) if len(self._labels) else None
            columns[REASONS] = self._explainer.reasons(raw, chosen)
        return Answers(columns, self.encoder.unseen(raw))

    def scores(self, raw: Raw) -> np.ndarray:
        """Calibrated probabilities (rows, classes), or values (rows,) in the target's units."""
        step = _BLOCK_ROWS[self.encoder.schema.kind]
        rows: Any = raw.iloc if isinstance(raw, pd.DataFrame) else raw
        blocks = (rows[start : start + step] for start in range(0, len(raw) or 1, step))
        return np.concatenate([self._scores(self.encoder.transform(block)) for block in blocks])

    def _scores(self, inputs: Inputs) -> np.ndarray:
        outputs = self._network(inputs)
        if len(self._labels):
            return self.decision.probabilities(outputs)
        return self.encoder.decode_values(outputs)

    def _columns(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        if not np.isfinite(scores).all():
            row = int(np.argwhere(~np.isfinite(scores))[0, 0])
            problem = "A value is so far from those in training that the network has no answer."
            raise NoAnswer("", f"{problem} Correct it, or leave it blank.", row)
        if len(self._labels):
            values = [self._labels[self.decision.classes(scores)], *scores.T]
        else:
            ends = self.decision.interval(scores) if self.decision.has_intervals else ()
            values = [scores, *ends]
        return dict(zip(self.columns, values, strict=True))


def _few_records(data: Any) -> list[Any] | None:
    if isinstance(data, pd.DataFrame) and 0 < len(data) <= _FEW_ROWS and data.columns.is_unique:
        names = data.columns.tolist()
        return [dict(zip(names, row, strict=True)) for row in data.to_numpy(object).tolist()]
    if isinstance(data, Mapping):
        is_one_row = all(isinstance(cell, str | int | float | None) for cell in data.values())
        return [data] if is_one_row else None
    if isinstance(data, str | bytes | Path):
        return [data]
    return data if isinstance(data, list) and 0 < len(data) <= _FEW_ROWS else None


def load(model: str | os.PathLike[str]) -> Predictor:
    """Load a bundle by its path or, inside a project, as `NAME`, `NAME@released` or `NAME@3`."""
    return Predictor(locate(model) if isinstance(model, str) else Path(model))
