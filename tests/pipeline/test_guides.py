"""Each page of docs/guides, as written, on small made-up data."""

import logging
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from guides import GUIDES, Reader, blocks_of
from listings import write_listings
from made_series import sales, to_forecast
from PIL import Image
from projects import shell, wait_for


def page(name):
    return (GUIDES / f"{name}.md").read_text(encoding="utf-8")


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    for name in ("handlers", "propagate", "level"):  # which `main` sets
        logger = logging.getLogger("fourfold")
        monkeypatch.setattr(logger, name, getattr(logger, name))
    with Reader(tmp_path) as reader:
        yield reader


def test_every_guide_is_followed():
    tested = {name.removeprefix("test_").replace("_", "-") for name in globals()}
    assert {path.stem for path in GUIDES.iterdir()} <= tested


def test_the_readmes_commands_are_the_table_guides():
    readme = (GUIDES.parents[1] / "README.md").read_text(encoding="utf-8")
    lines = {line for _, code in blocks_of(readme) for line in code.splitlines()}
    untried = lines - set(page("table").splitlines())
    assert [line for line in untried if not line.startswith("make ")] == []  # CI runs those


def test_table(reader, tiny_data, capsys):
    rows = pd.read_csv(tiny_data / "table.csv")
    rows[:300].to_csv("customers.csv", index=False)
    rows[300:].drop(columns="left").to_csv("new.csv", index=False)
    reader.follow(page("table"))
    printed = capsys.readouterr().out
    assert re.search(r"^narrow .* current$", printed, re.MULTILINE)
    assert "Released churn@1" in printed
    assert not re.search(r"\.csv$", shell(Path.cwd(), "git ls-files"), re.MULTILINE)
    predicted = pd.read_csv("predictions.csv")["prediction"]
    assert (predicted == rows["left"][300:].to_numpy()).mean() > 0.8


def test_texts(reader, tiny_data, hub):
    rows = pd.read_csv(tiny_data / "texts.csv")
    rows[::4].to_csv("tickets.csv", index=False)
    rows[1::12][["message"]].to_csv("new.csv", index=False)
    reader.follow(page("texts"))
    answers = pd.read_csv("predictions.csv")
    assert {"confidence", "top_2"} <= set(answers)
    assert (answers["prediction"] == rows["topic"][1::12].to_numpy()).mean() > 0.8


def test_photos(reader, tiny_data, hub):
    Path("new").mkdir()
    for colour in ("red", "green", "blue"):
        (folder := Path("photos", colour)).mkdir(parents=True)
        for number in range(9):
            place = folder / f"{number}.png" if number else f"new/{colour}.png"
            Image.open(tiny_data / f"images/{colour}/{number}.png").resize((32, 32)).save(place)
    reader.follow(page("photos"))
    answers = pd.read_csv("predictions.csv")
    assert list(answers["prediction"] + ".png") == list(answers["path"])
    assert len(answers) == 3


def test_mixed_data(reader):
    """With no hub, so that the guide's columns go through the towers from scratch."""
    columns = ["area", "city", "description", "front", "price", "sold"]
    for folder, count in {"listings": 150, "new": 5}.items():
        rows = write_listings(Path(folder), count)[columns]
        rows.to_csv(f"{folder}/listings.csv", index=False)
    reader.follow(page("mixed-data"))
    promised = set(re.findall(r"`((?:prediction|probability)_\w+)`", page("mixed-data")))
    assert set(pd.read_csv("predictions.csv")) - set(columns) == promised


def test_forecast(reader):
    sales(120).to_csv("sales.csv", index=False)
    to_forecast(120).to_csv("history.csv", index=False)
    reader.follow(page("forecast"))
    answers = pd.read_csv("predictions.csv").merge(sales(127), on=["shop", "day"])
    assert len(answers) == 21
    assert (answers["prediction"] / answers["sold"] - 1).abs().mean() < 0.15


def test_unattended(reader, tiny_data, capsys):
    rows = pd.read_csv(tiny_data / "table.csv").rename_axis("id")
    with closing(sqlite3.connect("shop.db")) as database:
        rows[:300].to_sql("customers", database)
    rows[300:].drop(columns="left").to_csv("monday.csv")
    rows[300:]["left"].to_csv("outcomes.csv")
    before, after = page("unattended").split("Wait until")
    reader.follow(before)
    wait_for(Path("scores/churn/live/scores.json").exists, reader.scheduler)
    reader.follow(after)
    printed = capsys.readouterr().out
    assert '"prediction":"yes"' in printed
    assert float(re.search(r"all 100 +ROC AUC ([\d.]+) \(", printed)[1]) > 0.9
