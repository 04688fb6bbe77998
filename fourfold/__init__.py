"""From a table, texts or images to a trained, evaluated and deployable Keras model."""

# `tasks/` lies beside this folder in a checkout, and inside it once installed.
# pyright: reportMissingImports=false

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.errors import FourfoldError
    from .releases.locate import load
    from .tasks.notebook.estimators import Classifier, Regressor
    from .tasks.notebook.training import train

__all__ = ["Classifier", "FourfoldError", "Regressor", "load", "train"]

# Imported on first use, so that no command pays for a library that it doesn't call.
_HOMES = {
    "Classifier": ".tasks.notebook.estimators",
    "FourfoldError": ".core.errors",
    "Regressor": ".tasks.notebook.estimators",
    "load": ".releases.locate",
    "train": ".tasks.notebook.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fourfold' has no attribute {name!r}")
    try:
        return getattr(import_module(_HOMES[name], __name__), name)
    except ModuleNotFoundError as error:
        from .core.errors import NotHere

        problem = f"fourfold.{name} needs {error.name!r}, which isn't installed."
        raise NotHere(f"{problem} Install Fourfold in full.") from None


def __dir__() -> list[str]:
    return __all__
