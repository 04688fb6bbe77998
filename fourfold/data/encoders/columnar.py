"""What the encoders of tables and of texts share: taking input by column."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...errors import FourfoldError, listing
from ..columns import Columns, read_records
from ..dataset import Raw
from ..schema import Schema


class ColumnarEncoder:
    def __init__(self, schema: Schema) -> None:
        self.columns = schema.columns

    def read(self, data: Any) -> Raw:
        import pandas as pd

        from ..frames import read_frame, to_raw

        names = [column.name for column in self.columns]
        if isinstance(data, pd.Series):
            is_column = len(names) == 1 and names[0] not in data.index
            data = data.tolist() if is_column else data.to_dict()
        if isinstance(data, Mapping) and data and all(np.ndim(v) == 1 for v in data.values()):
            if len({len(cells) for cells in data.values()}) > 1:
                raise FourfoldError("The columns differ in length. Give each a value for each row.")
            data = pd.DataFrame(dict(data))
        if isinstance(data, np.ndarray) and data.ndim > 1:
            data = pd.DataFrame(self._named_columns(data))
        if isinstance(data, pd.DataFrame):
            return to_raw(self.columns, read_frame(self.columns, data))
        is_one = isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable)
        return to_raw(self.columns, self.read_records([data] if is_one else list(data)))

    def _named_columns(self, matrix: np.ndarray) -> dict[str, np.ndarray]:
        """An array's columns go by position: as in the training array, or as the model has them."""
        matrix = matrix.reshape(len(matrix), -1)
        names = [column.name for column in self.columns]
        positional = [f"x{index}" for index in range(matrix.shape[1])]
        if set(names) <= set(positional):
            names = positional
        elif len(names) != matrix.shape[1]:
            raise FourfoldError(
                f"The array has {matrix.shape[1]} columns, but the model needs {len(names)}: "
                f"{listing(names)}. Pass a DataFrame with those names."
            )
        return dict(zip(names, matrix.T, strict=True))

    def read_records(self, records: list[Any]) -> Columns:
        if len(self.columns) == 1:
            name = self.columns[0].name
            records = [row if isinstance(row, Mapping) else {name: row} for row in records]
        return read_records(self.columns, records)

    def typed(self, raw: Any) -> Columns:
        from ..frames import from_raw

        return from_raw(raw)
