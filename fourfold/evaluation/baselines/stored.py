"""A baseline as it is kept: its outputs for the held-out rows, and no model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.disk import read_json, write_json

_INDEX = "baselines.json"


@dataclass(frozen=True)
class Baseline:
    """One target's outputs, shaped as a network's, and in its own units."""

    name: str
    title: str
    method: str
    rows: int  # how many training rows it was fitted on
    validation: np.ndarray
    test: np.ndarray


def save_baselines(folder: Path, baselines: list[Baseline]) -> None:
    index = [
        {"name": each.name, "title": each.title, "method": each.method, "rows": each.rows}
        for each in baselines
    ]
    write_json(folder / _INDEX, index)
    for each in baselines:
        np.save(folder / f"{each.name}-validation.npy", each.validation)
        np.save(folder / f"{each.name}-test.npy", each.test)


def open_baselines(folder: Path) -> list[Baseline]:
    return [
        Baseline(
            **entry,
            validation=np.load(folder / f"{entry['name']}-validation.npy"),
            test=np.load(folder / f"{entry['name']}-test.npy"),
        )
        for entry in read_json(folder / _INDEX)
    ]
