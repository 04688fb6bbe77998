"""Train the network on each fold, and save it for Keras and for ONNX Runtime."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from fourfold.core.console import say
from fourfold.core.disk import digest, read_json
from fourfold.core.paths import PipelinePaths
from fourfold.data.course import Course, Outline
from fourfold.params.model import ModelSettings
from fourfold.params.train import TrainSettings
from fourfold.training.runtime import load_tensorflow

from .machinery.cluster import dask_map

if TYPE_CHECKING:
    from fourfold.training.folds import Recipe


def train(paths: PipelinePaths) -> None:
    load_tensorflow(lean=True)
    from fourfold.training.folds import dask_trainer, local_trainer, train_folds
    from fourfold.training.outputs import save_history, save_network
    from fourfold.training.own_body import minding
    from fourfold.training.stopping import Hindsight

    outline, course = Outline.open(paths.encoded), Course.open(paths.encoded)
    recipe = recipe_of(paths)
    trials = dict(zip(outline.trials, course.trials, strict=True))
    later = dict(zip(outline.later, course.later, strict=True))
    if outline.is_bagged:
        del later["whole"]

    network = recipe.network(course.judged)
    say(f"The network has {network.model.count_params():,} parameters.")
    with minding(network), dask_map(paths.root, is_worth_it=len(trials) > 1) as elsewhere:
        origin = digest(paths.config("train"), paths.encoded)
        trainer = dask_trainer(elsewhere) if elsewhere else local_trainer(paths.scratch, origin)
        trained = train_folds(trials, recipe, trainer)
        hindsight = Hindsight.of_all([each.hindsight for each in trained.values()])
        trained |= train_folds(later, replace(recipe, hindsight=hindsight), trainer)

    last = trained[outline.trials[-1]].progress
    save_network(recipe, trials | later, trained, outline, course, paths.network)
    save_history(last.history, course.trials[-1].layout, paths.history)
    epochs = f"{len(last.history)} epoch{'s' * (len(last.history) > 1)}"
    if len(trials) > 1:
        say(f"Trained on {len(trials)} folds of {outline.rows:,} rows, the last for {epochs}.")
    else:
        is_last = last.best_epoch == len(last.history)
        kept = "" if is_last else f", and kept the weights of epoch {last.best_epoch}"
        say(f"Trained for {epochs} on {outline.rows:,} rows{kept}.")
    if course.refit:
        say(f"Trained it again on {len(course.refit.train):,} rows, the test rows among them.")


def recipe_of(paths: PipelinePaths) -> Recipe:
    from fourfold.training.folds import Recipe

    tuned = read_json(paths.tuned)
    model = TypeAdapter(ModelSettings).validate_python(tuned["model"])
    return Recipe(model, TrainSettings(**tuned["train"]), Outline.open(paths.encoded).rows)
