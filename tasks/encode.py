"""Fit the encoder on the training rows, and encode what the network trains and stops on."""

import shutil

from fourfold.core.paths import PipelinePaths
from fourfold.data.dataset import Dataset
from fourfold.data.effects import check_encode
from fourfold.data.encoder import Encoder
from fourfold.data.splitting import Split
from fourfold.params.encode import EncodePlan

from .machinery.step import read_section


def encode(paths: PipelinePaths) -> None:
    dataset, split = Dataset.open(paths.ingested), Split.open(paths.split)
    plan = read_section(paths, "encode", "encode", EncodePlan)
    check_encode(plan, dataset)
    encoder = Encoder.fit(dataset, split.train, plan)
    shutil.rmtree(paths.encoded, ignore_errors=True)
    encoder.examples(dataset, split.train, paths.encoded / "train")
    encoder.examples(dataset, split.validation, paths.encoded / "validation")
    encoder.save(paths.encoded / "encoder.json")
