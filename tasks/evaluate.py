"""Score the exported model on raw test rows beside the baselines, and write the report."""

import pandas as pd

from fourfold.core.console import say
from fourfold.core.disk import for_each_target, read_json, write_json, write_text
from fourfold.core.paths import PipelinePaths
from fourfold.data.course import Outline, predicted_rows
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.evaluation.assessment import assess
from fourfold.evaluation.baselines.stored import open_baselines
from fourfold.evaluation.making import Making
from fourfold.evaluation.plots import write_plots
from fourfold.evaluation.predictions import write_predictions, write_resamples
from fourfold.evaluation.report.page import render_report
from fourfold.evaluation.results import verdict_texts
from fourfold.evaluation.stakes import stakes_of
from fourfold.evaluation.summary import chief_metrics, summarise
from fourfold.evaluation.unseen import judged_model, outputs_of
from fourfold.members.stored import Learnt
from fourfold.model.model import Model
from fourfold.params.evaluate import EvaluateSettings
from fourfold.targets.judging import Judge

from .machinery.step import read_section


def evaluate(paths: PipelinePaths) -> None:
    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    network, history = read_json(paths.network / "network.json"), pd.read_csv(paths.history)
    settings = read_section(paths, "evaluate", "evaluate", EvaluateSettings)
    blend, alone = Learnt(paths.blend), Learnt(paths.network)
    undecided = judged_model(paths, blend)
    making = Making.of(paths, undecided.targets)
    assessments = assess(
        dataset,
        split,
        predicted_rows(paths.encoded, Outline.open(paths.encoded).trials),
        outputs_of(paths, undecided, blend, dataset, split.test),
        None
        if making.is_network_alone
        else outputs_of(paths, judged_model(paths, alone), alone, dataset, split.test),
        [open_baselines(paths.baselines / str(place)) for place in range(len(dataset.targets))],
        Judge.of_each(undecided.targets, settings, stakes_of(dataset, settings)),
        weighted=network["train"]["class_weights"] != "none",
    )
    model = Model(undecided.encoder, undecided.members, [each.decision for each in assessments])
    results = {each.judge.target.name: (each, summarise(each)) for each in assessments}
    rows = {name: len(part) for name, part in vars(split).items()}

    write_json(
        paths.decision, for_each_target({n: a.decision.to_json() for n, (a, _) in results.items()})
    )
    write_json(
        paths.evaluation, for_each_target({n: summary for n, (_, summary) in results.items()})
    )
    metrics = for_each_target({name: chief_metrics(*each) for name, each in results.items()})
    write_json(
        paths.metrics, {"parameter_count": network["parameter_count"], "rows": rows} | metrics
    )
    write_predictions(paths.predictions, dataset, split.test, model, assessments)
    write_resamples(paths.resamples, dataset, assessments)
    write_plots(paths.plots, assessments, history)
    page = render_report(
        paths, dataset, model, list(results.values()), network, history, split, making
    )
    write_text(paths.report, page)
    say("\n".join(verdict_texts([summary for _, summary in results.values()])))
