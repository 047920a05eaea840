"""Shapley values."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from reportgen.plugin import KeyPath, Method, MethodOptions, MetricInfo, Name, Rows, Section, View

# What the tables call the inputs that are pooled into one, where there are too many to sample one by one.
POOLED = "(other inputs)"


def reason_keys(texts: Mapping[str, str], features: Iterable[str]) -> list[str]:
    """What tells reasons apart: the user's text, or else the feature itself."""
    return [f"text {texts[name]}" if name in texts else f"feature {name}" for name in features]


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[list[Name], BeforeValidator(_as_list)]


class ReferenceGroup(Section):
    """The rows that each prediction is compared with. Conditions given together must all hold."""

    data: Literal["audited", "reference"] = "audited"
    """`reference` takes the rows from `data.reference`."""
    predicted: Name | None = None
    """Only the rows that the model puts in this class, such as those that it approves."""
    where: dict[Name, Annotated[Names, Field(min_length=1)]] = Field(default_factory=dict)
    """Only the rows in which each of these columns has one of the values listed."""
    among: Literal["all", "near_threshold"] | None = None
    """The two groups of Regulation B's comment 9(b)(2)-5. `all` takes the rows whatever their decision.
    `near_threshold` takes those that only just get the favourable decision, or the `predicted` class."""
    nearest: float = Field(0.1, gt=0, le=1)
    """With `near_threshold`: the share of those rows to take, starting from the threshold."""


class Options(MethodOptions):
    """Shapley values (SHAP) and reason codes: each feature's contribution to individual predictions, relative
    to a reference group."""

    features: list[Name] | None = Field(None, min_length=1)
    """The features in the summary. Default: all. Each row's values always cover every model input."""
    rows: Rows | None = None
    """The size of the summary's random sample. Default: 200, or as few as 30 where values have to be
    sampled for many features."""
    background: Rows = 100
    """The size of the background sample that represents the reference group. It is spread evenly over the
    group's predictions, whatever the seed. With `explain: adverse`, an additive binary model uses the whole
    group."""
    reference_group: ReferenceGroup = Field(default_factory=ReferenceGroup)
    """Default: all the audited rows; with `explain: adverse`, those that get the favourable decision."""
    explain: Literal["cases", "adverse"] = "cases"
    """`adverse` gives adverse action reasons for every unfavourable decision, besides the example cases. A
    model that is additive in log-odds is then explained exactly, in log-odds."""
    favourable: Name | None = None
    """The class that people want. Default: `model.favourable`. `explain: adverse` needs one of the two."""
    reason_texts: dict[Name, Name] = Field(default_factory=dict)
    """The words in which a feature is given as a reason for an unfavourable decision, which needs
    `model.favourable`. Features with the same text count as one reason."""
    ids: Names = Field(default_factory=list, max_length=100)
    """Decisions to explain besides the automatic ones, by their value in the column `data.id`."""
    reasons: int = Field(4, ge=1, le=4)
    """The maximum number of reason codes for a decision."""
    orderings: int | None = Field(None, ge=4, le=1000)
    """Where values are sampled: the random orders of features to try, each also in reverse. More is slower
    and more precise. Default: 40, or as few as 8 for many features."""

    def may_be_cut(self) -> bool:
        """Reasons that go to people must not depend on how busy the machine was."""
        return self.explain != "adverse"

    def named_features(self) -> Iterator[tuple[KeyPath, str]]:
        yield from super().named_features()
        for name in self.reason_texts:
            yield ("reason_texts", name), name

    def named_columns(self) -> Iterator[tuple[KeyPath, str]]:
        for name in self.reference_group.where:
            yield ("reference_group", "where", name), name


METRICS = {
    "base_value": MetricInfo("Base value", "The mean prediction for the reference group."),
    "base_value.CLASS": MetricInfo("Base value of {}", "The base value of one class of a multiclass model."),
    "mean_abs.FEATURE": MetricInfo(
        "Mean absolute Shapley value of {}",
        "The average size of the feature's contribution, ignoring its sign. It is averaged over classes.",
    ),
    "share.FEATURE": MetricInfo(
        "Shapley share of {}", "The feature's mean absolute Shapley value, as a share of all features' total."
    ),
    "sampling_error": MetricInfo(
        "Sampling error of the Shapley values",
        "The mean half-width of the 95% intervals, divided by the mean absolute Shapley value. 0 if exact.",
        "lower",
    ),
}
METRICS |= MetricInfo.bounded(METRICS, "share")

METHOD = Method(
    "shapley",
    "Shapley values",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    problems=f"{__name__}.reference:problems",
    remarks={"wrong_sign": f"{__name__}.checks:spoiled_reasons"},
    compared=False,
    after="robustness",
)
VIEW = View(
    "shapley",
    f"{__name__}.view:build",
    after="robustness",
    clause_evidence={
        "contributions": ("Shapley values", None),
        "decisions": (
            "reason codes for example decisions",
            lambda report: "shapley.decisions" in report.tables,
        ),
        "reasons": (
            "reasons for every adverse decision",
            lambda report: len(report.tables.get("shapley.reasons", ())),
        ),
    },
)
