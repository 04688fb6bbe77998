"""One writer at a time in a project, whichever driver started it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .dvc_file import update_dvc_file


@contextmanager
def project_lock(root: Path) -> Iterator[None]:
    """Wait for any other run, saying what it is. A process that has the lock may take it again."""
    from .versioning import claimed

    with claimed(root):
        update_dvc_file(root)
        yield
