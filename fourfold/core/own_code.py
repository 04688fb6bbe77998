"""A user's Python file, with the project's files that it imports, held as text.

As text it is part of a step's settings, so an edit reruns the step, and it reaches any worker.
"""

import ast
import linecache
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, module_from_spec, resolve_name
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from .errors import FourfoldError

Code = dict[str, str]  # each file's text, by its path from the project's folder

_MOST_LINES = 12
_running = threading.RLock()


class OwnCodeError(FourfoldError):
    """Shows the user's own lines, and none of a library's."""


def read_code(root: Path, file: str) -> Code:
    code, waiting = Code(), [file]
    while waiting:
        if (name := waiting.pop()) in code or not (root / name).is_file():
            continue
        with _explained({name: ""}):
            code[name] = decode_source((root / name).read_bytes())
            tree = ast.parse(code[name], name)
        for module in _imported(tree, _package_of(name)):
            parts = module.split(".")
            for end in range(1, len(parts) + 1):
                waiting += _places(".".join(parts[:end]), file)
    return dict(sorted(code.items()))


def _package_of(file: str) -> str:
    parts = PurePosixPath(file).parent.parts
    return ".".join(parts) if all(map(str.isidentifier, parts)) else ""


def _imported(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # which running it shows
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _places(module: str, file: str) -> list[str]:
    """Where a module may be: beside `file`, or in the project's folder."""
    stems = (PurePosixPath(each, *module.split(".")) for each in (PurePosixPath(file).parent, ""))
    return [f"{stem}{end}" for stem in stems for end in ("/__init__.py", ".py")]


class _Importer(MetaPathFinder, Loader):
    def __init__(self, code: Code, file: str) -> None:
        self._code, self._file = code, file

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        places = _places(fullname, self._file)
        if found := next((each for each in places if each in self._code), None):
            return ModuleSpec(fullname, self, origin=found, is_package=found in places[::2])
        folders = tuple(each.removesuffix("__init__.py") for each in places[::2])
        is_folder = any(name.startswith(folders) for name in self._code)
        return ModuleSpec(fullname, self, is_package=True) if is_folder else None

    def exec_module(self, module: ModuleType) -> None:
        if name := module.__spec__ and module.__spec__.origin:
            module.__file__ = name
            exec(compile(self._code[name], name, "exec"), vars(module))


@contextmanager
def running(code: Code, file: str) -> Iterator[ModuleType]:
    """`file` as a module. One thread at a time runs such code, which alone can import the rest."""
    importer = _Importer(code, file)
    with _running, _explained(code):
        for name, text in code.items():
            linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
        sys.meta_path.insert(0, importer)  # or Python would keep the file's first version
        try:
            yield _module(tuple(code.items()), file)
        finally:
            sys.meta_path.remove(importer)
            for name, module in list(sys.modules.items()):
                if type(module) is ModuleType and type(vars(module).get("__loader__")) is _Importer:
                    del sys.modules[name]


@lru_cache(maxsize=8)
def _module(code: tuple[tuple[str, str], ...], file: str) -> ModuleType:
    # Not under its own name, which may be that of a library.
    name = f"{_package_of(file)}.own_{PurePosixPath(file).stem}".removeprefix(".")
    importer = _Importer(dict(code), file)
    module = sys.modules[name] = module_from_spec(ModuleSpec(name, importer, origin=file))
    importer.exec_module(module)
    return module


@contextmanager
def _explained(code: Code) -> Iterator[None]:
    try:
        yield
    except FourfoldError:
        raise
    except (Exception, SystemExit) as error:
        raise OwnCodeError(own_traceback(error, code)) from None


def own_traceback(error: BaseException, code: Code) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = traceback.format_list([frame for frame in frames if frame.filename in code])
    said = "".join(traceback.format_exception_only(error)).replace("\x1b[1m", "")
    lines = [line for line in said.replace("\x1b[0m", "").splitlines() if line.strip()]
    return "".join(own[-_MOST_LINES:]) + "\n".join(lines[:_MOST_LINES])


def comes_from(error: BaseException, code: Code) -> bool:
    return any(
        frame.f_code.co_filename in code for frame, _ in traceback.walk_tb(error.__traceback__)
    )
