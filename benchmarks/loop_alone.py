"""Times Fourfold's epochs on a pipeline that is already built. Prints them as JSON."""

import json
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fourfold.tasks.train import recipe_of

from fourfold.core.paths import PipelinePaths
from fourfold.data.course import Course
from fourfold.training.runtime import load_tensorflow

if TYPE_CHECKING:
    from fourfold.training.fit import Fit

_ENOUGH_SECONDS = 45


def timed_epochs(fit: Fit) -> dict[str, Any]:
    """Each epoch's seconds, with its checkpoint if one is due, and the share spent on those."""
    from fourfold.training.checkpoint import Checkpoint
    from fourfold.training.loop import train_epochs
    from fourfold.training.reuse import attached

    ends, saving = [time.perf_counter()], 0.0
    with attached([fit]), tempfile.TemporaryDirectory() as folder:
        checkpoint = Checkpoint(Path(folder), [fit], "")
        for epoch in train_epochs([fit]):
            trained = time.perf_counter()
            is_enough = epoch >= 3 and trained - ends[0] > _ENOUGH_SECONDS
            if is_enough or epoch == fit.network.training.epochs:
                checkpoint.save()
            checkpoint.save_if_due()
            ends.append(time.perf_counter())
            saving += ends[-1] - trained
            if is_enough:
                break
    epochs = [end - start for start, end in pairwise(ends)]
    return {"epochs": epochs, "saving": saving / sum(epochs)}


if __name__ == "__main__":
    paths = PipelinePaths(Path(sys.argv[1]), sys.argv[2])
    load_tensorflow(lean=True)
    fit = recipe_of(paths).fit(Course.open(paths.encoded).trials[-1])
    print(json.dumps(timed_epochs(fit)))
