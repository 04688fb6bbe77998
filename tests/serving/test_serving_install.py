"""The small install, as `fourfold package` writes it, made for real from the package index."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pandas as pd
import pytest
import shop
from packaging.requirements import Requirement
from served import PEOPLE, assert_same_answers, fourfold_command, json_rows, running

import fourfold
from fourfold.core.disk import digest
from fourfold.model.manifest import Manifest
from fourfold.serving.install import SERVING
from fourfold.serving.package import write_package

REPOSITORY = Path(__file__).parents[2]
TOKEN = "a-token-for-this-test"


def test_the_full_install_has_all_that_serving_needs():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    lines = (REPOSITORY / "requirements-serving.txt").read_text().splitlines()
    serving = {line for line in lines if not line.startswith(("#", "-"))}
    assert serving == set(SERVING)
    assert serving <= {Requirement(entry).name for entry in project["dependencies"]}


def package(bundle, folder):
    return write_package(Manifest.open(bundle), folder)


def test_a_package_is_brought_up_to_date_and_no_other_folder_is_touched(bundles, tmp_path):
    package(bundles["table"], folder := tmp_path / "package")
    (folder / "Dockerfile").write_text("mine")
    assert package(bundles["texts"], folder) == ["Dockerfile"]
    assert package(folder / "bundle", folder) == ["Dockerfile"]
    assert digest(folder / "bundle") == digest(bundles["texts"])
    for wrong in (tmp_path, folder / "Dockerfile", folder / "bundle/inner"):
        with pytest.raises(fourfold.FourfoldError, match=r"other than a package|inside the bundle"):
            package(folder / "bundle", wrong)


def follow_dockerfile(folder, image, venv):
    """Do its COPY and RUN steps in a fresh environment, and give its other steps."""
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    environment = os.environ | {"PATH": f"{venv / 'bin'}:{os.defpath}", "PIP_COMPILE": "false"}
    image.mkdir()
    lines = (folder / "Dockerfile").read_text().splitlines()
    steps = [line.split(" ", 1) for line in lines if line[:1].isupper()]
    for step, rest in steps:
        if step == "COPY":
            *patterns, target = [word for word in rest.split() if not word.startswith("--")]
            for [source] in map(folder.glob, patterns):
                (shutil.copytree if source.is_dir() else shutil.copy)(source, image / target)
        elif step == "RUN":  # a cache changes nothing but the time
            words = rest.replace("--no-cache-dir", "--quiet")
            subprocess.run(words, shell=True, cwd=image, env=environment, check=True)
    return dict(steps)


def test_a_package_installs_in_under_400_mb_and_serves_every_kind_of_data(bundles, model, tmp_path):
    done = fourfold_command("package", bundles["table"], "-o", folder := tmp_path / "package")
    assert "No image is built" in done.stdout
    steps = follow_dockerfile(folder, image := tmp_path / "image", venv := tmp_path / "venv")
    subprocess.run([venv / "bin" / "pip", "check", "--quiet"], check=True)
    program, *words = json.loads(steps["ENTRYPOINT"])
    with running(
        *words, "--host", "127.0.0.1", command=[venv / "bin" / program], cwd=image, token=TOKEN
    ) as url:
        options = {
            "headers": {"Authorization": f"Bearer {TOKEN}"},
            "trust_env": False,
            "timeout": 60,
        }
        answer = httpx.post(f"{url}/predict?explain=true", json={"rows": PEOPLE}, **options)
        probe = steps["HEALTHCHECK"].removeprefix("CMD").replace("8000", url.rpartition(":")[2])
        program, *words = json.loads(probe)
        subprocess.run([venv / "bin" / program, *words], check=True)
    assert_same_answers(answer.json()["predictions"], model("table").predict(PEOPLE))

    # From a wheel, outside the checkout, it makes the same package.
    again = [venv / "bin" / "fourfold", "package", "bundle", "-o", tmp_path / "again"]
    subprocess.run(again, cwd=image, check=True)
    assert digest(tmp_path / "again") == digest(folder)

    installed = {path.name for path in venv.glob("lib/*/site-packages/*")}
    assert "onnxruntime" in installed
    assert not installed & {"tensorflow", "keras", "prefect", "dvc"}

    code = "import fourfold, pickle, sys; print(pickle.load(sys.stdin.buffer)); fourfold.train"
    pickled, python = pickle.dumps(model("table")), venv / "bin" / "python"
    done = subprocess.run([python, "-c", code], cwd=tmp_path, input=pickled, capture_output=True)
    assert b"Fourfold model" in done.stdout
    assert b"Install Fourfold in full" in done.stderr

    command = [venv / "bin" / "fourfold"]
    pd.DataFrame(PEOPLE).assign(id=range(4)).to_csv(tmp_path / "0.csv", index=False)
    for source, target in [("0.csv", "1.parquet"), ("1.parquet", "2.xlsx"), ("2.xlsx", "3.csv")]:
        words = ["predict", bundles["table"], source, "-o", target, "--explain"]
        subprocess.run([*command, *words], cwd=tmp_path, check=True)
    assert_same_answers(pd.read_csv(tmp_path / "3.csv"), model("table").predict(PEOPLE))
    for family, first in {"texts": "food", "images": "red"}.items():
        with running("serve", bundles[family], command=command) as url:
            rows = {"rows": json_rows(family)}
            answer = httpx.post(f"{url}/predict", json=rows, trust_env=False, timeout=60).json()
        assert answer["predictions"][0]["prediction"] == first

    (goods := tmp_path / "goods").mkdir()
    bundle = shop.build(shop.with_encoders(goods), train={"epochs": 1, "folds": 1}).bundle
    words = ["predict", bundle, "shop/shop.csv", "-o", "prices.csv"]
    subprocess.run([*command, *words], cwd=goods, check=True)
    expected = fourfold.load(bundle).predict(goods / "shop/shop.csv")
    assert_same_answers(pd.read_csv(goods / "prices.csv"), expected)

    size = sum(path.lstat().st_size for path in venv.rglob("*"))  # with the bytecode made by use
    print(f"The serving install takes {size / 1e6:.0f} MB.")
    assert size < 400e6
    shutil.rmtree(venv)
