"""Interaction strength."""

from typing import Literal

from pydantic import Field

from reportgen.plugin import Method, MethodOptions, MetricInfo, Name, Rows, View


class Options(MethodOptions):
    """How far one feature's effect depends on the values of others (Friedman and Popescu's H²)."""

    features: list[Name] | None = Field(None, min_length=1)
    """The features to measure. Default: all."""
    pairs: list[tuple[Name, Name]] | Literal["auto"] = "auto"
    """The pairs to measure. `auto` takes the six that interact most."""
    rows: Rows | None = None
    """The rows to use, drawn at random. The work grows with the square of this. Default: 200, or as few
    as 30 for a model with very many features."""


def pair_name(first: str, second: str) -> str:
    """A pair as it stands in a metric's name."""
    return f"{first} × {second}"


METRICS = {
    "h2.FEATURE": MetricInfo(
        "Friedman’s H² of {}",
        "The share of the predictions' variance that comes from this feature's interactions.",
    ),
    "strength.FEATURE": MetricInfo(
        "Size of the interactions of {}",
        "The root mean square of its interactions, in the prediction's units: H before it is normalised.",
    ),
    "pair_h2.PAIR": MetricInfo(
        "Friedman’s H² of the pair {}",
        'The share of a pair\'s joint effect that its two separate effects miss. A pair is written "a × b".',
    ),
    "pair_strength.PAIR": MetricInfo(
        "Size of the interaction of the pair {}",
        "The root mean square of what the two separate effects miss, in the prediction's units.",
    ),
}
METRICS |= {
    f"link_{name}": MetricInfo(
        f"{info.label} on the link scale",
        f"As `{name.partition('.')[0]}`, on the scale on which the model adds up its terms.",
    )
    for name, info in METRICS.items()
}

METHOD = Method(
    "interaction",
    "Feature interactions (Friedman’s H²)",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    compared=False,
    after="importance",
)
VIEW = View(
    "interaction",
    f"{__name__}.view:build",
    after="effects",
    clause_evidence={"interaction": ("feature interactions", None)},
)
