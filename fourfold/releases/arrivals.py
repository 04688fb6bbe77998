"""Which files in a folder are still to be scored.

A record of each scored batch lies in `records/` under the outputs. It is written after the
predictions, and both are named by the inputs' content, so a run that is killed between the two
is repeated into the same file.
"""

import hashlib
import shutil
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..core.disk import digest, read_json, write_json
from ..core.errors import FourfoldError
from ..files.sources import is_litter

# A file that changed this lately may still be growing, so it is looked at twice.
SETTLING_SECONDS = 2.0
_UNFINISHED = (
    ".tmp",
    ".part",
    ".partial",
    ".crdownload",
    ".filepart",
    "~",
    "._copying_",
    "_temporary",
)


@dataclass(frozen=True)
class Arrival:
    path: str  # within the inputs folder
    size: int
    modified: int
    digest: str


@dataclass(frozen=True)
class Inbox:
    inputs: Path
    outputs: Path
    format: str = "csv"  # of the predictions
    labels: Path | None = None  # a folder in which the truth arrives later

    def __post_init__(self) -> None:
        if self.inputs.resolve().is_relative_to(self.outputs.resolve()):
            raise FourfoldError(
                f"The files to score are inside {self.outputs}, where the predictions go. "
                "Give `outputs` a folder of its own."
            )
        if self.labels and (
            self.inputs.resolve().is_relative_to(labels := self.labels.resolve())
            or labels.is_relative_to(self.outputs.resolve())
            or self.outputs.resolve().is_relative_to(labels)
        ):
            raise FourfoldError(
                f"{self.labels} is also used for the files to score, or their predictions. Give "
                "`labels` a folder of its own, or remove it if labels arrive among those files."
            )

    def of_labels(self) -> Inbox | None:
        return self.labels and Inbox(self.labels, self.outputs / "labels")

    def discard_drafts(self) -> None:
        """What a killed run left half written."""
        for draft in self.outputs.glob(".partial-*"):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()

    def new_files(self) -> list[Arrival]:
        """A file is new until one of its name and content has been scored."""
        scored = [
            Arrival(**entry)
            for record in (self.outputs / "records").glob("[!.]*.json")
            for entry in read_json(record)["inputs"]
        ]
        untouched = {(each.path, each.size, each.modified) for each in scored}
        contents = {(each.path, each.digest) for each in scored}
        found = self._listing() - untouched
        if found and time.time() - max(modified for *_, modified in found) / 1e9 < SETTLING_SECONDS:
            time.sleep(SETTLING_SECONDS)
            found &= self._listing()
        arrivals = [Arrival(*each, digest(self.inputs / each[0])) for each in sorted(found)]
        return [each for each in arrivals if (each.path, each.digest) not in contents]

    def predictions(self, batch: list[Arrival]) -> Path:
        return self.outputs / f"{_batch_name(batch)}.{self.format}"

    def record(self, batch: list[Arrival], facts: dict[str, Any]) -> None:
        for each in batch:
            now = (self.inputs / each.path).stat()
            if (now.st_size, now.st_mtime_ns) != (each.size, each.modified):
                self.predictions(batch).unlink(missing_ok=True)
                raise FourfoldError("It changed while it was read. The next run will score it.")
        record = {"inputs": [asdict(each) for each in batch], **facts}
        write_json(self.outputs / "records" / f"{_batch_name(batch)}.json", record)

    def _listing(self) -> set[tuple[str, int, int]]:
        found, others = set(), [each.resolve() for each in (self.outputs, self.labels) if each]
        for path in (top := self.inputs.resolve()).rglob("*"):
            name = path.relative_to(top)
            skipped = any(
                is_litter(part) or part.lower().endswith(_UNFINISHED) for part in name.parts
            )
            if path.is_file() and not skipped and not any(map(path.is_relative_to, others)):
                found.add((name.as_posix(), (stat := path.stat()).st_size, stat.st_mtime_ns))
        return found


def _batch_name(batch: list[Arrival]) -> str:
    content = "".join(f"{each.path}\0{each.digest}\0" for each in batch)
    stem = Path(batch[0].path).name.partition(".")[0][:50] if len(batch) == 1 else "batch"
    return f"{stem}-{hashlib.sha256(content.encode()).hexdigest()[:12]}"
