"""The checkout's files that follow from the code. `make generated` rewrites them."""

import json
from pathlib import Path

from fourfold.cli.init import example_params, template
from fourfold.tasks.graph import dvc_yaml
from fourfold.tasks.machinery.fingerprint import refresh_pin
from fourfold.tasks.machinery.plot_template import TEMPLATE_FILE, plot_template

from fourfold.params.model import KINDS
from fourfold.params.schema import SCHEMA_FILE, params_schema

CHECKOUT = Path(__file__).parents[2]
SETTINGS_PAGE = CHECKOUT / "docs" / "reference" / "settings.md"
MARK = "<!-- The rest of this page comes from the schema: run `make generated`. -->\n"

TABLES = {
    "The top level": "",
    "`data`": "DataSettings",
    "`forecast`": "ForecastSettings",
    "`split`": "SplitSettings",
    "`encode`": "EncodeSettings",
    **{f"`model`, kind `{kind}`": family.__name__ for kind, family in KINDS.items()},
    "`model.pretrained`": "Pretrained",
    "`train`": "TrainSettings",
    "`tune`": "TuneSettings",
    "`tune.space`": "Space",
    "A range in `tune.space`": "Range",
    "`evaluate`": "EvaluateSettings",
    "`evaluate.costs`": "Costs",
    "`export`": "ExportSettings",
    "`schedules.NAME`": "Schedule",
    "`dask`": "DaskSettings",
}
WORDS = {"integer": "whole number", "string": "text", "boolean": "`true`, `false`"}
BOUNDS = {
    "minimum": "from",
    "exclusiveMinimum": "above",
    "maximum": "to",
    "exclusiveMaximum": "to under",
}
LIST = "or a list of these"


def allowed(schema):
    if options := schema.get("anyOf"):
        words = [word for option in options for word in allowed(option)]
        if words[:2] == ["text", "number"]:
            return ["name", *(word for word in words if word not in ("text", "number"))]
        return words
    if "enum" in schema or "const" in schema:
        return [f"`{value}`" for value in schema.get("enum") or [schema["const"]]]
    kind = schema.get("type", "object")
    if kind == "array":
        return [*allowed(schema.get("items") or schema["prefixItems"][0]), LIST]
    if kind in ("null", "object"):
        return ["mapping"] if kind == "object" else []
    bounds = [f"{word} {schema[key]:,}" for key, word in BOUNDS.items() if key in schema]
    return [" ".join([WORDS.get(kind, kind), *bounds])]


def table(title, section):
    one_line = " ".join(section.get("description", "").split())
    lines = [f"\n## {title}\n", *([f"{one_line}\n"] if one_line else [])]
    lines += ["| setting | values | default | meaning |", "| --- | --- | --- | --- |"]
    for name, schema in section["properties"].items():
        values = sorted(dict.fromkeys(allowed(schema)), key=LIST.__eq__)
        if name in section.get("required", []):
            default = "required"
        elif schema.get("default") is None:
            default = "`auto`" if "`auto`" in values and "default" in schema else ""
        else:
            default = "`" + json.dumps(schema["default"]).replace('"', "") + "`"
        meaning = " ".join(schema.get("description", "").split())
        lines.append(f"| `{name}` | {', '.join(values)} | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


def generated_files():
    schema = params_schema()
    tables = [table(title, schema["$defs"].get(name, schema)) for title, name in TABLES.items()]
    introduction = SETTINGS_PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return {
        CHECKOUT / "dvc.yaml": dvc_yaml(code=("fourfold", "tasks")),
        CHECKOUT / "params.yaml": example_params("starter"),
        CHECKOUT / "prefect.yaml": template("prefect.yaml"),
        CHECKOUT / SCHEMA_FILE: json.dumps(schema, indent=2, ensure_ascii=False) + "\n",
        CHECKOUT / TEMPLATE_FILE: json.dumps(plot_template(), indent=2) + "\n",
        SETTINGS_PAGE: introduction + MARK + "".join(tables),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
    refresh_pin(CHECKOUT)
