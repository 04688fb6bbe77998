"""Weigh the network and the simpler models on held-out rows, and join those worth keeping."""

from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from fourfold.core.console import say
from fourfold.core.disk import read_json, write_json
from fourfold.core.paths import PipelinePaths
from fourfold.data.course import Outline, encoder_of, predicted_rows
from fourfold.data.dataset import Dataset
from fourfold.data.examples import Layout
from fourfold.members.blending import NETWORK, Blend, choose_blend
from fourfold.members.graph import Graph
from fourfold.members.learning import LEARNERS
from fourfold.members.stored import Learnt
from fourfold.members.wording import blend_sentence


def blend(paths: PipelinePaths) -> None:
    dataset, outline = Dataset.open(paths.ingested), Outline.open(paths.encoded)
    layout, network = encoder_of(paths.encoded, outline.judged).layout, Learnt(paths.network)
    rows = predicted_rows(paths.encoded, outline.trials)
    class_weights = read_json(paths.network / "network.json")["train"]["class_weights"]
    blends, members, held_out, recent = [], [], [], []
    for place, (target, span) in enumerate(zip(layout.targets, layout.spans, strict=True)):
        folders = {name: paths.baselines / str(place) / name for name in LEARNERS}
        others = {n: Learnt(f) for n, f in folders.items() if f.exists() and outline.is_blended}
        outputs = {NETWORK: network.held_out[:, span]} | {n: m.held_out for n, m in others.items()}
        with threadpool_limits(1):  # which adds numbers up in one order
            chosen = choose_blend(
                target,
                outputs,
                dataset.truths[place][rows],
                class_weights,
                are_equals=len(outline.trials) > 1 or bool(layout.sizes("vectors")),
                weights_of_rows=dataset.weights_of(rows),
            )
        blends.append(chosen)
        members.append(others | {NETWORK: network})
        held_out.append(chosen(outputs))
        later = {NETWORK: network.recent[:, span]} | {n: m.recent for n, m in others.items()}
        recent.append(chosen(later))

    judged, shipped = (
        _joined(layout, blends, [{n: getattr(m, form) for n, m in own.items()} for own in members])
        for form in ("judged", "shipped")
    )
    Learnt.save(paths.blend, np.hstack(held_out), np.hstack(recent), judged, shipped)
    titles = {NETWORK: "the network"} | {name: each.title for name, each in LEARNERS.items()}
    weights = [{titles[name]: weight for name, weight in b.weights.items()} for b in blends]
    write_json(paths.blend / "weights.json", weights)
    if outline.is_blended:
        say(blend_sentence([target.name for target in layout.targets], weights))


def _joined(layout: Layout, blends: list[Blend], members: list[dict[str, Path]]) -> bytes:
    """One graph, which holds each member once and none that every target dropped."""
    if all(each.is_network for each in blends):
        return members[0][NETWORK].read_bytes()
    graph, included, answers = Graph(layout), dict[Path, str](), []
    for chosen, files, span in zip(blends, members, layout.spans, strict=True):
        for path in (files[name] for name in chosen.weights):
            included[path] = included.get(path) or graph.include(path.read_bytes())
        outputs = {name: included[files[name]] for name in chosen.weights}
        if NETWORK in outputs:
            outputs[NETWORK] = graph("Slice", outputs[NETWORK], [span.start], [span.stop], [1])
        answers.append(chosen.draw(graph, outputs))
    return graph.finished(graph.joined(answers))
