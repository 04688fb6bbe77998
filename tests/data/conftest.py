import csv
import io
import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fourfold.data.dataset import Dataset
from fourfold.data.encoder import Encoder
from fourfold.data.ingestion import ingest
from fourfold.model.pieces import read_pieces
from fourfold.params.data import DataSettings
from fourfold.params.encode import EncodePlan, EncodeSettings


@dataclass
class Learnt:
    dataset: Dataset
    encoder: Encoder
    encoder_file: Path

    @property
    def rows(self):
        return self.dataset.read()

    @property
    def table(self):
        return self.plain(self.rows)

    @property
    def pixels(self):
        [pixels] = self.rows.columns.values()
        return pixels

    @property
    def labels(self):
        return [self.dataset.targets[0].classes[index] for index in self.dataset.truths[0]]

    @property
    def decisions(self):
        return {column["name"]: column["decision"] for column in self.dataset.profile["columns"]}

    def encode(self, data):
        return self.encoder.transform(self.encoder.read(data))

    def plain(self, rows):
        return pd.DataFrame({f.name: f.values(rows[f.name]) for f in self.encoder.features})

    def read_file(self, path):
        pieces = [self.encoder.read(piece.data) for piece in read_pieces(path, self.encoder)]
        return pd.concat(map(self.plain, pieces), ignore_index=True)

    def read_file_rows(self, path):
        [piece] = read_pieces(path, self.encoder)
        return self.encoder.read(piece.data)


class Bench:
    """Writes files as a user would bring them, and ingests them."""

    def __init__(self, folder):
        self.folder = folder
        self._numbers = itertools.count()

    def write(self, content, name="table.csv"):
        if isinstance(content, dict):
            content = self.csv([list(content), *zip(*content.values(), strict=True)])
        path = self.folder / str(next(self._numbers)) / name
        path.parent.mkdir(parents=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    @staticmethod
    def csv(rows, **options):
        text = io.StringIO()
        csv.writer(text, **{"lineterminator": "\n"} | options).writerows(rows)
        return text.getvalue()

    def ingest(self, source, needs=None, split=None, **settings):
        path = self.write(source) if isinstance(source, str | bytes | dict) else source
        data = DataSettings(path=str(path), **{"target": "y"} | settings)
        output = self.folder / f"ingested{next(self._numbers)}"
        return ingest(self.folder, data, needs, split or {}, output)

    def learn(self, source, needs=None, encode=None, **settings):
        dataset, encode = self.ingest(source, needs, **settings), EncodeSettings(**encode or {})
        plan = EncodePlan(
            settings=encode,
            crosses=bool(encode.crosses),
            ngrams=bool(encode.ngrams),
            sequences=needs == "text",
        )
        encoder = Encoder.fit(dataset, np.arange(len(dataset)), plan)
        path = self.folder / f"encoder{next(self._numbers)}.json"
        encoder.save(path)
        return Learnt(dataset, Encoder.load(path), path)

    def with_cells(self, cells, name="x", **settings):
        """A table with these cells in a column, beside another input and a target."""
        random = np.random.default_rng(0)
        count = len(cells)
        noise, labels = random.normal(size=count).round(4), random.permutation(count) % 2
        return self.learn({name: cells, "noise": noise, "y": labels}, **settings)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("data"))
