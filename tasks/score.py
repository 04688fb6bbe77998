"""Predict the new files in a folder with the released model, and watch them for drift."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from fourfold.console import say
from fourfold.data.images import IMAGE_SUFFIXES
from fourfold.errors import listing
from fourfold.evaluation.wording import markdown_block, text_table
from fourfold.files import replacing
from fourfold.paths import PipelinePaths
from fourfold.releases.arrivals import Arrival, Inbox
from fourfold.releases.scoring import Job, Parcel, Scored
from fourfold.releases.store import Releases

from .waiting import file_lock

Elsewhere = Callable[[Parcel], tuple[Scored, bytes]]

_IMAGES_A_BATCH = 500
# A larger file is streamed from this disk, since a parcel is held in memory whole.
_LARGEST_PARCEL_BYTES = 512 << 20
_LISTED_SHIFTS = 20


@dataclass(frozen=True)
class Batch:
    files: list[Arrival]
    job: Job

    @property
    def title(self) -> str:
        first, others = self.files[0].path, len(self.files) - 1
        return f"{first} and {others:,} more" if others else first


@contextmanager
def open_inbox(paths: PipelinePaths, inputs: str, outputs: str | None) -> Iterator[Inbox]:
    """One run at a time scores into a folder. It needn't wait for a training run."""
    inbox = Inbox(paths.root / inputs, paths.root / (outputs or Path("scores", paths.name)))
    inbox.prepare()
    with file_lock(inbox.outputs / ".lock", "another scoring run"):
        yield inbox


def new_batches(paths: PipelinePaths, inbox: Inbox) -> list[Batch]:
    """Each new file, with images taken together. One release scores them all."""
    releases = Releases.open(paths.root, paths.name)
    release = releases.bundle(releases.find("released")).parent
    arrivals = inbox.new_files()
    images = [each for each in arrivals if _is_image(each)]
    groups = [([each], False) for each in arrivals if not _is_image(each)]
    for start in range(0, len(images), _IMAGES_A_BATCH):
        groups.append((images[start : start + _IMAGES_A_BATCH], True))
    return [
        Batch(files, Job(release, inbox.inputs, [each.path for each in files], is_of_images))
        for files, is_of_images in groups
    ]


def _is_image(arrival: Arrival) -> bool:
    return Path(arrival.path).suffix.lower() in IMAGE_SUFFIXES


def score(inbox: Inbox, batch: Batch, elsewhere: Elsewhere | None = None) -> Scored:
    target = inbox.predictions(batch.files)
    if elsewhere and sum(each.size for each in batch.files) <= _LARGEST_PARCEL_BYTES:
        scored, predictions = elsewhere(batch.job.packed())
        with replacing(target) as draft:
            draft.write_bytes(predictions)
    else:
        scored = batch.job.run(target)
    number = int(batch.job.release.name)
    inbox.record(batch.files, {"release": number, "predictions": target.name, **asdict(scored)})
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
