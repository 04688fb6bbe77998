"""The one shape of the server's 4xx answers."""

import json
from collections.abc import Mapping
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

_LONGEST_TEXT = 1000


class Refusal(HTTPException):
    """`field` is the part of the request at fault, and `row` its index in `rows`, from 0."""

    def __init__(
        self,
        status: int,
        detail: str,
        *,
        field: str | None = None,
        row: int | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, detail, headers)
        self.field = field
        self.row = row


def json_response(
    content: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    # Escaping to ASCII also carries the broken Unicode that a message may quote from a request.
    body = json.dumps(content, separators=(",", ":"), allow_nan=False)
    return Response(body, status, headers, media_type="application/json")


def refuse(error: HTTPException) -> Response:
    field, row = (error.field, error.row) if isinstance(error, Refusal) else (None, None)
    content = {
        "detail": error.detail[:_LONGEST_TEXT],
        "field": field and field[:_LONGEST_TEXT],
        "row": row,
    }
    return json_response(content, error.status_code, error.headers)
