"""Weigh the network and the simpler forecasts on the validation period, and join them."""

import numpy as np

from fourfold.core.console import say
from fourfold.core.disk import write_json
from fourfold.core.paths import PipelinePaths
from fourfold.evaluation.forecasts.rivals import RIVALS, rival_forecasts
from fourfold.forecasting.prepared import prepared_fits
from fourfold.members.blending import NETWORK
from fourfold.members.lagged import TREES
from fourfold.members.mixing import choose_shares, mixed
from fourfold.members.stored import Learnt
from fourfold.members.wording import blend_sentence
from fourfold.model.member import OnnxMember

from ..machinery.step import read_section


def blend(paths: PipelinePaths) -> None:
    fits = prepared_fits(paths.encoded)
    network, trees = Learnt(paths.network), Learnt(paths.baselines / TREES)
    backtest, shares = fits[0].validation, {NETWORK: 1.0}
    if is_blended := read_section(paths, "blend", "is_blended", bool):
        own = backtest.windows.forecast(OnnxMember(network.judged), backtest.origins).points
        shares = choose_shares(backtest, {NETWORK: own} | rival_forecasts(fits[0], trees, backtest))
    judged, shipped = (
        mixed(prepared, shares, {NETWORK: own.read_bytes(), TREES: theirs.read_bytes()})
        for prepared, own, theirs in (
            (fits[0], network.judged, trees.judged),
            (fits[-1], network.shipped, trees.shipped),
        )
    )
    Learnt.save(paths.blend, np.empty(0), np.empty(0), judged, shipped)
    titles = {NETWORK: "the network"} | {name: each.title for name, each in RIVALS.items()}
    weights = [{titles[name]: share for name, share in shares.items()}]
    write_json(paths.blend / "weights.json", weights)
    if is_blended:
        say(blend_sentence([fits[0].design.subject.target], weights))
