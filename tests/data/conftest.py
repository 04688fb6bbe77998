import csv
import io
import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from fourfold.data.dataset import Dataset
from fourfold.data.encoder import Encoder
from fourfold.data.ingestion import ingest
from fourfold.files.tables import read_table_chunks
from fourfold.params.data import DataSettings
from fourfold.params.encode import EncodeSettings


@dataclass
class Learnt:
    dataset: Dataset
    encoder: Encoder

    @property
    def raw(self):
        return self.dataset.raw(np.arange(len(self.dataset)))

    @property
    def labels(self):
        return [self.dataset.schema.classes[index] for index in self.dataset.targets]

    @property
    def decisions(self):
        return {column["name"]: column["decision"] for column in self.dataset.profile["columns"]}

    def encode(self, data):
        return self.encoder.transform(self.encoder.read(data))

    def read_file(self, path):
        chunks = read_table_chunks(path, self.encoder.schema)
        return pd.concat([self.encoder.read(chunk) for chunk in chunks], ignore_index=True)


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

    def ingest(self, source, kind="table", split=None, **settings):
        path = self.write(source) if isinstance(source, str | bytes | dict) else source
        data = DataSettings(path=str(path), **{"target": "y"} | settings)
        output = self.folder / f"ingested{next(self._numbers)}"
        return ingest(self.folder, data, kind, split or {}, output)

    def learn(self, source, kind="table", encode=None, **settings):
        dataset = self.ingest(source, kind, **settings)
        encoder = Encoder.fit(dataset, np.arange(len(dataset)), EncodeSettings(**encode or {}))
        path = dataset.folder / "encoder.json"
        encoder.save(path)
        return Learnt(dataset, Encoder.load(path))

    def with_cells(self, cells, name="x", **settings):
        """A table with these cells in a column, beside another input and a target."""
        random = np.random.default_rng(0)
        count = len(cells)
        noise, labels = random.normal(size=count).round(4), random.permutation(count) % 2
        return self.learn({name: cells, "noise": noise, "y": labels}, **settings)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("data"))
