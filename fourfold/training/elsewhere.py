"""What a Dask worker runs to train folds. Importing this doesn't start TensorFlow."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..data.folds import Fold
from .runtime import load_tensorflow


def train_elsewhere(folds: dict[str, Fold], recipe: dict[str, Any]) -> list[Any]:
    """Its checkpoints and logs end with it."""
    load_tensorflow(threads=1, lean=True)
    from .folds import Recipe, local_trainer

    with TemporaryDirectory() as scratch:
        return local_trainer(Path(scratch), "")([folds], Recipe(**recipe))[0]
