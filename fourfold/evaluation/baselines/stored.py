"""A baseline as the report and the gate see it: its outputs for rows that it didn't learn from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.disk import read_json, write_json

_INDEX = "baselines.json"
_FACTS, _ARRAYS = ("name", "title", "method", "rows"), ("held_out_rows", "held_out", "test")


@dataclass(frozen=True)
class Baseline:
    """One target's outputs, shaped as a network's, and in its own units."""

    name: str
    title: str
    method: str
    rows: int  # how many it was fitted on
    held_out_rows: np.ndarray  # of the data set, on which its decision is settled
    held_out: np.ndarray
    test: np.ndarray


def save_baselines(folder: Path, baselines: list[Baseline]) -> None:
    write_json(folder / _INDEX, [{key: getattr(b, key) for key in _FACTS} for b in baselines])
    for each in baselines:
        arrays = {key: getattr(each, key) for key in _ARRAYS}
        np.savez(folder / f"{each.name}.npz", allow_pickle=False, **arrays)


def open_baselines(folder: Path) -> list[Baseline]:
    return [
        Baseline(**entry, **np.load(folder / f"{entry['name']}.npz"))
        for entry in read_json(folder / _INDEX)
    ]
