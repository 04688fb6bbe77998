"""Made-up goods with a note and a photo each, and a pipeline that reads them with tiny encoders."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from fourfold.tasks.graph import STEPS
from fourfold.tasks.machinery.runner import run_stage
from PIL import Image
from probes import WORDS

from fourfold.core.paths import PipelinePaths

FILLER = WORDS.split()[12:]


def write_shop(folder, count=200):
    """The price follows the size, a word, and a photo's fine stripes, which shrinking blurs."""
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    rows = []
    for number in range(count):
        random = np.random.default_rng(number)
        size, has_soup, is_striped = random.uniform(0, 10), *(random.random(2) < 0.5)
        pixels = random.integers(100, 140, 3) + random.integers(8, size=(96, 96, 3))
        stripes = np.resize([90, -90], 96) * np.hanning(96)
        pixels = pixels + is_striped * stripes[:, None, None]
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"photos/{number}.png")
        words = [*random.choice(FILLER, 6), "soup" if has_soup else "hotel"]
        rows.append(
            {
                "size": round(size, 2),
                "note": " ".join(random.permutation(words)),
                "photo": f"photos/{number}.png",
                "price": round(size + 10 * has_soup + 20 * is_striped, 2),
            }
        )
    rows[3]["note"], rows[5]["photo"] = None, None
    pd.DataFrame(rows).to_csv(folder / "shop.csv", index=False)


def build(root, steps=("configure", *STEPS), **sections):
    pipeline = {
        "data": {"path": "shop", "target": "price", "text": "note", "image_size": [8, 8]},
        "model": {"kind": "cnn", "pretrained": {"text": "bert", "image": "dinov2"}},
        "train": {"epochs": 10, "folds": 2},
    }
    (root / "params.yaml").write_text(json.dumps({"pipelines": {"model": pipeline | sections}}))
    for step in steps:
        run_stage(root, step, "model")
    return PipelinePaths(root, "model")


def with_encoders(root):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "encoders.tar.xz", root)
    write_shop(root / "shop")
    return root
