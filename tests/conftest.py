"""Fixtures for all areas."""

import logging
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from PIL import Image

TINY_PARAMS = """\
pipelines:
  table:
    data: {path: data/raw/table.csv, target: left}
    model: {kind: ann, units: 8}
    train: {epochs: 20, learning_rate: 0.01}
  values:
    data: {path: data/raw/values.csv, target: price}
    model: {kind: wide_deep, recipe: tuned, units: 8, members: 2}
    train: {epochs: 20, learning_rate: 0.01}
  texts:
    data: {path: data/raw/texts.csv, text: message, target: topic}
    model: {kind: rnn, recipe: tuned, embedding: 8, units: 8}
    train: {epochs: 5, learning_rate: 0.02}
  images:
    data: {path: data/raw/images}
    model: {kind: cnn, filters: [4], units: 8}
    train: {epochs: 10, learning_rate: 0.01}
"""

# One process builds all four, so that TensorFlow is imported once.
BUILD = """\
from pathlib import Path
from fourfold.tasks.machinery.runner import run_stage
from fourfold.tasks.machinery.versioning import stages_of

with stages_of(Path.cwd(), []) as stages:
    for stage in stages:
        stage.reproduce(run_stage)
"""

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would the commands that tests stop with it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # DVC finds `fourfold` on the PATH, and the tests must never reach a server of the user's.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.update(DO_NOT_TRACK="1", DVC_NO_ANALYTICS="1", PREFECT_PROFILES_PATH=os.devnull)
    os.environ["HF_HUB_OFFLINE"] = "1"  # except in tests that ask for the `hub`
    os.environ["OMP_WAIT_POLICY"] = "passive"  # or idle threads spin on the other worker's core
    for name in ("PREFECT_API_URL", "PREFECT_API_KEY", "FOURFOLD_DASK_SCHEDULER"):
        os.environ.pop(name, None)
    for name in [name for name in os.environ if name.startswith("MLFLOW_")]:
        del os.environ[name]


def write_tiny_data(folder):
    random = np.random.default_rng(0)
    count = 400
    age, income = random.integers(18, 80, count), random.normal(50, 15, count).round(1)
    city = random.choice(["Oslo", "Lima", "Pune"], count)
    member = random.choice(["yes", "no"], count)
    signal = (age - 49) / 18 + (city == "Lima") + random.normal(0, 0.3, count)
    people = pd.DataFrame({"age": age, "income": income, "city": city, "member": member})
    people.loc[::17, "income"] = np.nan
    people.loc[5::23, "city"] = None
    people.assign(left=np.where(signal > 0.4, "yes", "no")).to_csv(
        folder / "table.csv", index=False
    )
    people.assign(price=(200 + 40 * signal).round(2)).to_csv(folder / "values.csv", index=False)

    topics = {
        "food": ["bread", "soup", "salt", "oven"],
        "sport": ["goal", "match", "team", "coach"],
        "travel": ["train", "hotel", "ticket", "map"],
    }
    filler = ["the", "a", "was", "very", "we", "saw", "good", "late", "new", "and", "our", "then"]
    texts = [
        (" ".join(random.permutation([*random.choice(words, 3), *random.choice(filler, 6)])), topic)
        for topic, words in topics.items()
        for _ in range(80)
    ]
    pd.DataFrame(texts, columns=["message", "topic"]).to_csv(folder / "texts.csv", index=False)

    for channel, colour in enumerate(["red", "green", "blue"]):
        (folder / "images" / colour).mkdir(parents=True)
        for number in range(40):
            pixels = random.integers(0, 120, (12, 12, 3), dtype=np.uint8)
            pixels[..., channel] += 120
            Image.fromarray(pixels).save(folder / "images" / colour / f"{number}.png")


def build_tiny_project(root):
    subprocess.run(["fourfold", "init", str(root), "--example", "empty"], check=True)
    write_tiny_data(root / "data" / "raw")
    (root / "params.yaml").write_text(TINY_PARAMS)
    subprocess.run([sys.executable, "-c", BUILD], cwd=root, check=True)


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for all workers of a test run."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def trained_project(shared_folder):
    """The built pipelines `table`, `values`, `texts` and `images`. Copy it to change it."""
    if prebuilt := os.environ.get("FOURFOLD_TEST_PROJECT"):
        return Path(prebuilt)
    root, built = shared_folder / "trained", shared_folder / "trained.ok"
    with FileLock(shared_folder / "trained.lock"):
        if not root.exists():
            build_tiny_project(root)
            built.touch()
    assert built.exists(), "The shared project failed to build. See the first error."
    return root


@pytest.fixture(scope="session")
def empty_project(tmp_path_factory):
    from fourfold.cli.init import create_project

    create_project(root := tmp_path_factory.mktemp("empty"), "empty")
    return root


@pytest.fixture
def root(empty_project, tmp_path, monkeypatch):
    """A project with no pipelines, as the working folder."""
    monkeypatch.chdir(shutil.copytree(empty_project, tmp_path / "project"))
    for name in ("handlers", "propagate", "level"):  # which `main` sets
        logger = logging.getLogger("fourfold")
        monkeypatch.setattr(logger, name, getattr(logger, name))
    return tmp_path / "project"


@pytest.fixture
def hub(monkeypatch):
    """Lets a test, and the commands that it starts, reach the Hugging Face Hub."""
    from probes import TEXT_ENCODERS

    from fourfold.pretrained.hub import HubUnreachable, offer

    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    try:
        offer(TEXT_ENCODERS[0])
    except HubUnreachable as error:
        stop = pytest.fail if os.environ.get("FOURFOLD_REQUIRE_HUB") else pytest.skip
        stop(f"This test needs huggingface.co: {error}")


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    write_tiny_data(folder := tmp_path_factory.mktemp("data"))
    return folder


@pytest.fixture(scope="module")
def browser():
    """Chromium, which can reach nothing but loopback."""
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        stop = pytest.fail if os.environ.get("FOURFOLD_REQUIRE_BROWSER") else pytest.skip
        stop("The browser tests need `chromium` on the PATH: apt-get install chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
