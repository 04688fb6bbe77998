"""The model card: what a person should know before relying on a bundle."""

from collections.abc import Sequence
from typing import Any

from ..core.disk import of_each_target
from ..core.wording import (
    METRIC_NAMES,
    code_span,
    code_spans,
    figure,
    markdown_table,
    markdown_text,
)
from ..data.derivation import Formula
from ..features.feature import Feature
from ..model.heads import Head
from ..params.model import KINDS
from .making import Making

Json = dict[str, Any]
_KERAS_IS_A_PART = " `model.onnx` holds the whole model, and any `model.keras` only the network."


def model_card(
    name: str,
    heads: list[Head],
    features: list[Feature],
    metrics: Json,
    provenance: Json,
    making: Making,
    cautions: list[str],
    formulas: Sequence[Formula] = (),
) -> str:
    network = provenance["network"]
    targets = [head.target for head in heads]
    family = KINDS[network["model"]["kind"]].title
    may_be_blank = not any(feature.column.required for feature in features)
    labels = [f"{code_span(each.name)}: " * (len(targets) > 1) for each in targets]
    parts = [
        f"# {name}",
        f"It predicts {code_spans([target.name for target in targets])}. "
        + markdown_text(" ".join(making.sentences)),
        f"The network is a {family} of {metrics['parameter_count']:,} parameters."
        + _KERAS_IS_A_PART * (not making.is_network_alone),
        "## Inputs",
        input_table(features),
        "Each column must be there" + ", and any cell may be blank" * may_be_blank + ".",
        *(f"It derives {code_span(each.name)} as {code_span(each.sql)}." for each in formulas),
        "## Answers",
        *(label + h.target.in_card(h.decision) for label, h in zip(labels, heads, strict=True)),
        "## Scores",
        *(
            label + score_table(each)
            for label, each in zip(labels, of_each_target(metrics), strict=True)
        ),
        "## Limits",
        *(f"**Caution:** {markdown_text(caution)}" for caution in cautions),
        "The scores hold for data like the test rows. They say nothing of other times, places or "
        "groups of people, and fairness between groups was not measured. A prediction's reasons "
        "show what the model responds to, and not what causes the outcome.",
        "## Use",
        '```python\nimport fourfold\n\nfourfold.load("path/to/bundle").predict(data)\n```',
        "## Origin",
        origin_list(metrics, provenance),
    ]
    return "\n\n".join(parts) + "\n"


def score_table(metrics: Json) -> str:
    baselines = {"network alone": metrics["network"]} if "network" in metrics else {}
    baselines |= {f"baseline: {n.replace('_', ' ')}": s for n, s in metrics["baselines"].items()}
    heading = ["score", "model", *baselines]
    rows = [
        [METRIC_NAMES.get(name, name), figure(value)]
        + [figure(scores[name]) if name in scores else "" for scores in baselines.values()]
        for name, value in metrics["test"].items()
    ]
    where = f"On {metrics['rows']['test']:,} test rows, which the scored fit never saw:"
    return f"{where}\n\n{markdown_table([heading, *rows])}"


def input_table(features: list[Feature]) -> str:
    inputs = [
        [cell.replace("|", "\\|") for cell in (code_span(f.name), f.column.type, f.in_training())]
        for f in features
    ]
    return markdown_table([["column", "type", "in training"], *inputs])


def origin_list(metrics: Json, provenance: Json) -> str:
    rows, network = metrics["rows"], provenance["network"]
    versions = ", ".join(f"{library} {v}" for library, v in provenance["versions"].items())
    return (
        f"- Data: {code_span(provenance['params']['data']['path'])}, "
        f"with hash {code_span(provenance['data_hash'])}\n"
        f"- Rows: {rows['train']:,} for training and {rows['validation']:,} for validation\n"
        f"- Epochs: {network['epochs_trained']}\n"
        f"- Libraries: {versions}\n"
        "- Every setting is in `bundle.json`."
    )
