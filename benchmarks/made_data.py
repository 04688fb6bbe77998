"""Inputs of each kind and any size, for timing. Each function gives the words for `add`."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from fourfold.datasets import write_dataset

from .ingestion import made_table

FROM_SCRATCH = ["--pretrained", "none"]
CSV, IMAGES = "rows.csv", "images"


def _saved(folder: Path, frame: pd.DataFrame, target: str) -> list[Any]:
    frame.to_csv(folder / CSV, index=False)
    return [folder / CSV, "--target", target]


def _reviews(folder: Path, rows: int, words: int | None = None) -> pd.DataFrame:
    write_dataset("movie_reviews", path := folder / "reviews.csv")
    frame = pd.read_csv(path).sample(rows, random_state=0, ignore_index=True)
    [text] = frame.columns.difference(["sentiment"])
    return frame.assign(**{text: frame[text].str.split().str[:words].str.join(" ")})


def table(folder: Path, rows: int) -> list[Any]:
    return _saved(folder, made_table(rows), "left")


def query(folder: Path, rows: int) -> list[Any]:
    """From SQLite, with two derived columns."""
    _saved(folder, frame := made_table(rows), "left")
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        frame.to_sql("customers", database, index=False)
    derived = "data.derive={saved: balance / income, joined: age - tenure}"
    source = f"sqlite:///{folder}/shop.db", "--query", "select * from customers"
    return [*source, "--target", "left", "--set", derived]


def texts(folder: Path, rows: int) -> list[Any]:
    return _saved(folder, _reviews(folder, rows), "sentiment") + FROM_SCRATCH


def short_texts(folder: Path, rows: int) -> list[Any]:
    """With the encoder that `add` chooses."""
    return _saved(folder, _reviews(folder, rows, 15), "sentiment")


def mixed(folder: Path, rows: int) -> list[Any]:
    frame = made_table(rows).join(_reviews(folder, rows, 40))
    return _saved(folder, frame, "sentiment") + FROM_SCRATCH


def photos(folder: Path, rows: int) -> list[Any]:
    """Colour JPEGs of 32 by 32 pixels: noise, with the class's own channel brighter."""
    random = np.random.default_rng(0)
    for row in range(rows):
        pixels = random.integers(0, 200, (32, 32, 3), np.uint8)
        pixels[..., row % 3] += 40
        (home := folder / IMAGES / "rgb"[row % 3]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(home / f"{row}.jpg")
    return [folder / IMAGES]


def images(folder: Path, rows: int) -> list[Any]:
    return photos(folder, rows) + FROM_SCRATCH


def series(folder: Path, rows: int) -> list[Any]:
    """Of 200 days each, with a weekly cycle."""
    random, (shop, day) = np.random.default_rng(0), np.divmod(np.arange(rows), 200)
    sales = random.poisson(random.uniform(20, 90, shop[-1] + 1)[shop] * (1.5 + np.sin(day * 0.9)))
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    frame = pd.DataFrame({"shop": [f"s{each}" for each in shop], "day": days, "sales": sales})
    return [*_saved(folder, frame, "sales"), "--forecast", 14, "--time", "day", "--series", "shop"]
