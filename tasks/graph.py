"""What each step reads and writes. `dvc.yaml` is this table, written out."""

from dataclasses import dataclass
from pathlib import Path

from fourfold.core.paths import PipelinePaths


@dataclass(frozen=True)
class Step:
    """Names of `PipelinePaths` properties. A step also reads its own file of settings."""

    reads: tuple[str, ...]
    writes: tuple[str, ...]


_SPLIT = ("ingested", "split", "pretrained")
_ROWS = (*_SPLIT, "encoded")
STEPS = {
    "ingest": Step((), ("ingested",)),
    "split": Step(("ingested",), ("split",)),
    "embed": Step(("ingested", "split"), ("pretrained",)),
    "encode": Step(_SPLIT, ("encoded",)),
    "baselines": Step(_ROWS, ("baselines",)),
    "tune": Step(_SPLIT, ("tuned", "trials", "search")),
    "train": Step(("tuned", "encoded"), ("network", "history", "machine")),
    "blend": Step(("ingested", "encoded", "baselines", "network"), ("blend",)),
    "evaluate": Step(
        (*_ROWS, "baselines", "network", "blend", "history", "trials", "search"),
        ("decision", "evaluation", "predictions", "resamples", "report", "metrics", "plots"),
    ),
    "export": Step(
        (
            "ingested",
            "pretrained",
            "encoded",
            "network",
            "blend",
            "decision",
            "evaluation",
            "metrics",
        ),
        ("bundle",),
    ),
}

# Where a forecast has its own module for a step.
FORECASTING = {step: f"forecasting.{step}" for step in STEPS if step != "embed"}

VERSIONS = "versions"  # the first stage, which always runs and notices an upgrade
RESULTS = "results"  # the last stage, which only prints the closing table
PIN = "fourfold.lock"


def inputs_of(step: str, paths: PipelinePaths, data: str) -> list[Path]:
    """Everything that a step depends on. `data` is the pipeline's `data.path`."""
    read = [getattr(paths, name) for name in STEPS[step].reads]
    return [paths.config(step), *(read or [paths.root / data])]


_HEAD = """\
# Each entry under `pipelines` in params.yaml gets these stages, so you need not edit this file.
vars:
  - datasets: {{}}
  - pipelines: {{}}
stages:
  versions:
    cmd: fourfold stage versions
    desc: Runs every time, since DVC can't see an upgrade by itself.
    always_changed: true
    outs:
      - {pin}: {{cache: false, persist: true}}
  fetch:
    foreach: ${{datasets}}
    do:
      cmd: fourfold stage fetch ${{key}}
      outs:
        - ${{item}}: {{persist: true}}  # a file that is already there is never replaced
  configure:
    foreach: ${{pipelines}}
    do:
      cmd: fourfold stage configure ${{key}}
      params:
        - pipelines.${{key}}
      deps: [{code}]
      outs:
        - {configs}
"""

_TAIL = """\
  results:
    cmd: fourfold stage results
    deps: [artifacts]
"""

# Only the scores go to git. All other outputs may hold rows of the data.
_SPECIAL_OUTPUTS = {"metrics": "{cache: false}", "plots": "{x: x, y: y, template: fourfold}"}


def dvc_yaml(code: tuple[str, ...] = ()) -> str:
    """The text of `dvc.yaml`. `code` lists Fourfold's source folders, if the project has them."""
    paths = PipelinePaths(Path(), "${key}")
    configs = paths.config("ingest").parent.as_posix()
    lines = _HEAD.format(pin=PIN, code=", ".join([PIN, *code]), configs=configs).splitlines()
    for name, step in STEPS.items():
        written = {output: getattr(paths, output).as_posix() for output in step.writes}
        lists = {
            "deps": [path.as_posix() for path in inputs_of(name, paths, "${item.data.path}")],
            "outs": [path for output, path in written.items() if output not in _SPECIAL_OUTPUTS],
        }
        for output, options in _SPECIAL_OUTPUTS.items():
            if output in written:
                lists[output] = [f"{written[output]}: {options}"]
        lines += [f"  {name}:", "    foreach: ${pipelines}", "    do:"]
        lines.append(f"      cmd: fourfold stage {name} ${{key}}")
        for key, entries in lists.items():
            lines += [f"      {key}:", *(f"        - {entry}" for entry in entries)]
    return "\n".join(lines) + "\n" + _TAIL
