"""The building blocks in which config sections, methods' options and metrics are declared."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, PositiveInt

from reportgen.errors import KeyPath


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


# A column, level or class, which a config given as a dict may hold as a number or a boolean.
Name = Annotated[str, BeforeValidator(_as_text)]
Rows = PositiveInt | Literal["all"]
Pairs = list[tuple[Name, Name]] | Literal["auto"]


class Section(BaseModel):
    """A mapping in the config. A field's docstring is its entry in the schema and the reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )


class MethodOptions(Section):
    def named_features(self) -> Iterator[tuple[KeyPath, str]]:
        """Each model input that these options name, with its key, to be checked before work starts."""
        for index, name in enumerate(getattr(self, "features", None) or ()):
            yield ("features", index), name
        pairs = getattr(self, "pairs", "auto")
        for index, pair in enumerate(() if pairs == "auto" else pairs):
            for side, name in enumerate(pair):
                yield ("pairs", index, side), name

    def named_columns(self) -> Iterator[tuple[KeyPath, str]]:
        """Each column that these options need read, whether or not the model uses it."""
        yield from ()


@dataclass(frozen=True)
class MetricInfo:
    """A metric as readers meet it.

    A metric's name may end in one placeholder in capitals, as in "psi.FEATURE"; `label` then has a
    `{}` for it.
    """

    label: str
    meaning: str
    better: Literal["higher", "lower"] | None = None
    # The lowest and highest values that it can take, where a rule's limit could be mistaken.
    bounds: tuple[float, float] = (-math.inf, math.inf)


def bounded(metrics: dict[str, MetricInfo], *names: str, lowest: float = 0) -> dict[str, MetricInfo]:
    """The metrics of these names, with any placeholder, declared to lie between `lowest` and 1."""
    return {
        name: replace(info, bounds=(lowest, 1))
        for name, info in metrics.items()
        if name.partition(".")[0] in names
    }
