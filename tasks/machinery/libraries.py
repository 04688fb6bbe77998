"""Which installed libraries lie behind some imports, going by their own metadata."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

# These only show progress or carry work elsewhere, and would bring in a hundred more.
_BYSTANDERS = {"distributed", "huggingface-hub", "prefect-dask", "requests", "rich", "tqdm"}
_BACKENDS = {"keras": ["tensorflow"]}  # which no metadata names


def installation_stamp() -> list[tuple[str, int]]:
    """Changes whenever a library is installed or removed, and reads no file."""
    stamp = []
    for folder in sys.path:
        with suppress(OSError), os.scandir(folder or ".") as entries:
            records = (each for each in entries if each.name.endswith((".dist-info", ".egg-info")))
            stamp += sorted((record.path, record.stat().st_mtime_ns) for record in records)
    return stamp


class Libraries:
    def __init__(self) -> None:
        from importlib.metadata import packages_distributions

        # Extras add unrelated libraries to this namespace, and installing one must retrain nothing.
        self._providers = dict(packages_distributions()) | {"google": ["protobuf"]}
        self._record = cache(_record)

    def behind(self, modules: Iterable[str]) -> dict[str, str]:
        """The versions of the libraries that provide these modules, and of all that they need."""
        from packaging.utils import canonicalize_name

        tops = {module.partition(".")[0] for module in modules}
        tops |= {backend for top in tops for backend in _BACKENDS.get(top, [])}
        tops -= {"fourfold", *sys.stdlib_module_names}
        versions, waiting = {}, [name for top in tops for name in self._providers.get(top, [])]
        while waiting:
            name = canonicalize_name(waiting.pop())
            if name not in versions and name not in _BYSTANDERS and (found := self._record(name)):
                versions[name], needs = found
                waiting += needs
        return dict(sorted(versions.items()))


def _record(name: str) -> tuple[str, list[str]] | None:
    """A library's version and the names of those that it needs, if it is installed."""
    from importlib.metadata import PackageNotFoundError, distribution

    from packaging.requirements import Requirement

    try:
        library = distribution(name)
    except PackageNotFoundError:
        return None
    needs = map(Requirement, library.requires or [])
    return library.version, [
        need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})
    ]
