"""Go back to the release before. It never waits for a training run."""

from contextlib import AbstractContextManager

from fourfold.errors import FourfoldError
from fourfold.paths import PipelinePaths
from fourfold.releases.store import Releases, Switch, recipe_of

from .waiting import file_lock


def switch_lock(paths: PipelinePaths) -> AbstractContextManager[None]:
    return file_lock(paths.scratch / "releases.lock", f"another release of '{paths.name}'")


def rollback(paths: PipelinePaths) -> int:
    """Gives the number of the release that answers from now on."""
    with switch_lock(paths):
        releases = Releases.open(paths.root, paths.name)
        current = releases.find("released")
        if len(releases.line) < 2:
            raise FourfoldError(f"No release of '{paths.name}' came before release {current}.")
        earlier = releases.line[-2]
        releases.check(earlier)
        try:
            build = recipe_of(paths.bundle)
        except FourfoldError:  # there is none on this disk
            build = None
        reason = f"Rolled back from release {current}."
        releases.switch(Switch("rollback", earlier, reason, build=build))
        return earlier
