"""Train the network that is judged and, beside it, the one on all the history."""

from pydantic import TypeAdapter

from fourfold.core.console import progress, say
from fourfold.core.disk import digest, read_json
from fourfold.core.paths import PipelinePaths
from fourfold.forecasting.prepared import prepared_fits
from fourfold.params.model import ModelSettings
from fourfold.params.train import TrainSettings
from fourfold.training.runtime import load_tensorflow


def train(paths: PipelinePaths) -> None:
    load_tensorflow(lean=True)
    from fourfold.training.checkpoint import Checkpoint
    from fourfold.training.forecasting import (
        SeriesFit,
        each_attached,
        save_forecaster,
        train_side_by_side,
    )
    from fourfold.training.outputs import write_history

    tuned, prepared = read_json(paths.tuned), prepared_fits(paths.encoded)
    model = TypeAdapter(ModelSettings).validate_python(tuned["model"])
    windows = prepared[0].sampler.count
    fits = [SeriesFit(model, TrainSettings(**tuned["train"]), each, windows) for each in prepared]
    with each_attached(fits), progress("training", fits[0].last_epoch, "epoch") as advance:
        origin = digest(paths.config("train"), paths.encoded)
        checkpoint = Checkpoint(paths.scratch / "checkpoint" / "forecast", fits, origin)
        if resumed := checkpoint.resume():
            say(f"Going on from the checkpoint after epoch {resumed}.")
        advance(resumed)
        for _ in train_side_by_side(fits):
            checkpoint.save_if_due()
            advance()
        weights = [fit.final_weights() for fit in fits]
    save_forecaster(fits, weights, paths.network)
    done = fits[0].progress
    write_history(done.history, {}, paths.history)
    say(
        f"Trained on {windows:,} windows, and kept the weights of epoch {done.best_epoch} of "
        f"{len(done.history)}." + " Trained it again on all the history." * (len(fits) > 1)
    )
