"""The install that `docs/serving.md` describes, made for real from the package index."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pandas as pd
import shop
from packaging.requirements import Requirement
from served import PEOPLE, assert_same_answers, json_rows, running

import fourfold

REPOSITORY = Path(__file__).parents[2]
SOURCE = ["fourfold", "cli", "flows", "tasks"]
FILES = ["pyproject.toml", "README.md", "LICENSE", "constraints.txt", "requirements-serving.txt"]


def test_the_full_install_has_all_that_serving_needs():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    lines = (REPOSITORY / "requirements-serving.txt").read_text().splitlines()
    serving = {line for line in lines if not line.startswith(("#", "-"))}
    assert serving <= {Requirement(entry).name for entry in project["dependencies"]}


def test_it_is_under_400_mb_and_serves_every_kind_of_data(bundles, model, tmp_path):
    (checkout := tmp_path / "checkout").mkdir()
    for name in SOURCE:
        shutil.copytree(REPOSITORY / name, checkout / name)
    for name in FILES:
        shutil.copy(REPOSITORY / name, checkout)
    subprocess.run([sys.executable, "-m", "venv", venv := tmp_path / "venv"], check=True)
    for words in (["--no-compile", "-r", "requirements-serving.txt"], ["--no-deps", "."]):
        subprocess.run([venv / "bin" / "pip", "install", "-q", *words], cwd=checkout, check=True)

    installed = {path.name for path in venv.glob("lib/*/site-packages/*")}
    assert "onnxruntime" in installed
    assert not installed & {"tensorflow", "keras", "prefect", "dvc"}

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
