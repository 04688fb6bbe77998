"""From a request's content to its reply. Both are plain data, so any process can do the work."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import FourfoldError
from ..model.model import Bundle
from .bodies import Question, read_json_question
from .refusal import Refusal, json_response, refuse


@dataclass(frozen=True)
class Order:
    content: bytes | Question  # JSON, or the files that were uploaded
    size: int  # in bytes
    explain: bool
    top: int | None


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    rows: int = 0
    classes: Counter[Any] = field(default_factory=Counter)
    unseen: dict[str, int] = field(default_factory=dict)


def identity_of(bundle: Bundle) -> dict[str, str]:
    return {"name": bundle.manifest.name, "id": bundle.manifest.id}


def reply_to(bundle: Bundle, order: Order) -> Reply:
    try:
        return _answer(bundle, order)
    except Refusal as refusal:
        return Reply(refusal.status_code, bytes(refuse(refusal).body))


def _answer(bundle: Bundle, order: Order) -> Reply:
    question, explain = order.content, order.explain
    if isinstance(question, bytes):
        question = read_json_question(question, bundle.features)
    question.check_size(bundle.features, explain=explain)
    try:
        answers = bundle.answer(bundle.encoder.read(question.data), explain=explain, top=order.top)
    except FourfoldError as error:
        raise question.refusal(error) from None
    records = answers.records()
    classes = Counter(
        f"{head.target.name}={label}" if bundle.heads[1:] else label
        for head in bundle.heads
        for label in head.target.counted([record[head.columns[0]] for record in records])
    )
    content = {"predictions": records, "unseen": answers.unseen, "model": identity_of(bundle)}
    return Reply(200, bytes(json_response(content).body), len(records), classes, answers.unseen)
