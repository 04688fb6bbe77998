"""Train the network, and save it for Keras and for ONNX Runtime."""

from fourfold.console import say
from fourfold.data.encoder import Encoder
from fourfold.examples import Examples
from fourfold.files import digest
from fourfold.paths import PipelinePaths

from .build import build


def train(paths: PipelinePaths) -> None:
    encoder = Encoder.load(paths.encoded / "encoder.json")
    examples = Examples.open(paths.encoded / "train")
    network = build(paths, encoder.layout, examples)

    from fourfold.training.fit import Fit
    from fourfold.training.outputs import save_history, save_network
    from fourfold.training.whole_run import train_to_the_end

    fit = Fit(
        network, examples, Examples.open(paths.encoded / "validation"), encoder.schema.classes
    )
    train_to_the_end(fit, paths.scratch, digest(paths.config("train"), paths.encoded))
    save_network(fit, paths.network)
    save_history(fit, paths.history, encoder.target_scale)

    epochs, best = len(fit.progress.history), fit.progress.best_epoch
    kept = f", and kept the weights of epoch {best}" if best < epochs else ""
    say(f"Trained for {epochs} epoch{'s' * (epochs > 1)} on {len(examples):,} rows{kept}.")
