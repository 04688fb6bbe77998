"""From a request to the rows that it asks about. What a cell means is the encoder's business."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from ..core.errors import FourfoldError
from ..data.rows import under_own_names
from ..features.feature import Feature
from ..model.model import Model
from . import limits
from .refusal import Refusal

UPLOAD_FIELD = "files"

_SHAPE = 'Send {"rows": [{"COLUMN": VALUE, ...}, ...]}.'
_SWITCH = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class Question:
    data: list[dict[str, Any]]
    list_field: str = "rows"

    def check_size(self, features: list[Feature], *, explain: bool) -> None:
        most = limits.most_rows(features, explain=explain)
        if len(self.data) > most:
            raise Refusal(
                413,
                f"'{self.list_field}' holds {len(self.data):,} items, and a request may hold "
                f"{most:,}{' with explain' if explain else ''}. Send them in several requests.",
                field=self.list_field,
            )
        embedded = [each for each in features if each.embedder and not each.names_files]
        try:
            records = under_own_names(embedded, self.data) if embedded else []
        except FourfoldError as error:
            raise self.refusal(error) from None
        cells = (record[each.name] for each in embedded for record in records)
        most = limits.EXPLAINED_CHARACTERS if explain else limits.EMBEDDED_CHARACTERS
        if sum(len(cell) for cell in cells if isinstance(cell, str)) > most:
            problem = (
                f"A request to this model may hold {most:,} characters of text"
                f"{' with explain' if explain else ''}. Send the rows in several requests."
            )
            raise Refusal(413, problem, field=self.list_field)
        # From the headers alone: a small file can unpack into a huge picture.
        total = 0
        for feature in [feature for feature in features if feature.names_files]:
            field = feature.name if self.list_field == "rows" else self.list_field
            for row, record in enumerate(self.data):
                try:
                    total += (pixels := feature.work_of(record[feature.name]))
                except FourfoldError as error:
                    raise Refusal(422, str(error), field=field, row=row) from None
                if pixels > limits.IMAGE_PIXELS or total > limits.REQUEST_PIXELS:
                    problem = (
                        f"The server takes {limits.IMAGE_PIXELS:,} pixels in an image, and "
                        f"{limits.REQUEST_PIXELS:,} in a request. Scale the images down."
                    )
                    raise Refusal(413, problem, field=field, row=row)

    def refusal(self, error: FourfoldError) -> Refusal:
        field = (self.list_field == "rows" and getattr(error, "field", None)) or self.list_field
        return Refusal(422, str(error), field=field, row=getattr(error, "row", None))


def wants_reasons(request: Request) -> bool:
    if not request.scope["query_string"]:
        return False
    given = request.query_params.get("explain", "false").lower()
    if given not in _SWITCH:
        raise Refusal(422, "'explain' must be true or false.", field="explain")
    return _SWITCH[given]


def wanted_top(request: Request, model: Model) -> int | None:
    if not request.scope["query_string"] or (given := request.query_params.get("top")) is None:
        return None
    try:
        model.check_top(int(given) if given.isdecimal() and len(given) < 10 else given)
    except FourfoldError as error:
        raise Refusal(422, str(error), field="top") from None
    return int(given)


async def read_body(request: Request) -> bytes:
    parts, size = [], 0
    declared = request.headers.get("content-length", "")
    _check_bytes(int(declared) if declared.isdecimal() else 0)
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            async for part in request.stream():
                _check_bytes(size := size + len(part))
                parts.append(part)
    except TimeoutError, ClientDisconnect:
        problem = f"The body didn't arrive whole within {limits.BODY_SECONDS} seconds."
        raise Refusal(408, problem, field="body", headers={"Connection": "close"}) from None
    return b"".join(parts)


def _check_bytes(size: int) -> None:
    if size > limits.BODY_BYTES:
        raise Refusal(
            413,
            f"The body is over {limits.BODY_BYTES >> 20} MB. Send fewer rows in each request, or "
            "score the file with `fourfold predict`.",
            field="body",
        )


def read_json_question(body: bytes, features: list[Feature]) -> Question:
    rows = _rows_of(_parse(body))
    if named := [feature for feature in features if feature.names_files]:
        # The first alias wins, so that the column's own name may hold the file's name beside it.
        alias = named[0].aliases[0] if len(features) == 1 else None
        fields = [alias if alias in row else None for row in rows]
        rows = [{named[0].name: row[alias]} if alias in row else row for row in rows]
        try:
            rows = under_own_names(features, rows)
        except FourfoldError as error:
            raise Question(rows).refusal(error) from None
        for number, (row, field) in enumerate(zip(rows, fields, strict=True)):
            for each in named:
                name = field or each.name
                row[each.name] = _file_in(row[each.name], name, number, each, alone=bool(alias))
    if len(body) > limits.CELL_CHARACTERS:
        _check_cell_lengths(rows)
    return Question(rows)


def _file_in(cell: Any, name: str, number: int, feature: Feature, *, alone: bool) -> Any:
    try:
        return feature.from_request(cell)
    except FourfoldError as error:
        other = " Or upload the files to /predict/images." * alone
        problem = f"{name!r} in rows[{number}] {error}{other}"
        raise Refusal(422, problem, field=name, row=number) from None


def _parse(body: bytes) -> Any:
    try:
        return json.loads(body, object_pairs_hook=_object_of)
    except RecursionError:
        raise Refusal(400, f"The body is nested too deeply. {_SHAPE}", field="body") from None
    except ValueError as error:
        raise Refusal(400, f"The body is not JSON: {error}. {_SHAPE}", field="body") from None


def _object_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise Refusal(422, f"{name!r} stands twice in one object. Send it once.", field=name)
    return members


def _rows_of(content: Any) -> list[dict[str, Any]]:
    rows = content.get("rows") if isinstance(content, dict) else None
    if not isinstance(rows, list):
        raise Refusal(422, f"The body has no list called 'rows'. {_SHAPE}", field="rows")
    for option, example in {"explain": "true", "top": "3"}.items():
        if option in content:
            problem = f"{option!r} belongs in the address: POST /predict?{option}={example}."
            raise Refusal(422, problem, field=option)
    for number, row in enumerate(rows):
        if not isinstance(row, dict):
            problem = f"rows[{number}] is not an object. {_SHAPE}"
            raise Refusal(422, problem, field="rows", row=number)
    return rows


def _check_cell_lengths(rows: list[dict[str, Any]]) -> None:
    for number, row in enumerate(rows):
        for name, cell in row.items():
            if isinstance(cell, str) and len(cell) > limits.CELL_CHARACTERS:
                raise Refusal(
                    413,
                    f"{name!r} in rows[{number}] has {len(cell):,} characters, and the server "
                    f"takes {limits.CELL_CHARACTERS:,}. Shorten it, or use `fourfold predict`.",
                    field=name,
                    row=number,
                )


async def read_uploads(request: Request, feature: Feature) -> Question:
    body = await read_body(request)
    how = f"Upload each image as a file: curl -F {UPLOAD_FIELD}=@picture.png"
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise Refusal(415, f"The body is not multipart/form-data. {how}", field="Content-Type")

    async def stream() -> AsyncGenerator[bytes]:
        yield body

    try:
        parser = MultiPartParser(request.headers, stream(), max_files=feature.request_rows)
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise Refusal(400, f"The upload can't be read: {error}", field=UPLOAD_FIELD) from None
    try:
        items = [item for _, item in form.multi_items()]
        files = [await item.read() for item in items if isinstance(item, UploadFile)]
    finally:
        await form.close()
    if not files or any(isinstance(item, str) for item in form.getlist(UPLOAD_FIELD)):
        raise Refusal(422, f"'{UPLOAD_FIELD}' must hold files. {how}", field=UPLOAD_FIELD)
    return Question([{feature.name: content} for content in files], UPLOAD_FIELD)
