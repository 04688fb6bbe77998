"""Opening the bundles of earlier releases. Their files stay as they are."""

from typing import Any

from ..core.disk import read_json
from ..core.errors import FourfoldError
from ..data.encoder import Encoder
from ..data.examples import Inputs
from ..data.rows import Rows
from ..files.cells import Coded
from .manifest import ENCODER, Manifest

Json = dict[str, Any]


class _JoinedTexts(Encoder):
    """Format 2 read all of a text model's columns as one text."""

    def transform(self, rows: Rows) -> Inputs:
        columns = [rows[feature.name].tolist() for feature in self.features]
        joined = Coded.of([" \u00b6 ".join(texts) for texts in zip(*columns, strict=True)])
        return super().transform(Rows({self.features[0].name: joined}))


def migrated_encoder(manifest: Manifest) -> Encoder:
    if manifest.version != 2:
        raise FourfoldError(
            f"The bundle at {manifest.folder} has format version {manifest.version}, which no "
            "release of Fourfold wrote. Build it again with `dvc repro`."
        )
    stored = read_json(manifest.checked(ENCODER))
    schema, state = stored["schema"], stored["state"]
    columns = schema["columns"]
    if schema["kind"] == "image":
        name, shape = schema["image_column"] or "image", schema["image"]
        columns = [{"name": name, "type": "image", "shape": shape, "required": True}]
        columns[0]["pixel_range"] = schema["pixel_range"]
        states = [{"background": read_json(manifest.checked("background.json"))}]
    elif schema["kind"] == "text":
        states = [{"ids": state}, *[{}] * len(columns[1:])]
    else:
        states = [_column_state(column["name"], state) for column in columns]
    target = {"name": schema["target"], "task": schema["task"], "classes": schema["classes"]}
    return (_JoinedTexts if schema["kind"] == "text" and columns[1:] else Encoder).from_json(
        {
            "features": [{"column": c, "state": s} for c, s in zip(columns, states, strict=True)],
            "targets": [target | {"mean": stored["target_mean"], "scale": stored["target_scale"]}],
            "form": schema["form"],
            "crosses": state.get("crosses", []),
        }
    )


def _column_state(name: str, table: Json) -> Json:
    if name in table["words"]:
        return {"flags": table["words"][name]}
    return table["levels"].get(name) or {
        "amounts": [amount for amount in table["amounts"] if amount["column"] == name],
        "range": table["ranges"][name],
        "steps": table["steps"].get(name, []),
    }
