"""What training leaves on disk: the network in each format, its answers and its history."""

import csv
import io
from importlib.metadata import version
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from ..core.disk import write_json, write_text
from ..data.course import Course, Outline
from ..data.examples import Examples, Layout, text_lengths
from ..data.folds import Fold
from ..members.graph import Graph
from ..members.stored import Learnt
from ..networks.network import Network
from ..networks.parts import Ports
from ..params.model import CustomSettings
from .checks import PROBE_ROWS
from .fit import score_names
from .folds import Recipe, Trained
from .keras_file import is_stock, save_keras
from .layer_table import layer_table
from .stopping import Progress


def save_network(
    recipe: Recipe,
    folds: dict[str, Fold],
    trained: dict[str, Trained],
    outline: Outline,
    course: Course,
    folder: Path,
) -> None:
    def networks(names: list[str]) -> list[Network]:
        # Keras numbers unnamed operations across a thread, and the numbers reach the saved file.
        keras.utils.clear_session(free_memory=False)
        built = [recipe.network(folds[name]) for name in names]
        for name, network in zip(names, built, strict=True):
            network.model.set_weights(trained[name].weights)
        return built

    def outputs(names: list[str]) -> np.ndarray:
        found = [(folds[name].layout, trained[name].outputs) for name in names]
        decoded = [layout.decoded(each) for layout, each in found if each is not None]
        return np.vstack([np.empty((0, course.judged.layout.outputs)), *map(np.hstack, decoded)])

    shipped = networks(outline.trials if outline.is_bagged else [outline.judged])
    judged = onnx = joined_onnx(shipped)
    if outline.refit:
        onnx = joined_onnx(shipped := networks([outline.refit]))
    Learnt.save(folder, outputs(outline.trials), outputs(outline.recent), judged, onnx)
    model, done = _averaged(shipped), trained[outline.trials[-1]].progress
    np.save(folder / "probe.npy", _keras_outputs(model, (course.refit or course.judged).train))
    describe_network(shipped, model, done, folder)


def describe_network(
    shipped: list[Network], model: keras.Model, done: Progress, folder: Path
) -> None:
    network = shipped[0]
    write_text(folder / "summary.txt", layer_table(network.model))
    (folder / "model.keras").unlink(missing_ok=True)
    if not isinstance(network.settings, CustomSettings) or is_stock(model):
        save_keras(model, folder / "model.keras")
    write_json(
        folder / "network.json",
        {
            "parameter_count": model.count_params(),
            "copies": len(shipped),
            "model": network.settings.model_dump(mode="json", exclude={"code"}),
            "train": network.training.model_dump(mode="json", exclude={"tensorboard"}),
            "paths": ["a dense network on the table alone"] * bool(network.table_path)
            + ["a linear path over n-grams"] * network.has_linear_path,
            "epochs_trained": len(done.history),
            "best_epoch": done.best_epoch,
            "stopped_early": done.stopped_early,
            "versions": {"tensorflow": tf.__version__, "keras": version("keras")},
        },
    )


def joined_onnx(networks: list[Network]) -> bytes:
    from .onnx_file import each_as_onnx  # only now, since the converter takes memory

    copies = each_as_onnx(networks)
    if len(copies) == 1:
        return copies[0]
    graph = Graph(networks[0].layout)
    return graph.finished(graph("Mean", *map(graph.include, copies)))


def _averaged(networks: list[Network]) -> keras.Model:
    if len(networks) == 1:
        return networks[0].model
    ports, answers = Ports(networks[0].layout), []
    for place, network in enumerate(networks, 1):
        network.model.name = f"fold_{place}"
        answers.append(network.model({name: ports[name] for name in network.model.input}))
    mean = keras.layers.Average(name="output")(answers)
    return keras.Model(dict(ports), mean, name=networks[0].settings.kind)


def _keras_outputs(model: keras.Model, train: Examples) -> np.ndarray:
    """What the stock model says of the first training rows, to check other formats against."""
    first = train.take(rows := np.arange(min(PROBE_ROWS, len(train))))
    inputs = {name: first.inputs[name] for name in model.input}
    call = model
    if text_lengths(inputs) is not None:
        call = tf.function(model, autograph=False, reduce_retracing=True)
    has_pixels = any(each.ndim == 4 for each in inputs.values())
    batches = np.array_split(rows, 8 if has_pixels and len(rows) > 8 else 1)
    return np.concatenate([call({n: each[b] for n, each in inputs.items()}) for b in batches])


def save_history(history: list[dict[str, float]], layout: Layout, path: Path) -> None:
    """Errors are written in their target's own units, and so is a lone target's loss."""
    targets = layout.targets
    factors = dict(zip(score_names(layout), (t.scale for t in targets), strict=True))
    factors["loss"] = targets[0].loss_unit if len(targets) == 1 else 1
    write_history(history, factors, path)


def write_history(history: list[dict[str, float]], factors: dict[str, float], path: Path) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(history[0])
    for entry in history:
        writer.writerow(
            f"{value * factors.get(name.removeprefix('val_'), 1):.7g}"
            for name, value in entry.items()
        )
    write_text(path, text.getvalue())
