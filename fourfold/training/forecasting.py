"""Training forecasting networks on windows that are drawn afresh for each step."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import keras
import numpy as np

from ..core.arrays import core_count
from ..data.examples import Inputs
from ..forecasting.backtests import Backtest
from ..forecasting.prepared import Prepared
from ..forecasting.windows import Forecasts
from ..members.stored import Learnt
from ..networks.forecasting import build_forecaster, settle
from ..params.model import NetworkSettings
from ..params.train import TrainSettings
from .batches import learning_rates
from .checks import PROBE_ROWS
from .outputs import describe_network, joined_onnx
from .reuse import attached
from .steps import Batch
from .trainee import Trainee

_EPOCH_WINDOWS = (2048, 24_576)
_CHUNK_BYTES = 4 << 20


class SeriesFit(Trainee):
    def __init__(
        self, model: NetworkSettings, train: TrainSettings, prepared: Prepared, windows: int
    ) -> None:
        super().__init__(build_forecaster(*settle(model, train, windows), prepared))
        self.prepared, self._size = prepared, self.network.training.batch_size or 1
        row_bytes = sum(each.nbytes for each in prepared.probe(1).values())
        steps = math.ceil(np.clip(2 * windows, *_EPOCH_WINDOWS) / self._size)
        self._chunks = math.ceil(steps / max(1, _CHUNK_BYTES // (row_bytes * self._size)))
        self._chunk_steps = math.ceil(steps / self._chunks)

    def train_epoch(self, epoch: int) -> None:
        training, count = self.network.training, self._chunk_steps
        random = np.random.default_rng([training.seed, epoch])
        rates = learning_rates(training, epoch, self._chunks * count).reshape(-1, count, 1)
        sums, shape = np.zeros(self.steps.sum_count), (count, 1, self._size)

        def in_steps(array: np.ndarray) -> np.ndarray:
            return array.reshape(*shape, *array.shape[1:])

        for own in rates:
            drawn = self.prepared.sampler.draw(count * self._size, random)
            inputs = {name: in_steps(array) for name, array in drawn.inputs.items()}
            truth = in_steps(np.hstack([drawn.wanted, drawn.known]))
            batches = Batch(inputs, [truth], np.ones((*shape, 1), np.float32), own)
            salt = np.int32(random.integers(2**30))
            sums += self.steps.train_batches(batches, np.int32(count), salt).numpy()[0]
        self.progress.diverged = bool(sums[0] < rates.size * self._size / 2)
        entry = {"epoch": epoch + 1, "loss": float(sums[2] / (sums[0] or math.nan))}
        self.progress.history.append(entry | {"learning_rate": float(rates[-1, -1, 0])})

    def final_weights(self) -> list[np.ndarray]:
        with self.kept_weights():
            return self.network.model.get_weights()

    def forecast(self, backtest: Backtest) -> Forecasts:
        weights = self.replica.tensors(training=False)

        def member(inputs: Inputs) -> np.ndarray:
            return self.steps.logits(weights, inputs).numpy()[:, 0]

        return backtest.windows.forecast(member, backtest.origins)


@contextmanager
def each_attached(fits: list[SeriesFit]) -> Iterator[None]:
    with ExitStack() as stack:
        for fit in fits:
            stack.enter_context(attached([fit]))
        yield


def train_side_by_side(fits: list[SeriesFit]) -> Iterator[int]:
    """The first fit's validation backtests choose the epoch for all. Yields each as it ends."""
    judged, patience = fits[0], fits[0].network.training.patience
    progress, backtest = judged.progress, judged.prepared.validation
    with ThreadPoolExecutor(core_count()) as pool:
        while (epoch := len(progress.history)) < judged.last_epoch and not progress.stopped_early:
            list(pool.map(SeriesFit.train_epoch, fits, [epoch] * len(fits)))
            loss = backtest.loss(judged.forecast(backtest).points)
            progress.history[-1]["val_loss"] = loss
            progress.diverged |= not math.isfinite(loss)
            for fit in fits:
                fit.require_finite()
            if loss < progress.kept_loss or not patience:
                progress.best_epoch, progress.kept_loss = epoch + 1, loss
                for fit in fits:
                    fit.best_weights = fit.replica.snapshot(with_optimizer=False)
            elif epoch + 1 - progress.best_epoch >= patience:
                progress.stopped_early = epoch + 1 < judged.last_epoch
            yield epoch + 1


def save_forecaster(fits: list[SeriesFit], weights: list[list[np.ndarray]], folder: Path) -> None:
    """The first fit is judged, and the last is shipped."""
    graphs, networks = [], []
    for fit, own in zip(fits, weights, strict=True):
        keras.utils.clear_session(free_memory=False)
        networks.append(build_forecaster(fit.network.settings, fit.network.training, fit.prepared))
        networks[-1].model.set_weights(own)
        graphs.append(joined_onnx(networks[-1:]))
    Learnt.save(folder, np.empty(0), np.empty(0), graphs[0], graphs[-1])
    model = networks[-1].model
    np.save(folder / "probe.npy", np.asarray(model(fits[-1].prepared.probe(PROBE_ROWS))))
    describe_network(networks[-1:], model, fits[0].progress, folder)
