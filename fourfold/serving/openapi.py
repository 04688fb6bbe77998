"""The OpenAPI description of a model's own inputs and answers."""

from typing import Any

from ..bundle.predictor import Predictor
from ..data.cells import as_text
from . import limits
from .bodies import IMAGE_FIELD, UPLOAD_FIELD

Json = dict[str, Any]

_MOST_EXAMPLES = 20
_JSON_TYPES = {
    "number": ["number", "string", "null"],
    "category": ["string", "number", "boolean", "null"],
    "boolean": ["boolean", "string", "number", "null"],
    "date": ["string", "null"],
    "text": ["string", "null"],
}
_REFUSALS = {
    "400": "The body can't be parsed.",
    "401": "The token is missing or wrong.",
    "403": "A server with no token was called by a name other than localhost.",
    "408": "The body took too long to arrive.",
    "413": "The request is over a limit.",
    "415": "The body is of the wrong media type.",
    "422": "A field is missing, or holds a value that the model can't read.",
}


def facts(predictor: Predictor) -> Json:
    schema = predictor.encoder.schema
    return {
        "kind": schema.kind,
        "task": schema.task,
        "target": schema.target,
        "classes": schema.classes,
        "inputs": predictor.encoder.describe(),
        "image": schema.image,
        "limits": {
            "body_bytes": limits.BODY_BYTES,
            "cell_characters": limits.CELL_CHARACTERS,
            "image_pixels": limits.IMAGE_PIXELS,
            "request_pixels": limits.REQUEST_PIXELS,
            "rows": limits.ROWS[schema.kind],
            "explained_rows": limits.most_rows(schema, explain=True),
        },
    }


def security(*, protected: bool) -> Json:
    return {"security": [{"token": []}]} if protected else {}


def predict(predictor: Predictor, *, protected: bool) -> Json:
    kind = predictor.encoder.schema.kind
    if kind == "image":
        about = "An image file's bytes in base64, or a data: URL that holds them."
        cells = {IMAGE_FIELD: {"type": "string", "contentEncoding": "base64", "description": about}}
    else:
        cells = {column["name"]: _cell(column) for column in predictor.encoder.describe()}
    rows = {"type": "array", "items": _object(cells), "maxItems": limits.ROWS[kind]}
    return _operation(predictor, "application/json", _object({"rows": rows}), protected)


def upload(predictor: Predictor, *, protected: bool) -> Json:
    files = {
        "type": "array",
        "items": {"type": "string", "format": "binary"},
        "minItems": 1,
        "maxItems": limits.ROWS["image"],
    }
    return _operation(predictor, "multipart/form-data", _object({UPLOAD_FIELD: files}), protected)


def _cell(column: Json) -> Json:
    """Ranges and categories are described and not enforced: a new value still gets an answer."""
    about, examples = f"A {column['type']}.", []
    if column.get("median") is not None:
        about += f" In training, from {as_text(column['min'])} to {as_text(column['max'])}."
        examples = [column["median"]]
    elif categories := column.get("categories"):
        about += " One that training never saw is counted in `unseen`."
        examples = categories[:_MOST_EXAMPLES]
    return {
        "type": _JSON_TYPES[column["type"]],
        "maxLength": limits.CELL_CHARACTERS,
        "description": f"{about} null is a blank cell.",
        **({"examples": examples} if examples else {}),
    }


def _operation(predictor: Predictor, media_type: str, body: Json, protected: bool) -> Json:
    explain = {
        "name": "explain",
        "in": "query",
        "description": "Add the columns, words or regions that moved each prediction most.",
        "schema": {"type": "boolean", "default": False},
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
        "parameters": [explain],
        "requestBody": {"required": True, "content": {media_type: {"schema": body}}},
        "responses": {"200": _response("An answer for each row.", _answer(predictor)), **responses},
        **security(protected=protected),
    }


def _answer(predictor: Predictor) -> Json:
    fields: Json = {name: {"type": "number"} for name in predictor.columns}
    if classes := predictor.encoder.schema.classes:
        fields["prediction"] = {"enum": classes}
    row = _object(fields)
    reason = _object(
        {
            "name": {"type": "string", "description": "A column, a word or a region."},
            "value": {"description": "A column's value, or a region's [left, top, right, bottom]."},
            "effect": {"type": "number"},
        }
    )
    row["properties"] = {**fields, "reasons": {"type": "array", "items": reason}}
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
