"""Where a pipeline keeps its files."""

from dataclasses import dataclass
from pathlib import Path

from .errors import FourfoldError

PARAMS = "params.yaml"


def find_root() -> Path:
    """The project around the working folder. Queued experiments rule out `DVC_ROOT`."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / PARAMS).is_file():
            return folder
    raise FourfoldError(
        f"There is no {PARAMS} in this folder or above it. "
        "Go to your project, or make one with `fourfold init DIR`."
    )


def local_state(root: Path) -> Path:
    """Locks and caches that belong to this copy of the project. No pipeline can have this name."""
    return root / ".fourfold" / "_project"


@dataclass(frozen=True)
class PipelinePaths:
    root: Path
    name: str

    @property
    def processed(self) -> Path:
        return self.root / "data" / "processed" / self.name

    @property
    def artifacts(self) -> Path:
        return self.root / "artifacts" / self.name

    @property
    def scratch(self) -> Path:
        """Checkpoints and finished trials: outside the outputs, which DVC deletes before a run."""
        return self.root / ".fourfold" / self.name

    def config(self, step: str) -> Path:
        return self.processed / "config" / f"{step}.json"

    @property
    def ingested(self) -> Path:
        return self.processed / "ingested"

    @property
    def split(self) -> Path:
        return self.processed / "split"

    @property
    def pretrained(self) -> Path:
        """The encoders, under the name that their folder has in a bundle."""
        return self.processed / "pretrained"

    @property
    def encoded(self) -> Path:
        return self.processed / "encoded"

    @property
    def baselines(self) -> Path:
        return self.processed / "baselines"

    @property
    def tuned(self) -> Path:
        """The `model` and `train` settings to train with: the search's winner, or the user's."""
        return self.processed / "tuned.json"

    @property
    def search(self) -> Path:
        return self.artifacts / "search"

    @property
    def trials(self) -> Path:
        return self.artifacts / "trials.csv"

    @property
    def network(self) -> Path:
        return self.artifacts / "network"

    @property
    def blend(self) -> Path:
        return self.artifacts / "blend"

    @property
    def history(self) -> Path:
        return self.artifacts / "history.csv"

    @property
    def machine(self) -> Path:
        """What trained the network, so that `verify` can say why another machine differs."""
        return self.artifacts / "machine.json"

    @property
    def evaluation(self) -> Path:
        return self.artifacts / "evaluation.json"

    @property
    def decision(self) -> Path:
        """Calibration, threshold and interval width, chosen on held-out rows."""
        return self.artifacts / "decision.json"

    @property
    def metrics(self) -> Path:
        return self.artifacts / "metrics.json"

    @property
    def predictions(self) -> Path:
        return self.artifacts / "predictions.csv"

    @property
    def resamples(self) -> Path:
        """The test scores on each resample, by which `compare` pairs two builds."""
        return self.artifacts / "resamples.json"

    @property
    def plots(self) -> Path:
        return self.artifacts / "plots"

    @property
    def report(self) -> Path:
        return self.artifacts / "report.html"

    @property
    def bundle(self) -> Path:
        return self.artifacts / "bundle"
