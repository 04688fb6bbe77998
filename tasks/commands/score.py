"""Predict the new files in a folder with the released model, and watch them for drift."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.disk import replacing
from fourfold.core.errors import FourfoldError, listing
from fourfold.core.paths import PipelinePaths
from fourfold.core.wording import markdown_block, text_table
from fourfold.files.sources import is_container
from fourfold.model.pieces import loose_suffixes
from fourfold.releases.arrivals import Arrival, Inbox
from fourfold.releases.companions import is_companion
from fourfold.releases.history import Release
from fourfold.releases.ignoring import ignore
from fourfold.releases.live.sheets import are_labels
from fourfold.releases.locate import load
from fourfold.releases.scoring import Parcel, Scored, Scoring
from fourfold.releases.store import Releases

from ..machinery.git import git
from ..machinery.waiting import file_lock

Elsewhere = Callable[[Parcel], tuple[Scored, bytes]]

_LOOSE_FILES = 500
# A parcel is held in memory whole, so more than this is streamed here, from this disk.
_LARGEST_PARCEL_BYTES = 512 << 20
_LISTED_SHIFTS = 20


@dataclass(frozen=True)
class Delivery:
    files: list[Arrival]
    release: Release
    folder: Path
    is_loose: bool
    can_travel: bool
    is_of_labels: bool = False  # of rows that were scored before

    @property
    def title(self) -> str:
        first, others = self.files[0].path, len(self.files) - 1
        return f"{first} and {others:,} more" if others else first

    def halves(self) -> list[Delivery]:
        """To try after a failure, so that one damaged image holds up no other."""
        middle = len(self.files) // 2
        parts = (self.files[:middle], self.files[middle:]) if middle else ()
        return [replace(self, files=part) for part in parts]


def prepare_inbox(
    paths: PipelinePaths, inputs: str, outputs: str | None, labels: str | None = None
) -> Inbox:
    """Make the folders, and keep what they hold from git: predictions repeat the user's rows."""
    named = {"inputs": inputs, "outputs": outputs or Path("scores", paths.name), "labels": labels}
    folders = {setting: paths.root / name for setting, name in named.items() if name}
    inbox = Inbox(folders["inputs"], folders["outputs"], labels=folders.get("labels"))
    for setting, folder in folders.items():
        if paths.root.resolve().is_relative_to(folder.resolve()):
            raise FourfoldError(
                f"{folder} holds the whole project. Give `{setting}` a folder of its own."
            )
        if folder.is_file():
            raise FourfoldError(f"{folder} is a file. Give `{setting}` a folder.")
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
        _keep_from_git(folder.resolve())
    return inbox


def _keep_from_git(folder: Path) -> None:
    """Only where it is needed, as the folder may be a read-only share, or versioned by DVC."""
    if not any((above / ".git").exists() for above in (folder, *folder.parents)):
        return
    try:
        git(folder, "check-ignore", "--quiet", "--no-index", "any-file")
    except FourfoldError:
        ignore(folder, "*", "!*/", "!*.dvc")  # DVC refuses a pointer that git ignores


@contextmanager
def open_inbox(
    paths: PipelinePaths,
    inputs: str,
    outputs: str | None,
    format: str = "csv",
    labels: str | None = None,
) -> Iterator[Inbox]:
    """One run at a time scores into a folder. It needn't wait for a training run."""
    inbox = replace(prepare_inbox(paths, inputs, outputs, labels), format=format)
    with file_lock(inbox.outputs / ".lock", "another scoring run"):
        inbox.discard_drafts()
        yield inbox


def new_batches(paths: PipelinePaths, inbox: Inbox, key: list[str] | None = None) -> list[Delivery]:
    """Each new table, and new images or texts taken together. One release scores them all."""
    releases = Releases.open(paths.root, paths.name)
    release = releases.find("released")
    bundle = releases.bundle(release)
    model = load(bundle)
    encoder = model.encoder
    single_rows = loose_suffixes(encoder)
    named = {suffix for f in encoder.features if f.names_files for suffix in f.file_suffixes}
    batches, loose, companions = [], [], []
    for each in inbox.new_files():
        path = inbox.inputs / each.path
        if path.suffix.lower() in single_rows:
            loose.append(each)
        elif path.suffix.lower() in named:
            continue  # a table will name it
        elif key and are_labels(path, model, key):
            batches.append(
                Delivery([each], release, bundle.parent, False, False, is_of_labels=True)
            )
        elif is_companion(path, encoder):
            companions.append(each.path)
        else:
            can_travel = each.size <= _LARGEST_PARCEL_BYTES and (
                not named or is_container(path) or path.suffix == ".npz"
            )
            batches.append(
                Delivery([each], release, bundle.parent, is_loose=False, can_travel=can_travel)
            )
    if companions:
        say(f"Found no rows for this model in {listing(companions)}.")
    for start in range(0, len(loose), _LOOSE_FILES):
        files = loose[start : start + _LOOSE_FILES]
        can_travel = sum(each.size for each in files) <= _LARGEST_PARCEL_BYTES
        batches.append(
            Delivery(files, release, bundle.parent, is_loose=True, can_travel=can_travel)
        )
    return batches


def score(inbox: Inbox, batch: Delivery, elsewhere: Elsewhere | None = None) -> Scored:
    target = inbox.predictions(batch.files)
    job = Scoring(batch.folder, inbox.inputs, [each.path for each in batch.files], batch.is_loose)
    if elsewhere and batch.can_travel:
        scored, predictions = elsewhere(job.packed(inbox.format))
        with replacing(target) as draft:
            draft.write_bytes(predictions)
    else:
        scored = job.run(target)
    number = batch.release.number
    facts = {"release": number, "model": batch.release.model, "predictions": target.name}
    inbox.record(batch.files, facts | asdict(scored))
    drifted = dict.fromkeys(shift.column for shift in scored.shifts if shift.drifted)
    drift = f"Drift in {listing(drifted)}." if drifted else "No drift."
    done = f"Scored {batch.title} with release {number}: {scored.rows:,} rows in {target.name}."
    say(f"{done} {drift}")
    return scored


def drift_markdown(results: dict[str, Scored]) -> str:
    pages = []
    for title, scored in results.items():
        rows = [
            [each.column, each.measure, "DRIFT" * each.drifted, f"{each.size:.2f}", each.change]
            for each in scored.shifts[:_LISTED_SHIFTS]
        ]
        table = text_table([["column", "measure", "alarm", "shift", "largest change"], *rows])
        pages.append(f"{title}: {scored.rows:,} rows\n\n{table}")
    drifted = sum(scored.has_drifted for scored in results.values())
    headline = f"**Drift in {drifted:,} of {len(results):,} new batches.**"
    return f"{headline}\n\n" + markdown_block("\n\n".join(pages))
