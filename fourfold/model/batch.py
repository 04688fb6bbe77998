"""Predicting a file or a folder of any size, a chunk at a time."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.console import progress
from ..core.errors import FourfoldError
from ..data.rows import Rows
from ..files.writers import write_chunks
from .manifest import MANIFEST
from .model import Bundle, Predictions
from .pieces import Piece, check_source, is_text, loose_suffixes
from .reasons import in_words

_AHEAD = 2


@dataclass
class Summary:
    rows: int = 0
    unseen: Counter[str] = field(default_factory=Counter)
    """By column, the new categories and far-out values."""

    def unseen_note(self) -> str:
        if not self.unseen:
            return ""
        counts = ", ".join(f"{count:,} in {name!r}" for name, count in self.unseen.most_common(8))
        held = "a category or a far-out value that training never saw"
        return f"{self.unseen.total():,} cell(s) held {held}: {counts}."


def predict_file(
    model: Bundle,
    source: Path,
    target: Path,
    *,
    explain: bool = False,
    top: int | None = None,
    confined: bool = False,
    observe: Callable[[Rows], None] | None = None,
) -> Summary:
    """Write each row of `source` with its prediction, in order. `observe` sees every row read."""
    _check_places(source, target, model)
    pieces = model.pieces(source, explain=explain, confined=confined)
    answer = partial(model.answer_piece, explain=explain, top=top)
    summary = Summary()

    def chunks() -> Iterator[dict[str, Any]]:
        with progress("Predicting", 100, unit="%") as advance:
            done = 0
            for piece, (rows, answers) in _working_ahead(answer, pieces):
                if observe:
                    observe(rows)
                summary.rows += len(answers.columns[model.columns[0]])
                summary.unseen.update(answers.unseen)
                yield _joined(piece.shown, answers, model)
                advance(int(100 * piece.done) - done, f"{summary.rows:,} rows")
                done = int(100 * piece.done)

    write_chunks(chunks(), target, from_text=is_text(source))
    return summary


def _check_places(source: Path, target: Path, model: Bundle) -> None:
    check_source(source)
    if target.is_dir():
        raise FourfoldError(f"'{target}' is a folder. Name a file, such as predictions.csv.")
    if target.exists() and target.samefile(source):
        raise FourfoldError(f"'{target}' is the input. Write the predictions to another file.")
    place = target.parent.resolve()
    reads_only_images = loose_suffixes(model.encoder) and model.features[0].names_files
    if not reads_only_images and place.is_relative_to(source.resolve()):
        raise FourfoldError(
            f"'{target}' is inside the input folder, where it could replace an input or be taken "
            "for one. Write the predictions somewhere else."
        )
    if place.is_relative_to(model.manifest.folder.resolve()) or target.name == MANIFEST:
        raise FourfoldError(f"'{target}' would change a bundle. Write somewhere else.")


def _working_ahead(
    work: Callable[[Piece], tuple[Rows, Predictions]], pieces: Iterator[Piece]
) -> Iterator[tuple[Piece, tuple[Rows, Predictions]]]:
    """Answer the next pieces while this thread reads and writes. Only a few are ever held."""
    waiting: deque[tuple[Piece, Future[tuple[Rows, Predictions]]]] = deque()
    pool = ThreadPoolExecutor(_AHEAD)
    try:
        for piece in pieces:
            waiting.append((piece, pool.submit(work, piece)))
            if len(waiting) > _AHEAD:
                first, result = waiting.popleft()
                yield first, result.result()
        for piece, result in waiting:
            yield piece, result.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _joined(shown: pd.DataFrame, answers: Predictions, model: Bundle) -> dict[str, Any]:
    added = dict(answers.columns)
    for name in added.keys() & {head.reasons for head in model.heads}:
        added[name] = np.array([in_words(model.encoder, each) for each in added[name]], object)
    # An input column called `prediction`, as in a file scored before, keeps its cells.
    taken = {name.casefold() for name in added}
    kept: dict[str, Any] = {}
    for name, cells in zip(shown.columns, _arrays(shown), strict=True):
        while str(name).casefold() in taken or name in kept:
            name = f"input_{name}"
        kept[str(name)] = cells
    return kept | added


def _arrays(frame: pd.DataFrame) -> list[Any]:
    """A Series for each of thousands of columns costs more than writing them."""
    if (frame.dtypes == object).all():  # noqa: E721 (pandas compares each)
        return list(frame.to_numpy().T)
    return [cells for _, cells in pd.DataFrame(frame, copy=False).items()]
