"""The columns of the tables. A missing number reads as None."""

from typing import Annotated, Literal, TypedDict

from reportgen.methods.coefficients.scorecard.tables import Bin as Bin
from reportgen.methods.coefficients.scorecard.tables import Contribution as Contribution
from reportgen.methods.coefficients.scorecard.tables import Example as Example
from reportgen.methods.coefficients.scorecard.tables import Reversal as Reversal
from reportgen.methods.coefficients.scorecard.tables import Summary as Summary
from reportgen.plugin import Metric, table

Kind = Literal[
    "intercept",
    "linear",
    "log",
    "log1p",
    "sqrt",
    "square",
    "cube",
    "product",
    "indicator",
    "encoded",
    "other",
    "unlisted",
]
Opposes = Literal["outcomes", "raw_rates"]


@table("coefficients.terms")
class Term(TypedDict):
    """A term of the linear predictor, on the scale of the result's `options.link`. With two classes, that
    is the positive class's.

    `kind` says what `estimate` multiplies: the feature in its own units, its `log`, `log1p`, `sqrt`, `square`
    or `cube`, or a `product` of two; an `indicator` of `band`; the value that a bin is `encoded` as; or some
    `other` column of the model's preprocessing, such as a spline. `unlisted` stands for `columns` terms that
    are too many to list, or that could identify someone.
    """

    # For statsmodels and for a glum formula, the library's own name.
    term: str
    # The inputs of an interaction are written "a × b".
    feature: str | None
    output: str
    kind: Kind
    band: str | None
    # What an indicator is compared with. None where every level has a term.
    base: str | None
    columns: int
    estimate: Annotated[Metric, "lower", "upper"]
    std_error: float | None
    p_value: float | None
    # The odds ratio or the relativity: the exponential of the estimate, for one unit.
    ratio: Metric
    # The term's standard deviation in the audited rows.
    spread: float | None
    # The number of units for which the report shows the ratio: 1, or a power of ten near `spread`.
    step: float | None
    vif: float | None
    # Whether it is constant, or an exact combination of other terms. It then has no `vif`.
    collinear: bool
    # Whether separation leaves it without a finite estimate.
    separated: bool
    # Whether its sign is against the audited outcomes with the other terms held fixed, or only without that.
    opposes: Opposes | None


@table("coefficients.coding")
class Code(TypedDict):
    """The value of a term for a level, a range or a blank. An indicator or an encoded term is 0 wherever it
    has no row. A bin in which every term is 0 has one row with no `term`.

    A range runs from `low` to `high`, and holds its lower edge unless `above_low`, and its upper edge only
    if `up_to_high`. The row for `unseen` covers any level that has no row.
    """

    feature: str
    band: str
    covers: Literal["range", "level", "unseen", "blank"]
    level: str | None
    low: float | None
    high: float | None
    above_low: bool
    up_to_high: bool
    term: str | None
    value: float


@table("coefficients.features")
class FeatureTerms(TypedDict):
    """A feature's terms together."""

    feature: str
    columns: int
    # Of the Wald test that every term with this feature in it is 0.
    p_value: float | None
    # The largest share of the variance of any combination of its own terms that the other features' explain.
    explained: float | None
    separated: bool
