"""The `export` section."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from .section import Section

Format = Literal["keras", "onnx", "saved_model", "litert", "mlflow"]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class ExportSettings(Section):
    formats: Annotated[list[Format], BeforeValidator(_as_list)] = ["keras", "onnx"]  # noqa: RUF012
    """The forms of the network in the bundle. `keras` and `onnx` are always there; add
    `saved_model` for TensorFlow Serving, `litert` for phones and small devices, or `mlflow` to
    make the bundle an MLflow model too."""
