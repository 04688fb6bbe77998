"""Build the Keras model. It shares the `train` stage, so that TensorFlow is imported once."""

from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from fourfold.console import say
from fourfold.examples import Examples
from fourfold.files import read_json
from fourfold.layout import Layout
from fourfold.params.model import ModelSettings
from fourfold.params.train import TrainSettings
from fourfold.paths import PipelinePaths
from fourfold.training.runtime import load_tensorflow

if TYPE_CHECKING:
    from fourfold.networks.network import Network


def build(paths: PipelinePaths, layout: Layout, examples: Examples) -> "Network":
    load_tensorflow(lean=True)
    import keras

    from fourfold.networks.network import build_network
    from fourfold.training.outputs import summary_of

    # Keras numbers unnamed operations across a process, and the numbers reach the saved file.
    keras.utils.clear_session(free_memory=False)
    tuned = read_json(paths.tuned)
    settings = TypeAdapter(ModelSettings).validate_python(tuned["model"])
    network = build_network(settings, TrainSettings(**tuned["train"]), layout, examples)
    say(summary_of(network).rstrip())
    return network
