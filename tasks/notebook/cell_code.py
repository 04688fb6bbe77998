"""A function from a notebook's cell as the text of a file, which is what `model.body` needs."""

import dis
import inspect
import sys
import textwrap
from ast import literal_eval
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

from fourfold.core.errors import SettingError

_LOOK_UPS = ("LOAD_GLOBAL", "LOAD_NAME")
_FIX = "Put it in a file, and name that as FILE:FUNCTION."


def as_file(function: Any) -> str:
    """With the imports, constants and other functions of the notebook that it uses."""
    if not inspect.isfunction(function) or not function.__name__.isidentifier():
        raise SettingError("model.body", f"must be a function that `def` made. {_FIX}")
    heads: dict[str, str] = {}
    functions: dict[str, str] = {}

    def add(name: str, value: Any) -> None:
        if name in heads or name in functions:
            return
        if not (inspect.isfunction(value) and value.__globals__ is function.__globals__):
            heads[name] = _line(name, value)
            return
        functions[name] = _source(name, value)
        cells = (cell.cell_contents for cell in value.__closure__ or ())
        seen = value.__globals__ | dict(zip(value.__code__.co_freevars, cells, strict=True))
        for used in _names_in(functions[name]):
            if used in seen:
                add(used, seen[used])

    add(function.__name__, function)
    lines = sorted(heads.values(), key=lambda line: (" = " in line, line))
    return "\n\n\n".join(filter(None, ["\n".join(lines), *reversed(functions.values())])) + "\n"


def _source(name: str, function: Any) -> str:
    try:
        if name == function.__name__:
            return textwrap.dedent(inspect.getsource(function)).rstrip()
    except OSError:
        pass
    raise SettingError("model.body", f"needs the text of {name!r}, which can't be found. {_FIX}")


def _names_in(source: str) -> Iterator[str]:
    """Those that it would look up in its module, in default values too."""
    waiting = [compile(source, "<cell>", "exec")]
    for code in waiting:
        waiting += [each for each in code.co_consts if isinstance(each, CodeType)]
        loads = (each for each in dis.get_instructions(code) if each.opname in _LOOK_UPS)
        yield from (each.argval for each in loads)


def _line(name: str, value: Any) -> str:
    if isinstance(value, ModuleType):
        return f"import {value.__name__}" + f" as {name}" * (name != value.__name__)
    home, own = getattr(value, "__module__", None), getattr(value, "__name__", "")
    if home and home != "__main__" and getattr(sys.modules.get(home), own, None) is value:
        return f"from {home} import {own}" + f" as {name}" * (name != own)
    try:
        literal_eval(repr(value))
    except ValueError, SyntaxError:
        problem = f"uses {name!r}, which is no module, function or plain value. {_FIX}"
        raise SettingError("model.body", problem) from None
    return f"{name} = {value!r}"
