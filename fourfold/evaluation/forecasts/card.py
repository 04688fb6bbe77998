"""The model card of a forecast."""

from typing import Any

from ...core.wording import code_span, code_spans, markdown_text
from ...features.feature import Feature
from ...forecasting.design import Design
from ...params.model import KINDS
from ..card import input_table, origin_list, score_table
from ..making import Making

Json = dict[str, Any]


def forecast_card(
    name: str,
    design: Design,
    features: list[Feature],
    metrics: Json,
    summary: Json,
    provenance: Json,
    making: Making,
) -> str:
    subject, family = design.subject, KINDS[provenance["network"]["model"]["kind"]].title
    ahead = (
        f" Add a row for each step ahead with {code_spans(subject.known or [''])}, and no target."
    )
    parts = [
        f"# {name}",
        f"It forecasts {code_span(subject.target)} for {subject.horizon:,} step(s) of "
        f"{subject.clock.in_words()}. {markdown_text(' '.join(making.sentences))}",
        f"The network is a {family} of {metrics['parameter_count']:,} parameters. `model.onnx` and "
        "`model.keras` read windows that Fourfold cuts and scales, so forecast through Fourfold.",
        "## Inputs",
        input_table(features),
        f"Give a row for each series and past step: {design.least_history:,} or more, and at best "
        f"{design.window:,}." + ahead * bool(subject.known),
        "## Answers",
        "A row for each series and step after its last value. `prediction` is the "
        f"{'mean' if design.is_sparse else 'median'} to expect. `prediction_low` and "
        f"`prediction_high` aim to hold {summary['intervals']['coverage']:.0%} of the values.",
        "## Scores",
        score_table(metrics),
        "## Limits",
        *(f"**Caution:** {markdown_text(caution)}" for caution in summary["cautions"]),
        "The scores hold while the series behave as they did in the test period. No forecast "
        "foresees a change that its history and known columns don't show.",
        "## Use",
        '```python\nimport fourfold\n\nfourfold.load("path/to/bundle").predict(history)\n```',
        "## Origin",
        origin_list(metrics, provenance),
    ]
    return "\n\n".join(parts) + "\n"
