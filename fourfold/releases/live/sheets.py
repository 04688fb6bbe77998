"""What is kept of each file: its rows' keys, a model's scores for them, and any labels.

A sheet outlasts its file, so the predictions may be moved away before the labels come.
"""

import json
import re
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.disk import replacing
from ...core.errors import FourfoldError, listing
from ...core.hashing import digest, mix
from ...data.names import find_columns, name_key
from ...files.cells import Coded, fold, tidy
from ...files.numbers import read_number
from ...files.tables import read_sources, table_sources
from ...files.tables.rows import Reader
from ...model.model import Bundle

NO_KEY = 0
_RENAMED = ("inputprediction", "inputconfidence", "inputprobability")
# The apostrophe that a CSV of predictions puts before text such as +47.
_GUARD = re.compile(r"^'(?=[-=+@])")
# What one format adds to a key and another doesn't.
_PADDING = re.compile(r"(?<=\d)(\.0+|[ T]00:00:00)$")


@dataclass(frozen=True)
class Sheet:
    path: Path
    model: str | None  # that predicted the rows; a file of labels alone has none
    arrived: int
    labels: dict[str, list[str]]  # by target, the different labels as they were written

    @classmethod
    def open(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(path, **json.loads(stored["about"].tobytes()))

    def __getitem__(self, name: str) -> np.ndarray:
        """`keys`, `identities`, `weights`, or `scores_N` and `chosen_N` of a model's Nth target."""
        with np.load(self.path) as stored:
            return stored[name]

    def labels_of(self, target: str) -> Coded:
        return Coded(self[f"labels_{list(self.labels).index(target)}"], self.labels[target])


def are_labels(source: Path, model: Bundle, key: list[str]) -> bool:
    """Whether a file has the key and a target, and too few of the inputs to be scored."""
    targets = [target.name for target in model.targets]
    try:
        with closing(_chunks(source, [*key, *targets])) as chunks:
            header = list(next(chunks, pd.DataFrame()).columns)
        inputs = [each for each in model.features if not _found([each.name], key)]
        is_bare = 2 * len(find_columns(inputs, header)) < len(inputs)
    except FourfoldError:
        return False  # scoring it will say why it can't be read
    return is_bare and len(_found(key, header)) == len(key) and bool(_found(targets, header))


def write_label_sheet(path: Path, source: Path, model: Bundle, key: list[str], arrived: int) -> int:
    """Gives the number of rows."""
    draft = _Draft(model, key)
    for chunk in _chunks(source, [*key, *draft.targets]):
        if not draft.add(chunk) or draft.lacks_key:
            raise FourfoldError(
                f"A file of labels needs the key {listing(key)} and the column "
                f"{' or '.join(map(repr, draft.targets))}. It has {listing(chunk.columns)}."
            )
    return draft.save(path, None, arrived)


def write_scored_sheet(
    path: Path, predictions: Path, model: Bundle, key: list[str], origin: str, arrived: int
) -> bool:
    """`origin` names the file that was scored. Gives whether the rows have the key."""
    draft, count = _Draft(model, key), len(model.columns)
    for chunk in _chunks(predictions, model.columns):
        given, answers = chunk.iloc[:, :-count], chunk.iloc[:, -count:]
        if not draft.add(given) and (draft.lacks_key or not key):
            break  # no label can ever reach these rows
        inputs = given.drop(columns=list(_found(draft.targets, given.columns).values()))
        cells = np.fromiter(map(digest, map(str, inputs.to_numpy(object).tolist())), np.uint64)
        has_key = key and not draft.lacks_key
        draft.keep("identities", cells if has_key else cells ^ np.uint64(digest(origin)))
        for place, head in enumerate(model.heads):
            columns = head.columns[-len(head.target.classes) :]
            places = [model.columns.index(name) for name in columns]
            scores = answers.iloc[:, places if head.target.classes else places[0]]
            draft.keep(f"scores_{place}", scores.to_numpy(np.float64))
            if head.decision.prices:  # each row had a threshold of its own
                said = answers.iloc[:, model.columns.index(head.columns[0])].tolist()
                positive = fold(head.target.classes[1])
                draft.keep(f"chosen_{place}", np.array([fold(_text(x)) == positive for x in said]))
        if weight := weight_column(model):
            found = _found([weight], given.columns)
            written = given[found[weight]].tolist() if found else [None] * len(given)
            draft.keep("weights", np.array([read_number(x).usual for x in written], np.float64))
    draft.save(path, model.manifest.id, arrived)
    return not draft.lacks_key


def weight_column(model: Bundle) -> str | None:
    return model.manifest.provenance.get("params", {}).get("data", {}).get("weight")


class _Draft:
    def __init__(self, model: Bundle, key: list[str]) -> None:
        self.targets, self._key = [target.name for target in model.targets], key
        self.lacks_key = False
        self._arrays: dict[str, list[np.ndarray]] = {}
        self._labels: dict[str, list[str]] = {}

    def keep(self, name: str, values: np.ndarray) -> None:
        self._arrays.setdefault(name, []).append(values)

    def add(self, chunk: pd.DataFrame) -> bool:
        """Keep its keys and labels, and say whether it has a column of labels."""
        keys, labels = _found(self._key, chunk.columns), _found(self.targets, chunk.columns)
        self.lacks_key = len(keys) < len(self._key)
        for target, column in labels.items():
            self._labels.setdefault(target, []).extend(map(_text, chunk[column].tolist()))
        if labels or (keys and not self.lacks_key):
            self.keep("keys", _hashes(chunk, [] if self.lacks_key else list(keys.values())))
        return bool(labels)

    def save(self, path: Path, model: str | None, arrived: int) -> int:
        arrays: dict[str, Any] = {"keys": np.zeros(0, np.uint64)}
        arrays |= {name: np.concatenate(parts) for name, parts in self._arrays.items()}
        if "identities" in arrays:  # rows that are alike within a file are different rows
            repeats = pd.Series(arrays["identities"]).groupby(arrays["identities"]).cumcount()
            arrays["identities"] = mix(arrays["identities"] + repeats.to_numpy(np.uint64))
        coded = {name: Coded.of(cells) for name, cells in self._labels.items() if any(cells)}
        arrays |= {f"labels_{place}": each.codes for place, each in enumerate(coded.values())}
        labels = {name: each.values for name, each in coded.items()}
        about = json.dumps({"model": model, "arrived": arrived, "labels": labels}).encode()
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, about=np.frombuffer(about, np.uint8), **arrays)
        return len(arrays["keys"])


def _chunks(source: Path, wanted: list[str]) -> Generator[pd.DataFrame]:
    for _, chunk in read_sources(table_sources(source), Reader(wanted, as_written=True)):
        yield chunk


def _found(names: list[str], header: Any) -> dict[str, str]:
    """Each of `names` that is there, as it is spelt there."""
    spelt = {name_key(_text(each)): each for each in header}
    # Beside the answers, an input's column called `prediction` is `input_prediction`.
    spelt |= {name[5:]: each for name, each in spelt.items() if name.startswith(_RENAMED)}
    return {
        name: name if name in header else spelt[name_key(name)]
        for name in names
        if name_key(name) in spelt
    }


def _text(cell: Any) -> str:
    return _GUARD.sub("", tidy(cell))


def _hashes(chunk: pd.DataFrame, columns: list[str]) -> np.ndarray:
    if not columns:
        return np.full(len(chunk), NO_KEY, np.uint64)
    parts = ([_PADDING.sub("", _text(cell)) for cell in chunk[name].tolist()] for name in columns)
    keys = (digest("\0".join(key)) if all(key) else NO_KEY for key in zip(*parts, strict=True))
    return np.fromiter(keys, np.uint64, len(chunk))
