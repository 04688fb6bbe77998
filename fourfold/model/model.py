"""The one way to predict: for `evaluate`, the gate, the command, the server and the page."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from ..core.disk import for_each_target, of_each_target, read_json
from ..core.errors import FourfoldError, NotHere
from ..data.dataset import Dataset
from ..data.encoder import Encoder
from ..data.names import match_columns
from ..data.rows import Rows, in_its_file, is_row
from ..files.cells import CellError
from ..targets.decision import Decision
from ..targets.target import Target
from .copies import TemporaryFolder, contents, save_copy, unpack
from .heads import Head, heads_of
from .inline import Report
from .manifest import DECISION, ENCODER, FORMAT_VERSION, METRICS, ONNX, Manifest
from .member import Member, OnnxMember
from .reasons import reasons_for

if TYPE_CHECKING:
    from .pieces import Piece

_ANSWER_CELLS = 1_000_000


class NoAnswer(CellError):
    """The network overflowed on a row."""


@dataclass(frozen=True)
class Predictions:
    columns: dict[str, np.ndarray]
    unseen: dict[str, int]  # by column, the new categories and far-out values

    def records(self) -> list[dict[str, Any]]:
        rows = zip(*(values.tolist() for values in self.columns.values()), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]


class Model:
    """Features and targets, members with their weights, and a decision for each target.

    Threads may share one.
    """

    def __init__(
        self,
        encoder: Encoder,
        members: list[tuple[Member, float]],
        decisions: list[Decision] | None = None,
    ) -> None:
        self.encoder, self.members = encoder, members
        self.features, self.targets = encoder.features, encoder.targets
        self.heads = heads_of(self.targets, decisions or [Decision()] * len(self.targets))
        self.columns = [name for head in self.heads for name in head.columns]

    def predict(self, data: Any, *, explain: bool = False, top: int | None = None) -> pd.DataFrame:
        """A row of answers for each row of `data`, under the same index.

        `data` is a file's or folder's path, a DataFrame, records, texts, image paths or bytes,
        arrays, or just one of any of these. To a model of one text column, a string is a text.
        `explain` adds the column `reasons`. `top` gives that many of the likeliest classes, in
        place of every class's probability. `attrs["unseen"]` counts, by column, the
        categories and far-out values that training never saw.
        """
        if path := self._path_in(data):
            return self._predict_path(path, explain, top)
        rows = self.encoder.read(data)
        answer = self.answer(rows, explain=explain, top=top)
        is_indexed = isinstance(data, pd.DataFrame) or (
            isinstance(data, pd.Series) and not is_row(self.features, data)
        )
        index = data.index.view() if is_indexed else pd.RangeIndex.from_range(range(len(rows)))
        header = pd.Index(list(answer.columns)) if explain or top else self._header.view()
        frame = _frame_of(list(answer.columns.values()), index, header)
        frame.attrs["unseen"] = answer.unseen
        return frame

    def _path_in(self, data: Any) -> Path | None:
        if not isinstance(data, str | PathLike):
            return None
        from .pieces import path_in

        return path_in(data, self.features)

    def _predict_path(self, path: Path, explain: bool, top: int | None) -> pd.DataFrame:
        parts, names, unseen = [], [], Counter[str]()
        for piece in self.pieces(path, explain=explain):
            _, answer = self.answer_piece(piece, explain=explain, top=top)
            parts.append(answer.columns)
            names += piece.shown["path"].tolist() if piece.is_of_files else []
            unseen.update(answer.unseen)
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        frame = pd.DataFrame(columns, pd.Index(names, name="path") if names else None)
        frame.attrs["unseen"] = dict(unseen)
        return frame

    def pieces(self, source: Path, *, explain: bool, confined: bool = False) -> Iterator[Piece]:
        """A file's or folder's rows, in parts whose answers are small, however many the classes."""
        from .pieces import read_pieces

        most = max(_ANSWER_CELLS // len(self.columns), 256)
        if explain:  # reasons are slow, so smaller pieces keep a progress bar moving
            most = min(most, 16 if any(feature.has_parts for feature in self.features) else 2048)
        return read_pieces(source, self.encoder, most, confined=confined)

    def answer_piece(
        self, piece: Piece, *, explain: bool, top: int | None
    ) -> tuple[Rows, Predictions]:
        rows = self.encoder.read(piece.data)
        try:
            return rows, self.answer(rows, explain=explain, top=top)
        except NoAnswer as error:
            raise in_its_file(error, piece.shown) from None

    def check_top(self, top: Any) -> None:
        if isinstance(top, bool) or not isinstance(top, Integral) or int(top) < 1:
            raise FourfoldError(f"`top` is {top!r}, but must be a whole number from 1.")
        if not any(target.classes for target in self.targets):
            raise FourfoldError("`top` ranks classes, and this model has none. Leave it out.")

    @cached_property
    def _header(self) -> pd.Index:
        return pd.Index(self.columns)

    def answer(self, rows: Rows, *, explain: bool = False, top: int | None = None) -> Predictions:
        """`predict`, for rows that the encoder has read and without the cost of a DataFrame."""
        if top is not None:
            self.check_top(top)
        scores, columns, heads = self.scores(rows), {}, self.heads_for(rows)
        for head, each in zip(heads, scores, strict=True):
            if np.count_nonzero(np.isfinite(each)) < each.size:  # quicker than `all`
                problem = "A value is so far from those in training that the network has no answer."
                row = int(np.argwhere(~np.isfinite(each))[0, 0])
                raise NoAnswer("", f"{problem} Correct it, or leave it blank.", row)
            columns |= head.answer(each, top)
        if explain:
            focus = [h.target.focus(s, h.decision) for h, s in zip(heads, scores, strict=True)]
            found = reasons_for(self.encoder, rows, self.scores, focus)
            columns |= zip((head.reasons for head in self.heads), found, strict=True)
        return Predictions(columns, self.encoder.unseen(rows))

    def heads_for(self, rows: Rows) -> list[Head]:
        """Where a column gives the prices, each row has a threshold of its own."""
        return [
            head._replace(
                decision=head.decision.at(prices.of(self.encoder.completed(rows).columns))
            )
            if (prices := head.decision.prices)
            else head
            for head in self.heads
        ]

    def scores(self, rows: Rows) -> list[np.ndarray]:
        """For each target, calibrated probabilities or values."""
        pairs = zip(self.heads, self.outputs(rows), strict=True)
        return [head.target.scores(outputs, head.decision) for head, outputs in pairs]

    def outputs(self, rows: Rows) -> list[np.ndarray]:
        """For each target, the members' blend before any decision, in the target's units."""
        count, size = len(rows), self.encoder.chunk_rows
        if 0 < count <= size:
            return self.encoder.layout.decoded(self._blend(rows))
        return self._by_target(map(rows.take, np.split(np.arange(count), range(size, count, size))))

    def outputs_in(self, dataset: Dataset, rows: np.ndarray) -> list[np.ndarray]:
        """The same for rows of a data set, even one that was settled for another model."""
        return self._by_target(self.reread(dataset, chunk) for chunk in dataset.chunks(rows))

    def reread(self, dataset: Dataset, rows: Rows) -> Rows:
        if dataset.columns == [feature.column for feature in self.features]:
            return rows
        places = match_columns(self.features, (each.name for each in dataset.features))
        found = {ours: dataset.features[places[ours.name]] for ours in self.features}
        return Rows({a.name: a.read(b.unread(rows[b.name])) for a, b in found.items()})

    def _blend(self, rows: Rows) -> np.ndarray:
        inputs = self.encoder.transform(rows)
        if len(self.members) == 1:
            return self.members[0][0](inputs)
        return np.sum([weight * member(inputs) for member, weight in self.members], axis=0)

    def _by_target(self, chunks: Iterable[Rows]) -> list[np.ndarray]:
        parts = [self._blend(chunk) for chunk in chunks if len(chunk)]
        return self.encoder.layout.decoded(
            np.vstack(parts or [np.empty((0, self.encoder.layout.outputs))])
        )


def _frame_of(columns: list[np.ndarray], index: pd.Index, header: pd.Index) -> pd.DataFrame:
    """The usual constructor inspects every column, which takes as long as predicting a row."""
    by_type = defaultdict(list)
    for place, column in enumerate(columns):
        by_type[column.dtype].append(place)
    blocks: Any = [(np.array([columns[n] for n in own]), np.array(own)) for own in by_type.values()]
    return create_dataframe_from_blocks(blocks, index, header)


def outputs_of_one(
    encoder: Encoder, member: Member, target: Target, dataset: Dataset, rows: np.ndarray
) -> np.ndarray:
    """From a member that answers for one target."""
    chunks = dataset.chunks(rows, encoder.chunk_rows)
    return np.vstack([target.decode(member(encoder.transform(chunk))) for chunk in chunks])


class Maker(Protocol):
    """What still has the rows and settings that a model was trained with."""

    def to_pipeline(self, project: Path, name: str | None) -> None: ...


class Bundle(Model):
    """A model as it ships: a folder of JSON and ONNX."""

    _report: Report | None = None
    _maker: Maker | None = None
    _home: TemporaryFolder | None = None

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        if manifest.version == FORMAT_VERSION:
            encoder = Encoder.load(manifest.checked(ENCODER), manifest.checked)
            for embedder in encoder.embedders.values():
                embedder.load()
        else:
            from .migrations import migrated_encoder

            encoder = migrated_encoder(manifest)
        decisions = of_each_target(read_json(manifest.checked(DECISION)))
        members: list[tuple[Member, float]] = [(OnnxMember(manifest.checked(ONNX)), 1.0)]
        super().__init__(encoder, members, [Decision.from_json(each) for each in decisions])

    def facts(self) -> dict[str, Any]:
        """What it predicts."""
        each = {
            t.name: {"target": t.name, "task": t.task, "classes": t.classes} for t in self.targets
        }
        return for_each_target(each)

    def answer_schema(self) -> dict[str, Any]:
        """The JSON Schema of each of `columns`."""
        numbers = {name: {"type": "number"} for name in self.columns}
        return numbers | {head.columns[0]: head.target.json_schema() for head in self.heads}

    @property
    def metrics(self) -> dict[str, Any]:
        """Its test and validation scores, and the baselines', as in `metrics.json`."""
        return read_json(self.manifest.checked(METRICS))

    @property
    def report(self) -> Report:
        """The report of a model from `fourfold.train`. A notebook shows it in place."""
        if self._report is None:
            raise NotHere(
                "A bundle holds no report, since that shows rows of the data. In its project, run "
                f"`fourfold report {self.manifest.name}`. `metrics` has its scores."
            )
        return self._report

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the bundle to the folder `path`, for `fourfold.load` and every command."""
        save_copy(self.manifest, folder := Path(path).expanduser())
        return folder

    def to_pipeline(self, project: str | PathLike[str], name: str | None = None) -> None:
        """Put the rows and settings that `fourfold.train` got into a project, made if need be."""
        if self._maker is None:
            raise FourfoldError(
                "This model was loaded or unpickled, so it no longer has its rows. Call "
                "`to_pipeline` on what `fourfold.train` returns, or use `fourfold add`."
            )
        self._maker.to_pipeline(Path(project).expanduser().resolve(), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self), list(contents(self.manifest)), self._report)

    def _repr_html_(self) -> str | None:
        return self._report and self._report._repr_html_()

    def __repr__(self) -> str:
        return f"<Fourfold model {self.manifest.name!r} {self.manifest.id}>"


def _unpickled(kind: type[Bundle], files: list[tuple[str, bytes]], report: Report | None) -> Bundle:
    home = TemporaryFolder()
    unpack(files, home.path)
    model = kind(Manifest.open(home.path))
    model._home, model._report = home, report
    return model
