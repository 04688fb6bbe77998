"""Writing a model as `.keras`, with the same bytes for the same weights."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import keras

from ..core.disk import replacing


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
