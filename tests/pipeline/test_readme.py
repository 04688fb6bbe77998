"""The README's commands, as written. CI runs its `make` commands."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
from fourfold.cli.main import COMMANDS
from projects import IDENTITY, shell

CHECKOUT = Path(__file__).parents[2]
README = (CHECKOUT / "README.md").read_text(encoding="utf-8")


def test_the_walk_through_works(trained_project, tmp_path):
    shutil.copy(trained_project / "data/raw/table.csv", tmp_path / "customers.csv")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", README, re.DOTALL)
    script = [
        code if language == "sh" else f"python -c {shlex.quote(code)}"
        for language, code in blocks
        if not code.startswith("make")
    ]
    printed = shell(tmp_path, "\n".join(["set -e", f"export {IDENTITY}", *script]))
    assert re.search(r"^name +epochs +validation +test +against current$", printed, re.MULTILINE)
    assert "Released churn@1" in printed
    assert not re.search(r"\.csv$", shell(tmp_path / "churn", "git ls-files"), re.MULTILINE)
    predictions = pd.read_csv(tmp_path / "churn/predictions.csv")
    assert (predictions["prediction"] == predictions["left"]).mean() > 0.8


def test_it_names_every_command():
    for name in COMMANDS.keys() - {"stage"}:
        assert re.search(rf"(`|fourfold ){name}\b", README)


def test_the_manuals_links_lead_somewhere():
    pages = [CHECKOUT / "README.md", *(CHECKOUT / "docs").rglob("*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert [link for link in links if not link.exists()] == []
    assert set(pages[1:]) <= set(links)
