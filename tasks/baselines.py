"""Fit the simpler models, which the network is compared and blended with."""

import shutil
from functools import partial

from fourfold.core.console import progress, say
from fourfold.core.paths import PipelinePaths
from fourfold.data.course import Course, Outline, encoder_of, predicted_rows
from fourfold.data.dataset import Dataset
from fourfold.data.splitting import Split
from fourfold.evaluation.baselines.fitting import plain_baselines
from fourfold.evaluation.baselines.stored import Baseline, save_baselines
from fourfold.members.learning import LEARNERS, learn
from fourfold.members.stored import Learnt
from fourfold.model.member import OnnxMember
from fourfold.model.model import outputs_of_one

from .machinery.cluster import dask_map


def baselines(paths: PipelinePaths) -> None:
    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    outline, course = Outline.open(paths.encoded), Course.open(paths.encoded)
    encoder = encoder_of(paths.encoded, outline.judged)
    held_out = predicted_rows(paths.encoded, outline.trials)
    jobs = [
        (name, place)
        for place in range(len(dataset.targets))
        for name, learner in LEARNERS.items()
        if learner.suits(encoder.layout) and (learner.is_baseline or outline.is_blended)
        if not (learner.gives_only_means and dataset.targets[place].loss == "quantile")
    ]
    shutil.rmtree(paths.baselines, ignore_errors=True)
    found = [
        list(plain_baselines(dataset, split, place, held_out, has_linear=("linear", 0) in jobs))
        for place in range(len(dataset.targets))
    ]
    with (
        dask_map(paths.root, is_worth_it=len(course.trials) > 1) as elsewhere,
        progress("baselines", len(jobs), "model") as advance,
    ):
        calls = [partial(learn, name, course, place) for name, place in jobs]
        results = elsewhere(calls) if elsewhere else (call() for call in calls)
        for (name, place), (parts, rows, method) in zip(jobs, results, strict=True):
            learnt = Learnt.save(paths.baselines / str(place) / name, *parts)
            member, target = OnnxMember(learnt.judged), encoder.targets[place]
            test = outputs_of_one(encoder, member, target, dataset, split.test)
            found[place].append(
                Baseline(name, LEARNERS[name].title, method, rows, held_out, learnt.held_out, test)
            )
            advance()
    for place, each in enumerate(found):
        save_baselines(paths.baselines / str(place), each)
    titles = dict.fromkeys(each.title for own in found for each in own)
    say(f"Fitted the baselines: {', '.join(titles)}.")
