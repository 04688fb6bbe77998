"""Fit the simpler forecasts, which the network is compared and blended with."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fourfold.core.console import say
from fourfold.core.paths import PipelinePaths
from fourfold.evaluation.baselines.classical import CLASSICAL, ets_forecasts
from fourfold.evaluation.forecasts.rivals import RIVALS, rival_forecasts
from fourfold.forecasting.prepared import prepared_fits
from fourfold.members.lagged import TREES, fit_trees
from fourfold.members.stored import Learnt


def baselines(paths: PipelinePaths) -> None:
    fits = prepared_fits(paths.encoded)
    shutil.rmtree(paths.baselines, ignore_errors=True)
    test = fits[0].test
    # LightGBM lets go of the interpreter, which statsmodels needs.
    with ThreadPoolExecutor(1) as pool:
        growing = pool.map(fit_trees, fits)
        classical = ets_forecasts(test)
        graphs = list(growing)
    trees = Learnt.save(paths.baselines / TREES, np.empty(0), np.empty(0), graphs[0], graphs[-1])
    found = rival_forecasts(fits[0], trees, test) | {CLASSICAL: classical}
    for name, forecasts in found.items():
        np.save(paths.baselines / f"{name}.npy", forecasts)
    say(f"Fitted the baselines: {', '.join(RIVALS[n].title for n in RIVALS if n in found)}.")
