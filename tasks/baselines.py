"""Fit the simpler models that the network is compared with. No network setting refits them."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from fourfold.baselines.linear import linear_model
from fourfold.baselines.problem import Problem, constant
from fourfold.baselines.stored import save_baselines
from fourfold.baselines.trees import boosted_trees
from fourfold.console import progress, say
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.paths import PipelinePaths

_LEARNERS = {
    "table": (linear_model, boosted_trees),
    "text": (linear_model,),
    "image": (linear_model,),
}


def baselines(paths: PipelinePaths) -> None:
    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    problem = Problem(dataset, split)
    varies = np.ptp(dataset.targets[split.train]) > 0
    learners = [constant, *(_LEARNERS[dataset.schema.kind] if varies else ())]
    fitted = []
    # One thread adds numbers up in one order, so the results don't depend on the core count.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        warnings.catch_warnings(action="ignore", category=FutureWarning),  # no user can act on one
        progress("baselines", len(learners), "model") as advance,
    ):
        for learner in learners:
            fitted.append(learner(problem))
            advance()
    save_baselines(paths.baselines, fitted)
    say(f"Fitted the baselines: {', '.join(each.title for each in fitted)}.")
