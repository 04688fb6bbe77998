"""A model's report as an object, which a notebook shows in place."""

from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path

from ..core.disk import write_text


@dataclass(frozen=True, repr=False)
class Report:
    """`html` is the whole page, and `str` gives the verdict and the scores as text."""

    html: str
    text: str

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the page to a file."""
        write_text(file := Path(path).expanduser(), self.html)
        return file

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # In a frame, its styles and the notebook's leave each other alone.
        return (
            f'<iframe srcdoc="{escape(self.html)}" sandbox="" title="Model report" '
            'style="width: 100%; height: 760px; border: 0; resize: vertical"></iframe>'
        )
