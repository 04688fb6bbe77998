"""What the serving tests share: running the command, and inputs for each family."""

import base64
import io
import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import numpy as np
import pandas as pd
from PIL import Image

from fourfold.core.disk import read_json, write_json
from fourfold.model.manifest import Manifest

COMMAND = [sys.executable, "-m", "fourfold.cli.main"]
FAMILIES = ["table", "values", "texts", "images"]

PEOPLE = [
    {"age": 75, "income": 41.5, "city": "Lima", "member": "yes"},
    {"age": 19, "income": 60.0, "city": "Oslo", "member": "no"},
    {"age": None, "income": None, "city": None, "member": None},
    {"age": 50, "income": 48.25, "city": "Atlantis", "member": "no"},
]
MESSAGES = ["We saw the soup and the BREAD", "", "goal! " * 300, "zebra 東京 <b>hotel</b> ticket"]


def picture(channel, size=(12, 12), form="PNG"):
    pixels = np.random.default_rng(channel).integers(0, 120, (*size, 3), dtype=np.uint8)
    pixels[..., channel] += 120
    Image.fromarray(pixels).save(file := io.BytesIO(), form)
    return file.getvalue()


def pictures():
    """Red, green and blue, in several sizes and formats."""
    return [picture(0), picture(1, (40, 30), "JPEG"), picture(2, (7, 9), "WEBP")]


def json_rows(family):
    if family == "images":
        return [{"image": base64.b64encode(content).decode()} for content in pictures()]
    return [{"message": text} for text in MESSAGES] if family == "texts" else PEOPLE


def assert_same_answers(given, expected):
    given = pd.DataFrame(given)[expected.columns].reset_index(drop=True)
    # The network rounds in proportion to the target's size, even where a value is near 0.
    size = expected.select_dtypes("number").abs().to_numpy().max(initial=1)
    pd.testing.assert_frame_equal(given, expected, check_dtype=False, rtol=1e-5, atol=1e-6 * size)


def edit_bundle(bundle, name, change):
    """Change a JSON file as an export with other settings would."""
    manifest = Manifest.open(bundle)
    write_json(bundle / name, change(read_json(bundle / name)))
    (bundle / "bundle.json").unlink()
    Manifest.write(bundle, manifest.name, manifest.provenance)


def rename_in_encoder(bundle, old, new):
    def change(stored):
        return json.loads(json.dumps(stored).replace(json.dumps(old), json.dumps(new)))

    edit_bundle(bundle, "encoder.json", change)


def fourfold_command(*words, **options):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, **options)


@contextmanager
def running(*words, command=COMMAND, cwd=None, token=""):
    """Start `fourfold serve` or `fourfold app` on a free loopback port, and give its address."""
    with subprocess.Popen(
        [*command, *map(str, words), "--port", "0"],
        cwd=cwd,
        env={**os.environ, "FOURFOLD_TOKEN": token},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            line = process.stdout.readline()
            found = re.search(r"http://127\.0\.0\.1:\d+", line)
            assert found, line
            yield found[0]
        finally:
            process.terminate()
            try:
                process.wait(40)
            finally:
                process.kill()


def wait_for(url):
    for _ in range(600):
        try:
            return httpx.get(url, trust_env=False)
        except httpx.ConnectError:
            time.sleep(0.1)
