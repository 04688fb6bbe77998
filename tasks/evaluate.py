"""Score the exported network on raw test rows beside the baselines, and write the report."""

import pandas as pd

from fourfold.baselines.stored import open_baselines
from fourfold.bundle.network import OnnxNetwork
from fourfold.console import say
from fourfold.data.dataset import Dataset
from fourfold.data.encoder import Encoder
from fourfold.data.splitting import Split
from fourfold.evaluation.assessment import ExportedModel, assess
from fourfold.evaluation.curves import write_plots
from fourfold.evaluation.judging import Judge
from fourfold.evaluation.predictions import write_predictions
from fourfold.evaluation.results import verdict_text
from fourfold.evaluation.summary import chief_metrics, summarise
from fourfold.files import read_json, write_json, write_text
from fourfold.params.evaluate import EvaluateSettings
from fourfold.paths import PipelinePaths
from fourfold.report.page import render_report

from .step import read_section


def evaluate(paths: PipelinePaths) -> None:
    dataset, network = Dataset.open(paths.ingested), read_json(paths.network / "network.json")
    settings = read_section(paths, "evaluate", "evaluate", EvaluateSettings)
    encoder = Encoder.load(paths.encoded / "encoder.json")
    assessment = assess(
        dataset,
        Split.open(paths.split),
        ExportedModel(encoder, OnnxNetwork(paths.network / "model.onnx")),
        open_baselines(paths.baselines),
        Judge(dataset.schema.task, settings),
        weighted=network["train"]["class_weights"] != "none",
    )
    summary, history = summarise(assessment), pd.read_csv(paths.history)
    assessment.decision.save(paths.decision)
    write_json(paths.evaluation, summary)
    write_json(paths.metrics, chief_metrics(assessment, summary, network["parameter_count"]))
    write_predictions(paths.predictions, assessment)
    write_plots(paths.plots, assessment.test, history)
    write_text(paths.report, render_report(paths, assessment, summary, network, history))
    say(verdict_text(summary))
