"""What `mlflow.pyfunc.load_model` calls. Bundles name this module, so it must keep its name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import FourfoldError
from ..data.names import find_columns
from ..model.model import Bundle
from ..releases.locate import load


class Pyfunc:
    def __init__(self, model: Bundle) -> None:
        self._model = model

    def get_raw_model(self) -> Bundle:
        return self._model

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        options = params or {}
        explain, top = bool(options.get("explain")), options.get("top") or None
        return self._model.predict(self._without_paths(data), explain=explain, top=top)

    def _without_paths(self, data: Any) -> Any:
        """MLflow's server hands requests on as they are, so no string in one may name a file."""
        features = self._model.features
        data = list(map(_plain, data)) if isinstance(data, list) else _plain(data)
        if isinstance(data, str | bytes):
            data = [data]
        if not any(feature.names_files for feature in features):
            return data
        if isinstance(data, np.ndarray) and data.dtype.kind in "uif":
            return data
        frame = self._frame_of(data)
        places = find_columns(features, frame.columns)
        for feature in [each for each in features if each.names_files]:
            if feature.name not in places:
                raise FourfoldError(f"The input has no column {feature.name!r}.")
            cells = frame.iloc[:, places[feature.name]].tolist()
            try:
                files = [feature.from_request(c) if isinstance(c, str) else c for c in cells]
            except FourfoldError as error:
                raise FourfoldError(f"{feature.name!r} {error}") from None
            frame.isetitem(places[feature.name], np.fromiter(files, object, len(files)))
        return frame

    def _frame_of(self, data: Any) -> pd.DataFrame:
        if isinstance(data, pd.DataFrame):
            return data.copy(deep=False)
        if isinstance(data, Mapping):
            are_columns = all(isinstance(cells, list) for cells in data.values())
            return pd.DataFrame(data if are_columns else [data])
        name = self._model.features[0].name
        return pd.DataFrame([row if isinstance(row, Mapping) else {name: row} for row in data])


def _plain(record: Any) -> Any:
    """MLflow's server makes an array of each value in a JSON object, even of a single cell."""
    if not isinstance(record, Mapping):
        return record
    return {
        name: cell.tolist() if isinstance(cell, np.ndarray) and cell.ndim < 2 else cell
        for name, cell in record.items()
    }


def _load_pyfunc(path: str) -> Pyfunc:
    return Pyfunc(load(Path(path)))
