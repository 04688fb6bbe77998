"""Keeping up with a model that is trained again, released or rolled back while the page is open."""

from dataclasses import dataclass
from threading import Lock
from typing import Any

from ...core.errors import FourfoldError
from ...model.manifest import CARD, METRICS, Manifest
from ...model.model import Bundle
from ...releases.locate import load, locate


@dataclass(frozen=True, eq=False)
class Edition:
    """All that the page shows of one model, since its folder may be replaced at any moment."""

    model: Bundle
    card: str
    metrics: dict[str, Any]

    @classmethod
    def of(cls, model: Bundle) -> Edition:
        """A copy made for a server may lack the card and the scores."""
        manifest, card, metrics = model.manifest, "", {}
        if (manifest.folder / CARD).exists():
            card = manifest.checked(CARD).read_text(encoding="utf-8")
        if (manifest.folder / METRICS).exists():
            metrics = model.metrics
        return cls(model, card, metrics)


class Follower:
    """Whichever model a name stands for. While there is none, the last one goes on answering."""

    def __init__(self, name: str, model: Bundle) -> None:
        self._name, self._edition, self._lock = name, Edition.of(model), Lock()

    def latest(self) -> tuple[Edition, bool]:
        """And whether the name still stands for it."""
        with self._lock:
            try:
                manifest = Manifest.open(folder := locate(self._name))
                if manifest != self._edition.model.manifest:
                    for name in manifest.files.keys() & {CARD, METRICS}:
                        manifest.checked(name)  # a copy may still be under way
                    self._edition = Edition.of(load(folder))
            except FourfoldError, OSError:
                return self._edition, False
            return self._edition, True


# Streamlit runs the page in the command's own process, and can hand it only strings.
FOLLOWERS: dict[str, Follower] = {}
