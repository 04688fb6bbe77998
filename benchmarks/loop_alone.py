"""Times Fourfold's epochs on a pipeline that is already built. Prints them as JSON."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from fourfold.tasks.build import build

from fourfold.data.encoder import Encoder
from fourfold.examples import Examples
from fourfold.paths import PipelinePaths


def timed_epochs(network: Any, train: Examples, validation: Examples | None) -> list[float]:
    from fourfold.training.fit import Fit
    from fourfold.training.loop import train_epochs
    from fourfold.training.reuse import attached

    ends = [time.perf_counter()]
    fits = [Fit(network, train, validation, [])]
    with attached(fits):
        ends += [time.perf_counter() for _ in train_epochs(fits)]
    return np.diff(ends).tolist()


if __name__ == "__main__":
    paths = PipelinePaths(Path(sys.argv[1]), sys.argv[2])
    train, validation = (Examples.open(paths.encoded / part) for part in ("train", "validation"))
    network = build(paths, Encoder.load(paths.encoded / "encoder.json").layout, train)
    print(json.dumps({"epochs": timed_epochs(network, train, validation)}))
