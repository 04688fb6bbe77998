"""Fit the simpler models that the network is compared with. No network setting refits them."""

import warnings

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from fourfold.core.console import progress, say
from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.evaluation.baselines.fitting import baselines_of
from fourfold.evaluation.baselines.stored import save_baselines


def baselines(paths: PipelinePaths) -> None:
    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    titles = {}
    # One thread adds numbers up in one order, so the results don't depend on the core count.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        warnings.catch_warnings(action="ignore", category=FutureWarning),  # no user can act on one
        progress("baselines", len(dataset.targets), "target") as advance,
    ):
        for place in range(len(dataset.targets)):
            fitted = list(baselines_of(dataset, split, place))
            save_baselines(paths.baselines / str(place), fitted)
            titles |= dict.fromkeys(each.title for each in fitted)
            advance()
    say(f"Fitted the baselines: {', '.join(titles)}.")
