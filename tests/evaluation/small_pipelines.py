"""Real pipelines on made-up rows, built in this process and without DVC."""

import json

import numpy as np
import pandas as pd
from fourfold.tasks.graph import STEPS
from fourfold.tasks.machinery.runner import run_stage

from fourfold.core.paths import PipelinePaths


def customers(rows, seed=0):
    """`left` follows age and city. Rows with one seed start alike, however many there are."""
    age, income, city, luck = np.random.default_rng(seed).random((rows, 4)).T
    frame = pd.DataFrame(
        {
            "age": (18 + 60 * age).round(2),
            "income": (100 * income).round(2),
            "city": np.array(["Oslo", "Lima", "Pune"])[(3 * city).astype(int)],
        }
    )
    signal = 3 * age + (frame["city"] == "Lima") + luck
    return frame.assign(left=np.where(signal > 2.4, "yes", "no"))


def build(root, frame, target="left", steps=("configure", *STEPS), **sections):
    root.mkdir(parents=True, exist_ok=True)
    frame.to_csv(root / "rows.csv", index=False)
    pipeline = {
        "data": {"path": "rows.csv", "target": target, **sections.pop("data", {})},
        "model": {"kind": "ann", "recipe": "plain", "layers": 1, "units": 8},
        "train": {"epochs": 20, "learning_rate": 0.02},
    }
    (root / "params.yaml").write_text(json.dumps({"pipelines": {"model": pipeline | sections}}))
    for step in steps:
        run_stage(root, step, "model")
    return PipelinePaths(root, "model")
