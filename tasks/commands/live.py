"""Take in new labels, and say how the releases do on the rows that they have scored."""

from dataclasses import dataclass
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.core.wording import markdown_block
from fourfold.files.sources import Source
from fourfold.files.tables import FORMATS
from fourfold.releases.arrivals import Arrival, Inbox
from fourfold.releases.live.board import live_table
from fourfold.releases.live.ledger import Ledger
from fourfold.releases.store import Releases


@dataclass(frozen=True)
class LiveReport:
    markdown: str  # empty unless a score has changed
    has_fallen: bool  # the released model, by labels that are new in this run
    failures: list[str]


def follow_labels(
    paths: PipelinePaths, inbox: Inbox, key: list[str], delivered: list[Arrival]
) -> LiveReport:
    """`delivered` are the files of labels that came among those to score."""
    releases = Releases.open(paths.root, paths.name)
    ledger, failures = Ledger(releases, inbox.outputs, key), []
    files = [(inbox, each) for each in delivered]
    if own := inbox.of_labels():
        files += [(own, each) for each in own.new_files() if _is_table(own.inputs, each)]
    for folder, file in files:
        try:
            say(f"Read {ledger.add_labels(folder, file):,} labels from {file.path}.")
        except (FourfoldError, OSError) as error:
            is_named = str(error).startswith(file.path)
            failures.append(str(error) if is_named else f"{file.path}: {error}")
    standing, released = ledger.update(), releases.find("released")
    changed = [each for each in standing.changed if each.model == released.model]
    for each in changed:
        state = "ALARM: the live score has fallen. In" if each.has_fallen else "Live score of"
        say(f"{state} release {releases.label(released)}: {each.in_words()}")
    has_fallen = any(each.has_fallen for each in changed)
    headline = (
        "**The released model's live score has fallen.**" if has_fallen else "**Live scores**"
    )
    markdown = f"{headline}\n\n{markdown_block(live_table(releases, standing.scores))}"
    return LiveReport(markdown * bool(standing.changed), has_fallen, failures)


def _is_table(folder: Path, file: Arrival) -> bool:
    """As against a marker or a checksum."""
    return bool(file.size) and Source(file.path, folder / file.path).suffix in FORMATS
