"""Made-up listings with every type of column, and three targets that some rows lack."""

import json

import numpy as np
import pandas as pd
from fourfold.tasks.graph import STEPS
from fourfold.tasks.machinery.runner import run_stage
from PIL import Image

from fourfold.core.paths import PipelinePaths

TARGETS = ["price", "sold", "extras"]
FILLER = ["the", "a", "was", "very", "we", "saw", "good", "late", "new", "and", "our", "then"]


def write_listings(folder, count=500, seed=0):
    """`price` follows the area, the front's brightness and the vector. `sold` follows the city and
    a word, and `extras` are words of the description."""
    random = np.random.default_rng(seed)
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    rows = []
    for number in range(count):
        area, light, place = (
            random.uniform(30, 130),
            random.random(),
            random.normal(size=3).round(2),
        )
        extras = [tag for tag in ("garden", "lift", "pool") if random.random() < 0.35]
        is_lovely, city = random.random() < 0.5, random.choice(["Oslo", "Lima"])
        row = {
            "area": round(area, 1),
            "city": city,
            "listed": str(np.datetime64("2022-01-01") + random.integers(900)),
            "place": json.dumps(place.tolist()),
            "title": " ".join(["lovely" if is_lovely else "plain", *random.choice(FILLER, 6)]),
            "description": " ".join(random.permutation([*extras, *random.choice(FILLER, 7)])),
            "price": round(area + 100 * light + 15 * place[0] + random.normal(0, 2), 2),
            "sold": "yes" if is_lovely and (city == "Lima" or random.random() < 0.7) else "no",
            "extras": ";".join(extras) or "[]",
        }
        for side, level in {"front": 30 + 200 * light, "kitchen": 120}.items():
            row[side] = f"photos/{side}{number}.png"
            pixels = level + random.integers(20, size=(8, 8, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / row[side])
        rows.append(row)
    frame = pd.DataFrame(rows)
    blanks = {
        "kitchen": 5,
        "front": 41,
        "title": 37,
        "place": 43,
        "price": 7,
        "sold": 11,
        "extras": 13,
    }
    for start, (name, step) in enumerate(blanks.items()):
        frame.loc[start::step, name] = None
    frame.to_csv(folder / "listings.csv", index=False)
    return frame


def build(root, steps=("configure", *STEPS), **sections):
    pipeline = {
        "data": {"path": "listings", "target": TARGETS} | sections.pop("data", {}),
        "model": {"kind": "cnn", "recipe": "tuned", "filters": [4], "units": 16},
        "train": {"epochs": 25, "learning_rate": 0.01},
    }
    (root / "params.yaml").write_text(json.dumps({"pipelines": {"model": pipeline | sections}}))
    for step in steps:
        run_stage(root, step, "model")
    return PipelinePaths(root, "model")
