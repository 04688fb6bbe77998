"""Keeping Fourfold's stages in a project's `dvc.yaml` in step with `graph.py`.

Only the lines of a stage that is out of date are replaced, so the rest stays as it was typed.
"""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fourfold.core.console import say
from fourfold.core.disk import replacing
from fourfold.core.errors import FourfoldError, listing

from ..graph import dvc_yaml
from .plot_template import TEMPLATE_FILE, add_template

_LISTS = ("params", "deps", "outs", "metrics", "plots")
_PER_PIPELINE = re.compile(r"\$\{(key|item)\b")
_COMMENT = re.compile(r"(?:^|\s)(#.*\S)")

Edit = tuple[range, list[str]]


def update_dvc_file(root: Path) -> list[str]:
    """Returns the stages that were altered or removed. A DVC that is running has their old form."""
    path = (root / "dvc.yaml").resolve()
    if path.exists() and add_template(root):
        say(f"Wrote {TEMPLATE_FILE}, which `dvc plots` needs. Commit the file.")
    if not path.exists() or (text := path.read_text("utf-8-sig", "surrogateescape")) == dvc_yaml():
        return []
    new_text, altered = updated(text, dvc_yaml())
    if new_text != text:
        newline = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
        with replacing(path) as draft:
            draft.write_text(new_text, encoding="utf-8", newline=newline)
        say("Brought Fourfold's stages in dvc.yaml up to date. Commit the file.")
    return altered


def updated(text: str, template: str) -> tuple[str, list[str]]:
    """`text` with the stages and variables of `template`, and the names of the altered stages."""
    present = _parsed(text)
    stages = present.get("stages") if hasattr(present, "get") else None
    if not stages or not isinstance(stages, dict):
        raise FourfoldError("dvc.yaml has no stages. Get it back with `git checkout dvc.yaml`.")
    wanted = _parsed(template)
    ours = {name: _merged(name, stages.get(name), each) for name, each in wanted["stages"].items()}
    theirs = {name: stage for name, stage in stages.items() if not _is_ours(name, stage)}
    variables = list(present.get("vars") or [])
    named = {name for each in variables if isinstance(each, dict) for name in each}
    variables += [each for each in wanted["vars"] if named.isdisjoint(each)]
    goal = _plain({**present, "vars": variables, "stages": ours | theirs})
    if goal == _plain(present):
        return text, []

    lines = text.removesuffix("\n").split("\n")
    altered = [name for name in stages if _plain(stages[name]) != goal["stages"].get(name)]
    edits = list(_stage_edits(lines, stages, ours, altered))
    if variables != present.get("vars"):
        line, column = present.lc.key("vars" if "vars" in present else "stages")
        span = _span(lines, line, column) if "vars" in present else range(line, line)
        edits.append(_replacement(lines, span, column, {"vars": variables}))
    edits.sort(key=lambda edit: (edit[0].start, edit[0].stop))
    for span, new in reversed(edits):
        lines[span.start : span.stop] = new
    text = "\n".join(lines) + "\n"
    if not _means(text, goal):
        raise FourfoldError(
            f"Fourfold must update its stages in dvc.yaml, but can't as they are written. Give "
            f"each of {listing(ours, 20)} lines of its own, without YAML anchors."
        )
    return text, altered


def _parsed(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML().load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise FourfoldError(
            f"dvc.yaml{f':{mark.line + 1}' if mark else ''}: {getattr(error, 'problem', error)}. "
            "Check the indentation, brackets and quotes here and just above."
        ) from None


def _means(text: str, goal: Any) -> bool:
    try:
        return _plain(_parsed(text)) == goal
    except FourfoldError:
        return False


def _plain(value: Any) -> Any:
    """Without comments, and equal whatever the order of the keys."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _body(stage: Any) -> Any:
    return stage["do"] if isinstance(stage.get("do"), dict) else stage


def _is_ours(name: str, stage: Any) -> bool:
    command = _body(stage).get("cmd") if isinstance(stage, dict) else None
    return bool(re.search(rf"fourfold stage {re.escape(str(name))}\b", str(command)))


def _merged(name: str, present: Any, wanted: Any) -> Any:
    """Add to the wanted stage what the user added: keys, a command's wrapping, and fixed paths."""
    if present is None:
        return wanted
    if not _is_ours(name, present):
        raise FourfoldError(
            f"dvc.yaml has a stage of your own called '{name}', and Fourfold needs that name. "
            "Rename yours."
        )
    old, new = _plain(_body(present)), _body(wanted)
    if new["cmd"] in str(old["cmd"]):
        new["cmd"] = old["cmd"]
    listed = {_path(entry) for key in _LISTS for entry in new.get(key, [])}
    for key, value in old.items():
        if key not in _LISTS:
            new.setdefault(key, value)
            continue
        entries = value if isinstance(value, list) else [value] if value else []
        for entry in entries:
            if _path(entry) not in listed and not _PER_PIPELINE.search(_path(entry)):
                new.setdefault(key, []).append(entry)
        merged = _plain(new.get(key, []))
        if len(merged) == len(entries) and all(entry in entries for entry in merged):
            new[key] = entries  # another order is no reason to rewrite the stage
    return wanted


def _path(entry: Any) -> str:
    return str(next(iter(entry)) if isinstance(entry, dict) else entry)


def _stage_edits(lines: list[str], stages: Any, ours: Any, altered: list[str]) -> Iterator[Edit]:
    spans = {name: _span(lines, *stages.lc.key(name)) for name in stages}
    end, column = stages.lc.key(next(iter(stages)))
    while end and lines[end - 1].lstrip().startswith("#"):  # which belongs to the first stage
        end -= 1
    for name in altered:
        yield _replacement(lines, spans[name], column, {name: ours[name]} if name in ours else {})
    for name, stage in ours.items():
        if name in spans:
            end = spans[name].stop
        else:
            yield _replacement(lines, range(end, end), column, {name: stage})


def _span(lines: list[str], start: int, column: int) -> range:
    """The lines of the key at this place, without the comments that follow its value."""
    last = start
    for number, line in enumerate(lines[start + 1 :], start + 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if not line.startswith((" " * (column + 1), " " * column + "- ")):
                break
            last = number
    return range(start, last + 1)


def _replacement(lines: list[str], span: range, column: int, value: dict[str, Any]) -> Edit:
    """Comments from the replaced lines move to just above the new ones."""
    from ruamel.yaml import YAML

    yaml, written = YAML(), io.StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1000
    if value:
        yaml.dump(value, written)
    comments = [found[1] for number in span if (found := _COMMENT.search(lines[number]))]
    text = written.getvalue()
    new = [*(comment for comment in comments if comment not in text), *text.splitlines()]
    return span, [" " * column + line for line in new]
