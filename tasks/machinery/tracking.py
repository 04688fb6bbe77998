"""Logging each finished build as a run in MLflow, where MLFLOW_TRACKING_URI names one."""

import csv
import math
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fourfold.core.console import say
from fourfold.core.disk import read_json, write_json
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths

from .git import git

_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # MLflow's own would keep a build waiting for minutes when its server is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
_ENVIRONMENTS = {"conda": "conda.yaml", "virtualenv": "python_env.yaml"}


def log_build(paths: PipelinePaths) -> None:
    """A build is whole without its record, so a failure here is only reported."""
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        return
    if find_spec("mlflow") is None:
        return say(
            "MLFLOW_TRACKING_URI is set, but logging there needs Fourfold's `mlflow` extra. "
            'In Fourfold\'s clone, run: pip install ".[mlflow]"'
        )
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    try:
        say(_log(paths))
    except Exception as error:  # each of MLflow's stores has errors of its own
        cause = re.sub(r"(?<=://)[^/\s]*@", "", str(error).strip().partition("\n")[0])[:300]
        say(f"The model is built, but MLflow didn't take it ({cause}). Check MLFLOW_TRACKING_URI.")


def _log(paths: PipelinePaths) -> str:
    from mlflow import MlflowClient
    from mlflow.entities import Param

    from fourfold.model.manifest import CARD, Manifest
    from fourfold.releases.store import recipe_of

    client, manifest = MlflowClient(), Manifest.open(paths.bundle)
    experiment = _experiment(client, paths.name)
    tags = {"fourfold.model": manifest.id, "fourfold.recipe": recipe_of(paths.bundle)}
    same = [*(f"tags.`{k}` = '{v}'" for k, v in tags.items()), "attributes.status = 'FINISHED'"]
    if found := client.search_runs([experiment], " and ".join(same), max_results=1):
        return f"MLflow has this build already, as run {found[0].info.run_id}."
    tags |= {"fourfold.pipeline": paths.name, "fourfold.data": manifest.provenance["data_hash"]}
    with suppress(FourfoldError):  # nothing is committed yet
        tags["mlflow.source.git.commit"] = git(paths.root, "rev-parse", "HEAD")
    title = os.environ.get("DVC_EXP_NAME") or f"{paths.name}-{manifest.id}"
    run, status = client.create_run(experiment, tags=tags, run_name=title).info.run_id, "FAILED"
    try:
        # What Fourfold chose stands in for each setting that was left to it.
        network = {key: manifest.provenance["network"].get(key) for key in ("model", "train")}
        settings = dict(_flat(network)) | dict(_flat(manifest.provenance["params"]))
        params = [Param(name, str(value)) for name, value in settings.items()]
        client.log_batch(run, _metrics(paths), params)
        client.log_artifact(run, str(paths.bundle / CARD))
        model = _log_model(client, experiment, run, paths)
        status = "FINISHED"
    finally:
        client.set_terminated(run, status)
    return f"Logged run {run} in MLflow. Its model is models:/{model}"


def _experiment(client: Any, pipeline: str) -> str:
    if given := os.environ.get("MLFLOW_EXPERIMENT_ID"):
        return given
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or pipeline
    try:
        if not client.get_experiment_by_name(name):
            return client.create_experiment(name)
    except Exception as error:
        if getattr(error, "error_code", "") != "RESOURCE_ALREADY_EXISTS":  # by a parallel build
            raise
    return client.get_experiment_by_name(name).experiment_id


def _flat(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Under names such as `train.epochs`, in the characters that MLflow allows."""
    for key, value in tree.items():
        name = prefix + re.sub(r"[^\w -]", "_", str(key))[:100]
        if isinstance(value, dict):
            yield from _flat(value, f"{name}.")
        elif value is not None:
            yield name, value


def _metrics(paths: PipelinePaths) -> list[Any]:
    from mlflow.entities import Metric

    found = [(*each, 0) for each in _flat(read_json(paths.metrics))]
    with paths.history.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            epoch = int(row.pop("epoch"))
            found += [(name, float(x), epoch) for name, x in _flat(row, "epoch.") if x]
    now = int(1000 * time.time())
    numbers = [each for each in found if isinstance(each[1], int | float)]
    return [Metric(name, x, now, step) for name, x, step in numbers if math.isfinite(x)]


def _log_model(client: Any, experiment: str, run: str, paths: PipelinePaths) -> str:
    """With its install, so that a machine that has only MLflow can run it."""
    from mlflow.entities import LoggedModelOutput

    from fourfold.model.copies import save_copy
    from fourfold.model.manifest import Manifest
    from fourfold.model.mlflow_file import write_mlmodel
    from fourfold.serving.install import REQUIREMENTS, write_install

    with TemporaryDirectory() as scratch:
        save_copy(Manifest.open(paths.bundle), folder := Path(scratch, "model"))
        write_install(folder, ["mlflow-skinny"])
        python, needs = "{}.{}".format(*sys.version_info), [f"-r {REQUIREMENTS}"]
        conda = [f"python={python}", "pip", {"pip": needs}]
        described = {
            "conda": {"name": "mlflow-env", "channels": ["conda-forge"], "dependencies": conda},
            "virtualenv": {"python": python, "build_dependencies": ["pip"], "dependencies": needs},
        }
        for manager, name in _ENVIRONMENTS.items():
            write_json(folder / name, described[manager])
        write_mlmodel(folder, _ENVIRONMENTS)
        _sign_again(folder)
        model = client.create_logged_model(experiment, paths.name, run).model_id
        client.log_model_artifacts(model, str(folder))
    client.finalize_logged_model(model, "READY")
    client.log_outputs(run, [LoggedModelOutput(model, 0)])
    return model


def _sign_again(folder: Path) -> None:
    from fourfold.model.manifest import MANIFEST, Manifest

    manifest = Manifest.open(folder)
    (folder / MANIFEST).unlink()
    Manifest.write(folder, manifest.name, manifest.provenance)
