"""The config's JSON Schema, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from reportgen.config.schema import Config

_VARIABLE = {"type": "string", "pattern": r"\$\{.+\}"}


class _AsTypedInYaml(GenerateJsonSchema):
    """An editor sees the file before its variables are filled in, and takes 1 or `no` for other than text."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _VARIABLE]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return {"anyOf": [super().float_schema(schema), _VARIABLE]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [super().bool_schema(schema), _VARIABLE]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    generated = Config.model_json_schema(schema_generator=_AsTypedInYaml)
    # A house file may give the server, and the config the recipients.
    del generated["$defs"]["EmailConfig"]["required"]
    return {"$schema": _AsTypedInYaml.schema_dialect, **generated, "title": "reportgen config"}
