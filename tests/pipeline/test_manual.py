"""The manual's links, and its list of commands."""

import re
from pathlib import Path

from fourfold.cli.main import COMMANDS

CHECKOUT = Path(__file__).parents[2]
README = CHECKOUT / "README.md"
PAGES = list((CHECKOUT / "docs").rglob("*.md"))


def links_of(page):
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_readme_names_every_command_and_page():
    for name in COMMANDS.keys() - {"stage"}:
        assert re.search(rf"(`|fourfold ){name}\b", README.read_text(encoding="utf-8"))
    assert {page.resolve() for page in PAGES} <= {file for file, _ in links_of(README)}


def test_links_lead_to_a_file_and_a_heading():
    broken = [
        (page.name, file.name, anchor)
        for page in [README, CHECKOUT / "CHANGELOG.md", *PAGES]
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []
