"""Make the pretrained encoders that the settings name, and embed every text and image."""

import shutil

import numpy as np

from fourfold.core.console import say
from fourfold.core.disk import write_json
from fourfold.core.errors import SettingError
from fourfold.core.paths import PipelinePaths
from fourfold.params.encode import EmbedPlan

from .machinery.step import read_section


def embed(paths: PipelinePaths) -> None:
    plan = read_section(paths, "embed", "embed", EmbedPlan | None)
    shutil.rmtree(paths.pretrained, ignore_errors=True)
    write_json(paths.pretrained / "encoders.json", _made(paths, plan) if plan else {})


def _made(paths: PipelinePaths, plan: EmbedPlan) -> dict[str, object]:
    from fourfold.data.dataset import Dataset
    from fourfold.data.splitting import Split
    from fourfold.data.vectors import sample_cells, tower_may_win
    from fourfold.pretrained.building import build
    from fourfold.pretrained.folders import described, save_embedders

    from .machinery.encoders import SEARCH_FOLDER, embed_all
    from .machinery.fetching import fetched

    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    for kind in plan.encoders.keys() - {column.type for column in dataset.learnt_columns}:
        problem = f"has no effect, since no column holds {kind}s. Remove it."
        raise SettingError(f"model.pretrained.{kind}", problem)
    frozen, final, towerless = {}, {}, []
    for kind, name in plan.encoders.items():
        sample = sample_cells(dataset, kind, split.train)
        with fetched(paths.root, kind, name) as checkpoint:
            final[kind] = frozen[kind] = build(checkpoint, kind, sample)
            if not plan.fine_tune:
                embed_all(paths, dataset, frozen[kind], np.arange(len(dataset)))
            if kind in plan.optional_towers and not tower_may_win(
                dataset, split.train, frozen[kind]
            ):
                towerless.append(kind)
            if plan.fine_tune:
                from fourfold.training.runtime import load_tensorflow

                load_tensorflow(lean=True)
                from fourfold.training.fine_tuning import fine_tuned

                tuned = fine_tuned(checkpoint, frozen[kind], dataset, split, plan.seed)
                final[kind] = build(checkpoint, kind, sample, tuned)
                embed_all(paths, dataset, final[kind], np.arange(len(dataset)))
        say(final[kind].about.in_words())
    save_embedders(final, paths.processed)
    made: dict[str, object] = {"encoders": described(final), "towerless": towerless}
    if plan.keeps_frozen:
        save_embedders(frozen, paths.pretrained / SEARCH_FOLDER)
        made[SEARCH_FOLDER] = described(frozen)
    return made
