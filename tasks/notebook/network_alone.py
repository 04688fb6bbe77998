"""`fourfold.train` for a caller who does the judging: the network alone, on all the rows."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from fourfold.data.course import Course, Outline, encoder_of
from fourfold.data.examples import Inputs
from fourfold.data.ingestion import ingest_loaded
from fourfold.data.loading import Loaded
from fourfold.data.splitting import split_rows
from fourfold.model.model import Model
from fourfold.params.split import SplitSettings
from fourfold.training.runtime import load_tensorflow

from .frames import table_of
from .workshop import Workshop, as_written, printing

if TYPE_CHECKING:
    import keras

_FEWEST_VALIDATION_ROWS = 10
_ROWS_AT_ONCE = 4096


class LoneNetwork(NamedTuple):
    model: Model
    network: keras.Model
    history: list[dict[str, float]]


def train_network(frame: pd.DataFrame, sections: dict[str, Any], validation: float) -> LoneNetwork:
    """The steps up to `train`, without the test rows and the export, which takes seconds.

    The share `validation` is held out only where stopping early needs it.
    """
    with Workshop("model") as workshop, printing(quiet=True):
        paths, data = workshop.paths, sections["data"] | {"path": "data/raw"}
        workshop.configure(pipeline := workshop.checked(as_written(sections | {"data": data})))
        model, train = pipeline.model, pipeline.train
        loaded = Loaded(table_of(frame), pipeline.data)
        dataset = ingest_loaded(paths.root, loaded, model.needs, paths.ingested)
        stops = model.is_tuned if train.patience is None else train.patience > 0
        validation *= stops and len(frame) * validation >= _FEWEST_VALIDATION_ROWS
        shares = SplitSettings.model_construct(test=0, validation=validation, seed=train.seed)
        split_rows(dataset, shares).save(paths.split)
        workshop.run("encode")

        load_tensorflow()
        from fourfold.training.folds import Recipe
        from fourfold.training.whole_run import train_to_the_end

        outline, course = Outline.open(paths.encoded), Course.open(paths.encoded)
        fit = Recipe(model, train, outline.rows).fit(course.judged)
        train_to_the_end([fit], paths.scratch, "")
        encoder, network = encoder_of(paths.encoded, outline.judged), fit.network.model
    return LoneNetwork(
        Model(encoder, [(partial(_outputs, network), 1.0)]), network, fit.progress.history
    )


def _outputs(network: keras.Model, inputs: Inputs) -> np.ndarray:
    count = len(next(iter(inputs.values())))
    # Matrix kernels round a ragged edge differently, so no row is left on one.
    rows = np.pad(np.arange(count), (0, -count % 64))
    batches = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    answers = [network({name: inputs[name][each] for name in network.input}) for each in batches]
    return np.concatenate(answers)[:count]
