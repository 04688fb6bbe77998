"""Build and train the network, and save it for Keras and for ONNX Runtime."""

from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from fourfold.core.console import say
from fourfold.core.disk import digest, read_json
from fourfold.core.paths import PipelinePaths
from fourfold.data.encoder import Encoder
from fourfold.data.examples import Examples
from fourfold.params.model import ModelSettings
from fourfold.params.train import TrainSettings
from fourfold.training.runtime import load_tensorflow

if TYPE_CHECKING:
    from fourfold.training.fit import Fit


def train(paths: PipelinePaths) -> None:
    fit = prepare(paths)

    from fourfold.training.outputs import save_history, save_network, summary_of
    from fourfold.training.whole_run import train_to_the_end

    say(summary_of(fit.network).rstrip())
    train_to_the_end(fit, paths.scratch, digest(paths.config("train"), paths.encoded))
    save_network(fit, paths.network)
    save_history(fit, paths.history)
    epochs, best = len(fit.progress.history), fit.progress.best_epoch
    kept = f", and kept the weights of epoch {best}" if best < epochs else ""
    say(f"Trained for {epochs} epoch{'s' * (epochs > 1)} on {len(fit.train):,} rows{kept}.")


def prepare(paths: PipelinePaths) -> "Fit":
    load_tensorflow(lean=True)
    import keras

    from fourfold.networks.network import build_network
    from fourfold.training.fit import Fit

    # Keras numbers unnamed operations across a process, and the numbers reach the saved file.
    keras.utils.clear_session(free_memory=False)
    tuned, layout = read_json(paths.tuned), Encoder.load(paths.encoded / "encoder.json").layout
    settings = TypeAdapter(ModelSettings).validate_python(tuned["model"])
    examples, held_out = (Examples.open(paths.encoded / part) for part in ("train", "validation"))
    network = build_network(settings, TrainSettings(**tuned["train"]), layout, examples)
    return Fit(network, examples, held_out)
