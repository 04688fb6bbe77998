"""Which code and libraries each step runs, so that an edit reruns only the steps that it alters."""

import ast
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import fourfold
from fourfold.core.console import say
from fourfold.core.disk import read_json, write_json
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PARAMS, local_state

from ..graph import FORECASTING, PIN, STEPS
from .libraries import Libraries, installation_stamp

_FOLDERS = {"fourfold": Path(fourfold.__file__).parent, "fourfold.tasks": Path(__file__).parents[1]}
_WATCHED = ("encoders", "bodies")  # the user's own files, which DVC sees through the pin
_UPPER_LAYERS = ("cli", "flows", "tasks")


def source_files() -> dict[str, Path]:
    """The library's and the tasks' files, under names that are the same however it is installed."""
    files = {}
    for package, top in _FOLDERS.items():
        for folder, inner, names in os.walk(top):
            skipped = ("__pycache__", *(_UPPER_LAYERS if Path(folder) == top else ()))
            inner[:] = [name for name in inner if name not in skipped]
            for name in names:
                if not name.startswith((".", "#")) and not name.endswith("~"):
                    path = Path(folder, name)
                    files["/".join([*package.split("."), *path.relative_to(top).parts])] = path
    return dict(sorted(files.items()))


def _nodes_that_run(node: ast.AST) -> Iterator[ast.AST]:
    """Every statement, inside functions too, except those that only a type checker sees."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If) and ast.unparse(child.test).endswith("TYPE_CHECKING"):
            continue
        if not isinstance(child, ast.expr):
            yield child
            yield from _nodes_that_run(child)


def _imports(name: str, source: bytes) -> Iterator[str]:
    package = name.rpartition("/")[0].replace("/", ".")
    for node in _nodes_that_run(ast.parse(source, name)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


class Sources:
    def __init__(self, files: dict[str, Path]) -> None:
        # Git may check the same file out with either line ending.
        self._content = {
            name: path.read_bytes().replace(b"\r\n", b"\n") for name, path in files.items()
        }
        self._imports = cache(lambda name: list(_imports(name, self._content[name])))

    def reach(self, step: str) -> tuple[set[str], set[str]]:
        """The files that a step can import, with the templates beside them, and their imports."""
        files, modules, waiting = set(), set(), [f"fourfold.tasks.{step}"]
        while waiting:
            modules.add(module := waiting.pop())
            parts = module.split(".")
            for end in range(1, len(parts) + 1):
                stem = "/".join(parts[:end])
                for name in (f"{stem}.py", f"{stem}/__init__.py"):
                    if name in self._content and name not in files:
                        files.add(name)
                        waiting += self._imports(name)
        resources = (name for name in self._content if not name.endswith(".py"))
        return files | {name for name in resources if self._owner(name) in files}, modules

    def _owner(self, resource: str) -> str:
        """The `__init__.py` of the nearest package around a file."""
        inits = (f"{folder.as_posix()}/__init__.py" for folder in Path(resource).parents)
        return next(name for name in inits if name in self._content)

    def digest(self, names: Iterable[str]) -> str:
        digest = hashlib.sha256()
        for name in sorted(names):
            digest.update(name.encode() + hashlib.sha256(self._content[name]).digest())
        return digest.hexdigest()[:16]


def _installed(root: Path) -> dict[str, Any]:
    """Each step's code hash and library versions. Finding them is slow, so the answer is kept."""
    files = source_files()
    stats = [
        (str(path), (stat := path.stat()).st_ctime_ns, stat.st_size) for path in files.values()
    ]
    stamp = hashlib.sha256(json.dumps([stats, installation_stamp()]).encode()).hexdigest()
    memo = local_state(root) / "code.json"
    with suppress(OSError, ValueError):
        if (kept := read_json(memo))["stamp"] == stamp:
            return kept
    from importlib.metadata import version

    sources, libraries = Sources(files), Libraries()
    steps = {}
    for step in (*STEPS, *FORECASTING.values()):
        names, modules = sources.reach(step)
        steps[step] = {"code": sources.digest(names), "libraries": libraries.behind(modules)}
    whole = {"fourfold": version("fourfold"), "code": sources.digest(files)}
    write_json(memo, found := {"stamp": stamp, "whole": whole, "steps": steps})
    return found


def fingerprints(root: Path) -> dict[str, dict[str, Any]]:
    """By each step's module, the hash of its code and its libraries' versions, as installed."""
    return _installed(root)["steps"]


def refresh_pin(root: Path) -> None:
    """Make the file through which DVC sees the install match it."""
    installed = _installed(root)
    pin = installed["whole"]
    # In Fourfold's own checkout DVC watches the source folders themselves.
    if _FOLDERS["fourfold"].resolve().parent == root.resolve():
        del pin["code"]
    libraries = (step["libraries"].items() for step in installed["steps"].values())
    pin["libraries"] = dict(sorted(pair for pairs in libraries for pair in pairs))
    watched = _users_files(root)
    with suppress(OSError, ValueError):
        before = dict(read_json(root / PIN))
        if ({key: before.pop(key) for key in _WATCHED if key in before}, before) == (watched, pin):
            return
        if before != pin:
            say(f"Fourfold or one of its libraries has changed. {PIN} now names what is installed.")
    write_json(root / PIN, pin | watched)


def _users_files(root: Path) -> dict[str, dict[str, str]]:
    """A digest of each folder that `model.pretrained` names, and each file behind `model.body`."""
    params = root / PARAMS
    if not (params.is_file() and re.search(rb"pretrained|custom", params.read_bytes(), re.I)):
        return {}
    from fourfold.params.bodies import body_code
    from fourfold.params.loading import load_params
    from fourfold.pretrained.checkpoint import digest_of

    try:
        pipelines = load_params(root).pipelines.values()
    except FourfoldError:
        return {}  # which `configure` explains
    names = sorted({name for each in pipelines for name in each.model.encoders.values()})
    encoders, code = {name: digest_of(root / name) for name in names if (root / name).is_dir()}, {}
    for pipeline in pipelines:
        with suppress(FourfoldError):
            code |= body_code(root, pipeline)
    bodies = {name: hashlib.sha256(code[name].encode()).hexdigest()[:16] for name in sorted(code)}
    return {key: found for key, found in zip(_WATCHED, (encoders, bodies), strict=True) if found}
