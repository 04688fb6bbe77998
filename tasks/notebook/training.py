"""`fourfold.train`."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fourfold.core.errors import FourfoldError, suggestion
from fourfold.evaluation.results import summary_text
from fourfold.files.cells import find_name
from fourfold.model.inline import Report
from fourfold.model.model import Bundle
from fourfold.params.bodies import body_code
from fourfold.params.model import Pretrained
from fourfold.params.pipeline import Pipeline
from fourfold.releases.locate import load
from fourfold.training.runtime import load_tensorflow

from ..graph import STEPS
from ..machinery.tracking import log_build
from .frames import as_frame, coded_columns, image_files
from .handover import Handover
from .workshop import Sections, Workshop, as_written, printing

# The look at the data has said what the first two would, and the last names a temporary folder.
_SILENT = ("ingest", "split", "export")


def train(
    frame: Any,
    target: str | list[str] | None = None,
    *,
    name: str = "model",
    quiet: bool = False,
    **sections: Any,
) -> Bundle:
    """Run a pipeline's steps on a DataFrame, with no project, and return the model.

    `frame` may also be records, a dict of columns, or the path of a file or folder. `target` is the
    column to predict, or several. `sections` are those of a pipeline in `params.yaml`, as dicts:
    `data`, `forecast`, `split`, `encode`, `model`, `train`, `tune`, `evaluate` and `export`.

        model = fourfold.train(frame, target="left", train={"epochs": 30})
        model.report
        model.predict(new_rows)
        model.save("churn")
    """
    if not find_spec("tensorflow"):
        raise FourfoldError("Training needs TensorFlow. Install Fourfold in full.")
    workshop = Workshop(name)
    try:
        with printing(quiet=quiet):
            settled = prepared(workshop, frame, target, sections)
            pipeline = workshop.checked(settled)
            handover = Handover(
                workshop.paths, settled, pipeline, body_code(workshop.code, pipeline)
            )
            # Before a step does, which would hide pandas from the user's own Keras.
            load_tensorflow()
            for step in STEPS:
                with printing(quiet=quiet or step in _SILENT):
                    workshop.run(step)
            log_build(workshop.paths)
    except BaseException:
        workshop.folder.remove()  # a notebook keeps the traceback, and with it the workshop
        raise
    paths = workshop.paths
    model = load(paths.bundle)
    model._report = Report(paths.report.read_text(encoding="utf-8"), summary_text(paths))
    model._home, model._maker = workshop.folder, handover
    for spent in (paths.processed, paths.scratch.parent, paths.network, paths.blend):
        shutil.rmtree(spent, ignore_errors=True)
    return model


def prepared(workshop: Workshop, rows: Any, target: Any, given: dict[str, Any]) -> Sections:
    """Put the rows and the settings in place for the steps, and return the settings."""
    settled = _settled(workshop, _with_data(workshop, rows, _stated(workshop, target, given)))
    workshop.configure(workshop.checked(settled))
    return settled


def _stated(workshop: Workshop, target: Any, given: dict[str, Any]) -> Sections:
    given = {key: section for key, section in given.items() if section is not None}
    for key, section in given.items():
        if key not in Pipeline.model_fields:
            raise FourfoldError(
                f"`{key}` is no section of a pipeline. A setting goes inside its section, as in "
                f"train={{'epochs': 30}}. {suggestion(key, Pipeline.model_fields)}"
            )
        if key in ("data", "model") and not isinstance(section, dict):
            example = {"data": "{'drop': ['id']}", "model": "{'kind': 'ann'}"}[key]
            raise FourfoldError(f"`{key}` is {section!r}, but must be a dict such as {example}.")
    data, model = given.get("data", {}), given.get("model", {})
    if "path" in data:
        raise FourfoldError("Give the rows, or their path, as the first argument, not in `data`.")
    if target is not None and "target" in data:
        raise FourfoldError("The target is named twice. Remove it from `data`.")
    if getattr(target, "size", 0) > 100:
        raise FourfoldError("`target` holds values, but must name a column of the frame.")
    if callable(body := model.get("body")):
        model = model | {"body": workshop.take_function(body)}
    if body:
        model = {"kind": "custom"} | model
    named = {} if target is None else {"target": target}
    sections = as_written(given | {"data": named | data, "model": model})
    # The steps run elsewhere, so a folder of the user's needs its whole path.
    if isinstance(encoders := sections["model"].get("pretrained"), dict):
        for kind, encoder in encoders.items():
            if isinstance(encoder, str) and (folder := Path(encoder).expanduser()).is_dir():
                encoders[kind] = str(folder.resolve())
    return sections


def _checked(workshop: Workshop, sections: Sections) -> Pipeline:
    """While the data may not have its path yet, nor the network its kind."""
    data, model = {"path": "rows"} | sections["data"], {"kind": "ann"} | sections["model"]
    return workshop.checked(sections | {"data": data, "model": model})


def _with_data(workshop: Workshop, rows: Any, sections: Sections) -> Sections:
    if isinstance(rows, str | os.PathLike):
        path = workshop.take_path(Path(rows).expanduser())
        return sections | {"data": {"path": path} | sections["data"]}
    pipeline = _checked(workshop, sections)
    data, split, forecast = pipeline.data, pipeline.split, pipeline.forecast
    roles = [*data.targets, *filter(None, [split.time, split.group, split.column])]
    roles += [forecast.time, *forecast.series] if forecast else []
    frame = as_frame(rows, roles)
    path = workshop.take_frame(frame, {} if forecast else image_files(frame, data.images))
    spoken_for = [*roles, *data.drop, *data.types, *(data.text or [])]
    coded = coded_columns(frame)
    types = {name: "category" for name in coded if not find_name(name, spoken_for)}
    classes = [name for name in data.targets if find_name(name, coded) and not forecast]
    found = {"types": types | data.types} if types else {}
    if classes and data.task is None:
        found["task"] = dict.fromkeys(classes, "classification")
    return sections | {"data": {"path": path} | sections["data"] | found}


def _settled(workshop: Workshop, stated: Sections) -> Sections:
    """With what `fourfold add` would choose: the family, and a split that suits the rows."""
    from ..commands.add import data_section
    from ..commands.attempt import Attempt

    pipeline, paths = _checked(workshop, stated), workshop.paths
    asked = {
        "split": pipeline.split.model_dump(exclude_unset=True),
        "pretrained": dict.fromkeys(Pretrained.model_fields),  # as in params.yaml: none, unasked
    }
    kind = pipeline.model.kind if "kind" in stated["model"] else None
    attempt = Attempt(paths.root, pipeline, asked, kind, paths.scratch / "attempt")
    if pipeline.forecast:
        tried = attempt.as_series(pipeline.forecast)
    else:
        tried = attempt.as_rows(will_be_copied=False)
    data = data_section(stated["data"], tried.loaded, tried.dataset)
    model = {"kind": tried.family} | stated["model"]
    return stated | tried.sections | {"data": data, "model": model}
