"""Go back to the release before. It never waits for a training run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.releases.history import SwitchLog
from fourfold.releases.store import INDEX, SWITCHES, Releases, recipe_of

from ..machinery.git import git
from ..machinery.waiting import file_lock


@contextmanager
def switching(paths: PipelinePaths) -> Iterator[None]:
    """One switch at a time. Its file is new, so `git commit -a` misses it unless it is staged."""
    with file_lock(paths.scratch / "releases.lock", f"another release of '{paths.name}'"):
        before = Releases.open(paths.root, paths.name)
        yield
        if Releases.open(paths.root, paths.name).in_order != before.in_order:
            home = before.home
            files = [home / SWITCHES, *home.glob(INDEX), *home.parent.glob(".gitignore")]
            # The pattern also unstages the pointer of a release that a kill left unfinished.
            with suppress(FourfoldError):  # the switch stands, and `git status` shows it
                git(home, "add", "--", "*.dvc", *map(str, files))


def rollback(paths: PipelinePaths) -> str:
    """Gives the label of the release that answers from now on."""
    with switching(paths):
        releases = Releases.open(paths.root, paths.name)
        current = releases.label(releases.find("released"))
        try:
            build = recipe_of(paths.bundle)
        except FourfoldError:  # there is none on this disk
            build = None
        switch = releases.rollback(build)
        if (earlier := SwitchLog([*releases.switches, switch]).current) is None:
            raise FourfoldError(f"No release of '{paths.name}' came before release {current}.")
        releases.check(earlier)
        releases.switch(switch)
        return releases.label(earlier)
