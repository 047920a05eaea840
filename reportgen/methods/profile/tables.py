"""The columns of the tables. A missing number reads as None."""

from typing import Any, TypedDict

from reportgen.plugin import Counts, table


@table("data.features")
class Feature(TypedDict):
    """A feature."""

    feature: str
    kind: str
    ordered: bool
    distinct: int
    missing: float
    # The share of infinite values, which the minimum and the maximum leave out.
    infinite: float
    # None where the model does not say which levels it knows.
    unseen: float | None
    unseen_rows: int
    value_unseen: Any
    value_commonest: Any
    commonest_share: float | None
    minimum: float | None
    median: float | None
    maximum: float | None
    like_an_id: bool
    target_r2: float | None
    # What it plainly says of a person, such as "sex".
    sensitive: str | None
    # Whether its values identify people, and are therefore withheld.
    identifying: bool
    # Whether it has one value in every row, though the model responds to it, or may do so.
    stuck: bool


@table("data.distribution")
class Bar(TypedDict):
    """A bar of a feature's histogram."""

    feature: str
    value: Any
    lower_edge: float | None
    upper_edge: float | None
    share: float


@table("data.associations")
class Association(TypedDict):
    """Two features that are closely related."""

    feature: str
    partner: str
    association: float


@table("data.outcomes")
class Outcome(TypedDict):
    """A class's share, or the target's mean."""

    output: str
    observed: float | None
    predicted: float


@table("data.repeats")
class Repeats(TypedDict):
    """Rows that repeat another, against what chance gives."""

    measure: str
    rows: int
    by_chance: int
    expected: float | None
    # Whether the repeats differ from the other rows in outcome, prediction or error, and so move the scores.
    selective: bool


@table("data.shared_ids")
class SharedIds(TypedDict):
    """The rows whose id or cluster is in the reference too."""

    column: str
    rows: int
    # Each file merely counts its own rows, so that equal numbers say nothing.
    row_numbers: bool


@table("data.leaks")
class Leak(TypedDict):
    """Rows in which one feature gives the outcome away."""

    feature: str
    # The rows, in words that follow the feature's name, such as "is missing". None is all of them.
    part: str | None
    count: int
    # The class that they all but always have, or a regression's range; its share in them and in the others.
    outcome: str | None
    inside: float | None
    outside: float | None
    # Otherwise, the share of the outcome's variation that the feature accounts for in them.
    r2: float | None


@table("data.suspects")
class Suspect(TypedDict):
    """Values of a feature or the target that look like a code for "missing", or like another unit."""

    column: str
    # "code", "unit", "outside" (far beyond the reference) or "outlier" (far beyond all the other values).
    kind: str
    # The code itself, or else the rounded median of the suspect values; and that of the others.
    # Without `output.include_rows`, the value of a few rows is None.
    value: float | None
    usual: float | None
    count: int
    share: float
    reference_share: float | None
    # False where so few rows, or the reference's having them too, leave it in doubt.
    clear: bool


@table("data.counts")
class MetricCounts(Counts):
    """Why a metric has no value."""


def by_chance(row: Repeats) -> float:
    """The most repeats that either estimate of coincidence would explain."""
    return max(row["by_chance"], row["expected"] or 0)
