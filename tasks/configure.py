"""Check a pipeline's settings, and give each step a file with its own share of them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from fourfold.core.console import say
from fourfold.core.disk import read_json, write_json
from fourfold.core.errors import SettingError, suggestion
from fourfold.core.paths import PipelinePaths
from fourfold.files.sources import is_lone_file
from fourfold.params.bodies import body_code
from fourfold.params.candidates import embed_plan, encode_plan
from fourfold.params.loading import chosen_pipelines, load_params
from fourfold.params.pipeline import Pipeline
from fourfold.params.train import CoursePlan

from .graph import FORECASTING, PIN, STEPS
from .machinery.fingerprint import fingerprints, refresh_pin
from .machinery.git import is_unversioned
from .machinery.ignoring import keep_link_out_of_git


def configure(paths: PipelinePaths) -> None:
    params = load_params(paths.root)
    chosen_pipelines(params, [paths.name])
    pipeline = params.pipelines[paths.name]
    data = paths.root / pipeline.data.path
    is_fetched = data in [paths.root / path for path in params.datasets.values()]
    if not is_fetched and not _is_table_without_its_images(pipeline, data):
        _check_data(paths, data, pipeline.data.path)
    refresh_pin(paths.root)
    for step, config in step_configs(paths.root, pipeline).items():
        write_json(paths.config(step), config)


def edited_sections(paths: PipelinePaths, pipeline: Pipeline) -> set[str]:
    """Those that differ from when the pipeline was last configured here."""
    before = {}
    with suppress(OSError, ValueError, KeyError):
        before = read_json(paths.config("export"))["pipeline"]
    now = pipeline.model_dump(mode="json")
    return {section for section in now if now[section] != before.get(section)}


def step_configs(root: Path, pipeline: Pipeline) -> dict[str, dict[str, Any]]:
    """What each step needs and no more, since any change to a step's share reruns it."""
    settings = step_settings(root, pipeline)
    # DVC doesn't watch an encoder's folder, so its content reaches the steps as a setting.
    pinned = read_json(root / PIN).get("encoders", {})
    for kind, name in pipeline.model.encoders.items():
        for step in ["embed", *["ingest"] * (kind == "image")] if name in pinned else ():
            settings[step][f"{kind}_files"] = pinned[name]
    installed, modules = fingerprints(root), FORECASTING if pipeline.forecast else {}
    return {step: settings[step] | installed[modules.get(step, step)] for step in STEPS}


def step_settings(root: Path, pipeline: Pipeline) -> dict[str, dict[str, Any]]:
    """All that the steps read of their files. `fourfold.train` gives them no more."""
    settings = (_forecast_settings if pipeline.forecast else _row_settings)(pipeline)
    if code := body_code(root, pipeline):
        settings["tune"]["model"] = settings["tune"]["model"] | {"code": code}
    return {step: settings.get(step, {}) for step in STEPS}


def _forecast_settings(pipeline: Pipeline) -> dict[str, dict[str, Any]]:
    whole = pipeline.model_dump(mode="json")

    def sections(*names: str) -> dict[str, Any]:
        return {name: whole[name] for name in names}

    own = {
        "ingest": sections("data", "forecast"),
        "split": sections("split", "forecast"),
        "encode": sections("encode") | {"refit": pipeline.train.refit is not False},
        "tune": sections("model", "train", "tune", "encode"),
        "blend": {"is_blended": pipeline.model.is_blended},
        "evaluate": sections("evaluate"),
        "export": sections("export") | {"pipeline": whole},
    }
    marked = {step: own.get(step, {}) | {"is_forecast": True} for step in FORECASTING}
    return marked | {"embed": {"embed": None}}


def _row_settings(pipeline: Pipeline) -> dict[str, dict[str, Any]]:
    whole = pipeline.model_dump(mode="json")
    model = pipeline.model
    encode = encode_plan(pipeline.encode, model, pipeline.train, pipeline.tune).model_dump()
    split_columns = pipeline.split.named_columns()
    tune = {key: whole[key] for key in ("model", "train", "tune")}
    if pipeline.tune.is_search:
        tune |= {"encode": encode, "split": whole["split"]}
    course = CoursePlan(
        is_tuned=model.is_tuned,
        is_blended=model.is_blended,
        folds=1 if pipeline.train.fine_tune else pipeline.train.folds,
        refit=pipeline.train.refit,
    )
    embed = embed_plan(pipeline.encode, model, pipeline.train, pipeline.tune)
    ingest = {"data": whole["data"], "needs": model.needs, "split_columns": split_columns}
    # The loss belongs to the target, which every later step takes from there.
    ingest |= {"loss": loss} if (loss := pipeline.train.stated_loss) else {}
    return {
        "ingest": ingest | {"image_encoder": model.encoders.get("image")},
        "embed": {"embed": embed and embed.model_dump()},
        "split": {"split": whole["split"]},
        "encode": {"encode": encode, "split": whole["split"], "course": course.model_dump()},
        "tune": tune,
        "evaluate": {"evaluate": whole["evaluate"]},
        "export": {"export": whole["export"], "pipeline": whole},
    }


def _is_table_without_its_images(pipeline: Pipeline, data: Path) -> bool:
    """`ingest` will ask for its folder, which DVC can't add once a file in it has a pointer."""
    is_one_table = is_lone_file(data) and data.suffix.lower() != ".npz"
    has_images = pipeline.model.needs == "image" or pipeline.data.images
    return is_one_table and bool(has_images) and not pipeline.forecast


def _check_data(paths: PipelinePaths, data: Path, as_written: str) -> None:
    if paths.processed.resolve().is_relative_to(data.resolve()):
        raise SettingError(
            "data.path",
            f"is '{as_written}', which holds Fourfold's own outputs too. "
            "Give the data a folder of its own, such as data/raw/NAME.",
        )
    keep_link_out_of_git(paths.root, data)
    if data.exists() and not is_unversioned(paths.root, data):
        return
    from .machinery.versioning import is_output, track

    if is_output(paths.root, data):
        return
    if data.exists():
        # Otherwise `dvc exp run` would commit the data to git.
        track(paths.root, data)
        say(f"DVC now versions {as_written}, which keeps it out of git.")
    else:
        nearby = sorted(path.name for path in data.parent.glob("[!.]*") if path.suffix != ".dvc")
        hint = suggestion(data.name, nearby) if nearby else "Paths start at the project's folder."
        if as_written.startswith("~") or "\\" in as_written:
            hint = "Write the path out in full, with / between its folders."
        raise SettingError("data.path", f"is '{as_written}', which doesn't exist. {hint}")
