"""What a finished fit leaves on disk: the network in each format, and its history."""

import csv
import io
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tensorflow as tf

from ..core.disk import write_json, write_text
from ..networks.network import Network
from .fit import Fit, score_names
from .keras_file import save_keras

_PROBE_ROWS = 256


def summary_of(network: Network) -> str:
    lines: list[str] = []
    network.model.summary(
        line_length=100, expand_nested=True, print_fn=lambda text, **_: lines.append(text)
    )
    return "\n".join(line.rstrip() for line in "\n".join(lines).strip().splitlines()) + "\n"


def save_network(fit: Fit, folder: Path) -> None:
    from .onnx_file import save_onnx  # only now, since the converter takes memory

    network, done = fit.network, fit.progress
    save_keras(network.model, folder / "model.keras")
    save_onnx(network, folder / "model.onnx")
    write_text(folder / "summary.txt", summary_of(network))
    np.save(folder / "probe.npy", _keras_outputs(fit))
    write_json(
        folder / "network.json",
        {
            "parameter_count": network.model.count_params(),
            "model": network.settings.model_dump(mode="json"),
            "train": network.training.model_dump(mode="json", exclude={"tensorboard"}),
            "paths": ["a dense network on the table alone"] * bool(network.table_path)
            + ["a linear path over n-grams"] * network.has_linear_path,
            "epochs_trained": len(done.history),
            "best_epoch": done.best_epoch,
            "stopped_early": done.stopped_early,
            "versions": {"tensorflow": tf.__version__, "keras": version("keras")},
        },
    )


def _keras_outputs(fit: Fit) -> np.ndarray:
    """What the stock model says of the first training rows, to check other formats against."""
    model = fit.network.model
    call = (
        tf.function(model, autograph=False, reduce_retracing=True)
        if fit.lengths is not None
        else model
    )
    rows = np.arange(min(_PROBE_ROWS, len(fit.train)))
    parts = []
    for batch in np.array_split(
        rows, 8 if fit.network.layout.sizes("pixels") and len(rows) > 8 else 1
    ):
        inputs = fit.train.take(batch).inputs
        parts.append(call({name: inputs[name] for name in model.input}).numpy())
    return np.concatenate(parts)


def save_history(fit: Fit, path: Path) -> None:
    """Errors are written in their target's own units, and so is a lone target's loss."""
    targets = fit.network.layout.targets
    factors = dict(zip(score_names(fit.network.layout), (t.scale for t in targets), strict=True))
    factors["loss"] = targets[0].scale ** 2 if len(targets) == 1 else 1
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(fit.progress.history[0])
    for entry in fit.progress.history:
        writer.writerow(
            f"{value * factors.get(name.removeprefix('val_'), 1):.7g}"
            for name, value in entry.items()
        )
    write_text(path, text.getvalue())
