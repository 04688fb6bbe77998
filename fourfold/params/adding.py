"""Writing a new pipeline into `params.yaml`, leaving every other line as the user typed it."""

import io
import json
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from .forecast import is_used
from .model import KINDS

_PLAIN = re.compile(r"[^\W\d][\w./@-]*( [\w./-]+)*")
_KEYWORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
_SECTION = re.compile(r"""^(["']?pipelines["']? *:)(?: *(?:\{ *\}|null|~))?( *(?:#.*)?)$""", re.M)
_TRAINING = dict.fromkeys(("optimizer", "learning_rate", "batch_size", "epochs"), "auto")


def _yaml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_yaml(key)}: {_yaml(item)}' for key, item in value.items())}}}"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return json.dumps(value, ensure_ascii=False)


def pipeline_lines(
    name: str,
    kind: str,
    data: dict[str, Any],
    sections: dict[str, dict[str, Any]],
    remarks: dict[str, str],
    encoders: dict[str, tuple[str, str]] | None = None,
) -> list[str]:
    """`remarks` are comments for the keys of `data`. Each of the `encoders` has one too."""
    usual = [
        n for n in KINDS[kind].usual_settings if "forecast" not in sections or is_used("model", n)
    ]
    model = {"kind": kind, "recipe": "tuned", **dict.fromkeys(usual, "auto")}
    sections = dict(sections)
    model |= sections.pop("model", {})
    training = _TRAINING | {"seed": 42} | sections.pop("train", {})
    tried = "model.units=64" if "units" in model else "train.epochs=30"
    comments = {key: f"  # {' '.join(remark.split())}" for key, remark in remarks.items()}
    network = [f"  model: {_yaml(model)}"]
    if encoders:
        network = ["  model:", *(f"    {key}: {value}" for key, value in model.items())]
        network.append("    pretrained:")
        network += [f"      {key}: {_yaml(n)}  # {note}" for key, (n, note) in encoders.items()]
        training |= {"fine_tune": False}
    return [
        f"{_yaml(name)}:",
        "  data:",
        *(f"    {key}: {_yaml(value)}{comments.get(key, '')}" for key, value in data.items()),
        *(f"  {key}: {_yaml(section)}" for key, section in sections.items()),
        "  # `auto` leaves a setting to Fourfold. To try a value:",
        f"  # dvc exp run -S pipelines.{name}.{tried}",
        *network,
        f"  train: {_yaml(training)}",
        *["  # tune: auto  # searches for the best shape and learning rate"]
        * ("tune" not in sections),
    ]


def with_pipeline(text: str, lines: list[str]) -> str:
    """The text of `params.yaml` with a pipeline added after the others."""
    safe = YAML(typ="safe")
    expected = safe.load(text) or {}
    expected["pipelines"] = (expected.get("pipelines") or {}) | safe.load("\n".join(lines))
    inserted = _inserted(text if text.endswith("\n") or not text else text + "\n", lines)
    try:
        if safe.load(inserted) == expected:
            return inserted
    except YAMLError:
        pass
    # The pipelines are in braces, or the like. This keeps comments, but not the layout.
    yaml, output = YAML(), io.StringIO()
    yaml.preserve_quotes = True
    document = yaml.load(text)
    document["pipelines"] = document.get("pipelines") or {}
    document["pipelines"].update(safe.load("\n".join(lines)))
    yaml.dump(document, output)
    return output.getvalue()


def _inserted(text: str, lines: list[str]) -> str:
    if not (section := _SECTION.search(text)):
        return _inserted(f"{text}pipelines:\n", lines)
    below = text[section.end() + 1 :].split("\n")
    end = next((i for i, line in enumerate(below) if line[:1] not in ("", " ", "#")), len(below))
    # Comments at the margin belong to the next section.
    while end and not (below[end - 1].startswith(" ") and below[end - 1].strip()):
        end -= 1
    keys = [line for line in below[:end] if line.strip() and not line.lstrip().startswith("#")]
    indent = " " * (len(keys[0]) - len(keys[0].lstrip())) if keys else "  "
    added = [""] * bool(keys) + [indent + line for line in lines]
    heading = text[: section.start()] + section[1] + section[2]
    return "\n".join([heading, *below[:end], *added, *below[end:]])
