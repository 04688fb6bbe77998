"""The JSON Schema with which editors complete and check `params.yaml`."""

from inspect import ismethod
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from .project import NAME_PATTERN, Params

SCHEMA_FILE = "params.schema.json"


class _AsTyped(GenerateJsonSchema):
    """Pydantic describes a value after its validators. Editors see it before them."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Any:
        described = super().function_before_schema(schema)
        convert: Any = schema["function"]["function"]
        if ismethod(convert):  # a check on one class, not a conversion that types share
            return described
        options = described.get("anyOf", [described])
        if convert("auto") is None:
            options = [{"const": "auto"}, *options]
        elif isinstance(convert(1), list) or isinstance(convert("text"), list):
            item = described.get("items") or described["prefixItems"][0]
            options = [*options, item]
        elif convert(1) == "1":
            options = [*options, {"type": "number"}]
        return {"anyOf": options}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def params_schema() -> dict[str, Any]:
    schema = Params.model_json_schema(schema_generator=_AsTyped)
    for section in ("pipelines", "schedules"):
        schema["properties"][section]["propertyNames"] = {"pattern": NAME_PATTERN}
    pipeline = schema["$defs"]["Pipeline"]["properties"]
    pipeline["tune"] = {"anyOf": [pipeline["tune"], {"const": "auto"}]}
    varied = schema["$defs"]["Space"]["properties"]["model"]
    own = {"type": "object", "additionalProperties": varied["additionalProperties"]}
    varied["properties"] = {"settings": {"anyOf": [own, {"type": "array"}]}}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "patternProperties": {"^x-": {}},
    }
