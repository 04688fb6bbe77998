"""The tests run on the pinned versions, so no older release may be installed."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

CHECKOUT = Path(__file__).parents[2]


def test_each_floor_is_the_pinned_release():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = [each for name, each in project["optional-dependencies"].items() if name != "dev"]
    pinned = map(Requirement, (CHECKOUT / "constraints.txt").read_text().splitlines())
    pins = {each.name: Version(next(iter(each.specifier)).version) for each in pinned}
    for needed in map(Requirement, sum(extras, project["dependencies"])):
        floor = min(Version(each.version) for each in needed.specifier)
        assert floor.release[:2] == pins[canonicalize_name(needed.name)].release[:2], needed
