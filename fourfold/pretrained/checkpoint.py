"""A publisher's files in a folder. They are only ever read as data: JSON, safetensors and ONNX."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.disk import digest
from ..core.errors import FourfoldError
from .architecture import Weights

SAFETENSORS, TOKENIZER = "model.safetensors", "tokenizer.json"
ONNX_FILES = ("onnx/model.onnx", "model.onnx")
NOTICES = ("LICENSE", "LICENSE.md", "LICENSE.txt", "NOTICE")
# With one file of weights, this is all that is ever downloaded or opened.
SMALL_FILES = (
    "config.json",
    "preprocessor_config.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "tokenizer_config.json",
    TOKENIZER,
    "README.md",
    *NOTICES,
)
_EARLIER_NAMES = {"gamma": "weight", "beta": "bias"}


class UnusableEncoder(FourfoldError):
    """Its message is the rest of a sentence about the encoder."""


@contextmanager
def fitting_together() -> Iterator[None]:
    try:
        yield
    except FourfoldError, MemoryError:
        raise
    except Exception as error:  # ONNX Runtime's and the tokenizer's have no narrower class
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:300]
        raise UnusableEncoder(
            f"has files that don't fit together ({cause.strip()}). Copy them all again from one "
            "revision, or choose another encoder."
        ) from None


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    name: str  # on the hub with its revision, or as the settings give the folder
    weights_file: str

    def json(self, file: str) -> dict[str, Any]:
        """Empty if there is no such file."""
        return read_settings(self.folder / file)

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.json("config.json")

    @property
    def licence(self) -> str | None:
        from huggingface_hub import metadata_load
        from yaml import YAMLError

        try:
            return licence_in(metadata_load(self.folder / "README.md") or {})
        except OSError, ValueError, YAMLError:
            return None

    def tensors(self, prefix: str) -> Weights:
        """As float32. A model saved with a head has `prefix` before the encoder's names."""
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        try:
            stored = load_file(self.folder / SAFETENSORS)
        except (SafetensorError, OSError, TypeError) as error:
            raise UnusableEncoder(
                f"has a {SAFETENSORS} that can't be read ({error}). Copy it again. A clone made "
                "without Git LFS holds only a pointer."
            ) from None
        tensors = {}
        for name, tensor in stored.items():
            layer, dot, role = name.removeprefix(f"{prefix}.").rpartition(".")
            tensors[layer + dot + _EARLIER_NAMES.get(role, role)] = np.asarray(tensor, np.float32)
        return tensors


def digest_of(folder: Path) -> str:
    return digest(*(folder / file for file in (SAFETENSORS, *ONNX_FILES, *SMALL_FILES)))[:16]


def read_settings(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except ValueError, TypeError:
        raise UnusableEncoder(f"has a {path.name} that is no JSON object. Copy it again.") from None


def licence_in(card: Any) -> str | None:
    """From the fields at the top of a model card."""
    found = card.get("license_name") or card.get("license")
    return ", ".join(map(str, found)) if isinstance(found, list) else found and str(found)
