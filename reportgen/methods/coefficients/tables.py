"""The columns of the tables. A missing number reads as None."""

from typing import Annotated, TypedDict

from reportgen.plugin import Metric, table


@table("coefficients.terms")
class Term(TypedDict):
    """A term of the linear predictor."""

    term: str
    feature: str | None
    estimate: Annotated[Metric, "lower", "upper"]
    p_value: float | None
    vif: float | None
