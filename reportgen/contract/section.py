"""The base class of every mapping in the config."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


# A column, level or class, which a config given as a dict may hold as a number or a boolean.
Name = Annotated[str, BeforeValidator(_as_text)]


def matching(pattern: str, advice: str) -> AfterValidator:
    """A validator that refuses, with this advice, a text that does not fit the pattern."""

    def validate(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(validate)


class Section(BaseModel):
    """A mapping in the config. A field's docstring is its entry in the schema and the reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )
