"""The OpenAPI description of a model's own inputs and answers."""

from typing import Any

from ..model.model import Bundle
from . import limits
from .bodies import UPLOAD_FIELD

Json = dict[str, Any]

_REFUSALS = {
    "400": "The body can't be parsed.",
    "401": "The token is missing or wrong.",
    "403": "A server with no token was called by a name other than localhost.",
    "408": "The body took too long to arrive.",
    "413": "The request is over a limit.",
    "415": "The body is of the wrong media type.",
    "422": "A field is missing, or holds a value that the model can't read.",
}


def facts(bundle: Bundle) -> Json:
    return {
        **bundle.facts(),
        "inputs": [feature.describe() for feature in bundle.features],
        "limits": {
            "body_bytes": limits.BODY_BYTES,
            "cell_characters": limits.CELL_CHARACTERS,
            "image_pixels": limits.IMAGE_PIXELS,
            "request_pixels": limits.REQUEST_PIXELS,
            "rows": limits.most_rows(bundle.features),
            "explained_rows": limits.most_rows(bundle.features, explain=True),
        },
    }


def security(*, protected: bool) -> Json:
    return {"security": [{"token": []}]} if protected else {}


def predict(bundle: Bundle, *, protected: bool) -> Json:
    cells = {
        each.name: {"maxLength": limits.BODY_BYTES if each.names_files else limits.CELL_CHARACTERS}
        | each.json_schema()
        for each in bundle.features
    }
    rows = {"type": "array", "items": _object(cells), "maxItems": limits.most_rows(bundle.features)}
    return _operation(bundle, "application/json", _object({"rows": rows}), protected)


def upload(bundle: Bundle, *, protected: bool) -> Json:
    files = {
        "type": "array",
        "items": {"type": "string", "format": "binary"},
        "minItems": 1,
        "maxItems": limits.most_rows(bundle.features),
    }
    return _operation(bundle, "multipart/form-data", _object({UPLOAD_FIELD: files}), protected)


def _operation(bundle: Bundle, media_type: str, body: Json, protected: bool) -> Json:
    explain = {
        "name": "explain",
        "in": "query",
        "description": "Add the columns, words or regions that moved each prediction most.",
        "schema": {"type": "boolean", "default": False},
    }
    top = {
        "name": "top",
        "in": "query",
        "description": "Give this many of the likeliest classes, as `top_1`, `top_1_probability` "
        "and so on, in place of every class's probability.",
        "schema": {"type": "integer", "minimum": 1, "maximum": 999_999_999},
    }
    refusal = _object(
        {
            "detail": {"type": "string"},
            "field": {"type": ["string", "null"]},
            "row": {"type": ["integer", "null"], "description": "The row's index, from 0."},
        }
    )
    responses = {status: _response(about, refusal) for status, about in _REFUSALS.items()}
    return {
        "parameters": [explain, top] if any(t.classes for t in bundle.targets) else [explain],
        "requestBody": {"required": True, "content": {media_type: {"schema": body}}},
        "responses": {"200": _response("An answer for each row.", _answer(bundle)), **responses},
        **security(protected=protected),
    }


def _answer(bundle: Bundle) -> Json:
    fields = bundle.answer_schema()
    row = _object(fields)
    # `top` takes the place of the probabilities.
    row["required"] = [name for name in fields if not name.startswith("probability")]
    reason = _object(
        {
            "column": {"type": "string"},
            "name": {"type": "string", "description": "A column, a word or a region."},
            "value": {"description": "A column's value, or a region's [left, top, right, bottom]."},
            "effect": {"type": "number"},
        }
    )
    row["properties"] = fields | {
        h.reasons: {"type": "array", "items": reason} for h in bundle.heads
    }
    return _object(
        {
            "predictions": {"type": "array", "items": row},
            "unseen": {"type": "object", "additionalProperties": {"type": "integer"}},
            "model": _object({"name": {"type": "string"}, "id": {"type": "string"}}),
        }
    )


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _response(about: str, schema: Json) -> Json:
    return {"description": about, "content": {"application/json": {"schema": schema}}}
