"""The `MLmodel` file, which makes a bundle's folder an MLflow model too.

It names a loader in Fourfold, so the bundle still holds no code and no pickle. MLflow's own
writer would add the time and a random id.
"""

import json
import sys
from pathlib import Path
from typing import Any

from ..core.disk import write_json

_PARAMS = [
    {"name": "explain", "type": "boolean", "default": False, "shape": None},
    {"name": "top", "type": "long", "default": 0, "shape": None},
]


def write_mlmodel(bundle: Path, environments: dict[str, str] | None = None) -> None:
    """`environments` names, for each manager, the file that says what to install."""
    flavor: dict[str, Any] = {
        "loader_module": "fourfold.serving.pyfunc",
        "python_version": "{}.{}.0".format(*sys.version_info),
    }
    if environments:
        flavor["env"] = environments
    # With a schema of inputs, MLflow would refuse cells and spellings that the model reads.
    signature = {"inputs": None, "outputs": None, "params": json.dumps(_PARAMS)}
    # JSON is YAML.
    write_json(bundle / "MLmodel", {"flavors": {"python_function": flavor}, "signature": signature})
