"""Ingesting, splitting and encoding against pandas and scikit-learn.

`python -m benchmarks.ingestion table|wide|texts` runs one part.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from fourfold.data.encoder import Encoder
from fourfold.data.ingestion import ingest
from fourfold.data.splitting import split_rows
from fourfold.files.tables import table_sources
from fourfold.files.tables.rows import Reader
from fourfold.files.tables.whole import read_table
from fourfold.params.data import DataSettings
from fourfold.params.encode import EncodePlan
from fourfold.params.split import SplitSettings

ROWS = 1_000_000


def made_table(rows: int, seed: int = 0) -> pd.DataFrame:
    """Customers, with the kinds of column that the churn table has, and some blanks."""
    random = np.random.default_rng(seed)
    age = random.integers(18, 90, rows)
    income = random.lognormal(10, 1, rows).round(2)
    income[random.random(rows) < 0.05] = np.nan
    return pd.DataFrame(
        {
            "score": random.integers(300, 850, rows),
            "country": random.choice(["France", "Germany", "Spain"], rows),
            "gender": random.choice(["female", "male"], rows),
            "job": random.choice([f"job {letter}" for letter in "abcdefghijkl"], rows),
            "age": age,
            "tenure": random.integers(0, 11, rows),
            "balance": random.normal(80_000, 30_000, rows).round(2),
            "products": random.integers(1, 5, rows),
            "active": random.integers(0, 2, rows),
            "income": income,
            "left": (random.random(rows) < age / 200).astype(int),
        }
    )


def with_fourfold(data: DataSettings, needs: str | None, folder: Path) -> None:
    """All that the three stages compute and write."""
    dataset = ingest(folder, data, needs, {}, folder / "ingested")
    split = split_rows(dataset, SplitSettings())
    split.save(folder / "split")
    encoder = Encoder.fit(dataset, split.train, EncodePlan(ngrams=True, sequences=needs == "text"))
    encoder.save(folder / "encoder.json")
    for part in ("train", "validation"):
        encoder.examples(dataset, getattr(split, part), folder / part)


def split_frame(frame: pd.DataFrame, target: str) -> list[pd.DataFrame]:
    from sklearn.model_selection import train_test_split

    rest, _ = train_test_split(frame, test_size=0.2, stratify=frame[target], random_state=0)
    return train_test_split(rest, test_size=0.125, stratify=rest[target], random_state=0)


def table_with_scikit_learn(path: Path, *, split: bool) -> None:
    from sklearn.compose import ColumnTransformer, make_column_selector
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    frame = pd.read_csv(path)
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
    transformer = ColumnTransformer(
        [
            ("numbers", numbers, make_column_selector(dtype_include="number")),
            ("categories", categories, make_column_selector(dtype_exclude="number")),
        ]
    )
    train, *others = split_frame(frame, "left") if split else [frame]
    transformer.fit_transform(train.drop(columns="left"))
    for validation in others:
        transformer.transform(validation.drop(columns="left"))


def texts_with_scikit_learn(path: Path) -> None:
    from sklearn.feature_extraction.text import HashingVectorizer

    for part in split_frame(pd.read_csv(path), "sentiment"):
        HashingVectorizer(ngram_range=(1, 2), binary=True).transform(part["review"])


def compare(jobs: dict[str, Callable[[], None]], repeats: int) -> None:
    """The best of several turns, so that the first one's imports don't count."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(repeats):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    for name, seconds in best.items():
        print(f"  {name:<44}{seconds:7.2f} s{seconds / best['Fourfold']:7.2f}x")


def table(folder: Path) -> None:
    path = folder / "table.csv"
    made_table(ROWS).to_csv(path, index=False)
    print(f"A CSV of {ROWS:,} rows, {path.stat().st_size / 1e6:.0f} MB")
    data = DataSettings(path=str(path), target="left")
    jobs = {
        "Fourfold": lambda: with_fourfold(data, None, folder),
        "read_csv, ColumnTransformer": lambda: table_with_scikit_learn(path, split=False),
        "read_csv, train_test_split, ColumnTransformer": lambda: table_with_scikit_learn(
            path, split=True
        ),
    }
    compare(jobs, repeats=4)


def wide(folder: Path) -> None:
    print("Reading CSVs of 2,000 rows, whose time should follow their columns")
    for columns in (750, 3000, 12_000):
        numbers = np.random.default_rng(0).integers(0, 1000, (2000, columns))
        header = ",".join(f"x{place}" for place in range(columns))
        np.savetxt(path := folder / "wide.csv", numbers, "%d", ",", header=header, comments="")
        start = time.process_time()
        read_table(table_sources(path), Reader(["x0"]), folder)
        print(f"  {columns:>6,} columns{time.process_time() - start:7.2f} s of CPU")


def texts(folder: Path) -> None:
    from fourfold.datasets import write_dataset

    path = folder / "reviews.csv"
    write_dataset("movie_reviews", path)
    print("The 25,000 reviews of the starter example, with word pairs")
    data = DataSettings(path=str(path), target="sentiment")
    jobs = {
        "Fourfold": lambda: with_fourfold(data, "text", folder),
        "read_csv, train_test_split, HashingVectorizer": lambda: texts_with_scikit_learn(path),
    }
    compare(jobs, repeats=2)


PARTS = {"table": table, "wide": wide, "texts": texts}


def main() -> None:
    for name in [name for name in sys.argv[1:] if name in PARTS] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    main()
