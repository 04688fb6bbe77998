"""Writing a model as `.keras`, with the same bytes for the same weights."""

import json
import re
import shutil
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from ..core.disk import replacing
from ..networks.family import layers_of


def is_stock(model: keras.Model) -> bool:
    """Whether Keras alone can open it, with no code of the user's."""

    def parts(config: Any) -> Iterator[dict[str, Any]]:
        yield from [config] if isinstance(config, dict) else ()
        if isinstance(config, dict | list | tuple):
            for each in config.values() if isinstance(config, dict) else config:
                yield from parts(each)

    if not all(type(each).__module__.startswith("keras.") for each in layers_of(model)):
        return False
    with warnings.catch_warnings(action="ignore"):  # of a lambda
        config = keras.saving.serialize_keras_object(model)
    return not any(
        part.get("class_name") in ("__lambda__", "function")
        or not str(part.get("module") or "keras").startswith("keras")
        for part in parts(config)
    )


def save_keras(model: keras.Model, path: Path) -> None:
    """Keras stamps the file with the time and with objects' addresses, so take those out."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as steady:
        model.save(path)
        with zipfile.ZipFile(path) as stamped:
            for name in sorted(stamped.namelist()):
                with steady.open(zipfile.ZipInfo(name), "w", force_zip64=True) as entry:
                    if name.endswith(".json"):
                        entry.write(_steady_json(stamped.read(name).decode()).encode())
                    else:
                        shutil.copyfileobj(stamped.open(name), entry)


def _steady_json(text: str) -> str:
    numbers: dict[str, int] = {}

    def renumber(found: re.Match[str]) -> str:
        return f"{found[1]}{numbers.setdefault(found[0], len(numbers) + 1)}"

    text = re.sub(r'("shared_object_id": |"keras_tensor_)\d+', renumber, text)
    return json.dumps(
        {key: value for key, value in json.loads(text).items() if key != "date_saved"}
    )
