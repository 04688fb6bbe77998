"""The model card: what a person should know before relying on a bundle."""

import re
from typing import Any

from ..data.cells import as_text
from ..data.encoder import Encoder
from ..evaluation.decision import Decision
from ..evaluation.wording import METRIC_NAMES, figure, interval_width, markdown_table
from ..params.model import KINDS

Json = dict[str, Any]

_MOST_LISTED = 12


def model_card(
    name: str, encoder: Encoder, decision: Decision, metrics: Json, provenance: Json
) -> str:
    rows, network = metrics["rows"], provenance["network"]
    family = KINDS[network["model"]["kind"]].title
    versions = ", ".join(f"{library} {v}" for library, v in provenance["versions"].items())
    parts = [
        f"# {name}",
        f"This is a {family} of {metrics['parameter_count']:,} parameters. "
        f"It predicts {code_span(encoder.schema.target)}.",
        "## Inputs",
        _inputs(encoder),
        "## Answers",
        _answers(encoder, decision),
        "## Scores",
        f"On {rows['test']:,} test rows, which played no part in training:",
        _scores(metrics),
        "## Limits",
        "The scores hold for data like the test rows. They say nothing of other times, places or "
        "groups of people, and fairness between groups was not measured. A prediction's reasons "
        "show what the network responds to, and not what causes the outcome.",
        "## Use",
        '```python\nimport fourfold\n\nfourfold.load("path/to/bundle").predict(data)\n```',
        "## Origin",
        f"- Data: {code_span(provenance['params']['data']['path'])}, "
        f"with hash {code_span(provenance['data_hash'])}\n"
        f"- Rows: {rows['train']:,} for training and {rows['validation']:,} for validation\n"
        f"- Epochs: {network['epochs_trained']}\n"
        f"- Libraries: {versions}\n"
        "- Every setting is in `bundle.json`.",
    ]
    return "\n\n".join(parts) + "\n"


def _inputs(encoder: Encoder) -> str:
    if encoder.schema.image:
        height, width, channels = encoder.schema.image
        look = "grey" if channels == 1 else "colour"
        return f"An image of any size. The network sees it as {width} by {height} {look} pixels."
    rows = [
        [code_span(column["name"]).replace("|", "\\|"), column["type"], _seen(column)]
        for column in encoder.describe()
    ]
    table = markdown_table([["column", "type", "in training"], *rows])
    return f"{table}\n\nEach column must be there, and any cell may be blank."


def _seen(column: Json) -> str:
    if column.get("min") is not None:
        return f"{as_text(column['min'])} to {as_text(column['max'])}"
    return _listed(column.get("categories", [])).replace("|", "\\|")


def _answers(encoder: Encoder, decision: Decision) -> str:
    classes = encoder.schema.classes
    if not classes:
        if not decision.has_intervals:
            return "A value, in the target's units."
        return (
            f"A value, and an interval of {interval_width(decision.half_widths)}, which is "
            f"meant to hold {100 * (decision.coverage or 0):g}% of true values."
        )
    text = f"One of {_listed(classes)}, with a probability for each."
    if decision.is_calibrated:
        text += " The probabilities were calibrated on the validation rows."
    if len(classes) == 2:
        text += f" The answer is {code_span(classes[1])} above {decision.threshold:.4g}."
    return text


def _scores(metrics: Json) -> str:
    baselines = metrics["baselines"]
    heading = ["score", "network", *(f"baseline: {name.replace('_', ' ')}" for name in baselines)]
    rows = [
        [METRIC_NAMES.get(name, name), figure(value)]
        + [figure(scores[name]) if name in scores else "" for scores in baselines.values()]
        for name, value in metrics["test"].items()
    ]
    return markdown_table([heading, *rows])


def _listed(values: list[Any]) -> str:
    rest = len(values) - _MOST_LISTED
    return ", ".join(map(code_span, values[:_MOST_LISTED])) + (f" and {rest:,} more" * (rest > 0))


def code_span(value: Any) -> str:
    """A user's text as a code span, in which Markdown and HTML mean nothing."""
    text = " ".join(str(value).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{text}{fence}" if fence == "`" else f"{fence} {text} {fence}"
