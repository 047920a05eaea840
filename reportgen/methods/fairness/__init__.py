"""Fairness."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, PositiveInt

from reportgen.methods.fairness.alternatives import METRICS as ALTERNATIVE_METRICS
from reportgen.plugin import (
    KeyPath,
    Method,
    MethodOptions,
    MetricInfo,
    Name,
    PolicyInfo,
    Report,
    Rows,
    Tracking,
    Trend,
    View,
)

# Joins two attributes in the name of their intersection, as in `fairness.impact_ratio.sex+race`.
JOIN = "+"

# The customary mark for an impact ratio. It is a rule of thumb, and no legal test.
FOUR_FIFTHS = 0.8
# A ratio nearer to 1 than this is too small a difference to count as a reversal.
MATERIAL_RATIO = 0.9
# The Cramér's V from which a feature is named as a proxy, and the ROC AUC from which several are together.
PROXY_STRENGTH = 0.3
PROXY_AUC = 0.7
# New York City's rule lets an audit leave out only a category with less of the data than this.
NYC_SMALL_SHARE = 0.02

# Each metric, with the figure of a group that it compares.
COMPARISONS = {
    "impact_ratio": "selection_rate",
    "selection_gap": "selection_rate",
    "true_positive_gap": "true_positive_rate",
    "false_positive_gap": "false_positive_rate",
    "precision_gap": "precision",
    "accuracy_gap": "accuracy",
    "calibration_gap": "calibration",
    "mae_ratio": "mae",
    "mean_error_gap": "mean_error",
    "coverage_gap": "coverage",
}
# The gaps that make up the equalised odds gap.
ODDS = ("true_positive_gap", "false_positive_gap")


class Options(MethodOptions):
    """Fairness: selection rates, adverse impact ratios, error rates and calibration by group; and proxies."""

    groups: list[Name] = Field([], max_length=10)
    """The protected attributes to compare by. They need not be model inputs. At least one is needed."""
    favourable: Name | None = None
    """The class that people want or, in a regression, `high` or `low`. Default: `model.favourable`."""
    cutoff: float | None = None
    """In a regression, the prediction past which an outcome is favourable. Default: the median."""
    bands: dict[Name, Annotated[list[float], Field(min_length=1, max_length=49)]] = Field({})
    """Where to cut a numeric attribute or control, as in `age: [25, 60]`. Default: near its quartiles."""
    compare_with: dict[Name, Name] = Field({})
    """For an attribute, the group that every ratio and gap is taken against, as in `race: White`. Default:
    the two groups furthest apart. NYC Local Law 144 always takes impact ratios against the highest rate."""
    controls: list[Name] = Field([], max_length=10)
    """Legitimate factors, such as the product. The impact ratio is also measured within each combination of
    their values, and pooled. They need not be model inputs."""
    intersections: bool = True
    """Whether to compare the combined groups of each pair of attributes too."""
    min_rows: PositiveInt = 30
    """A group with fewer rows is small: it sets no ratio or gap, but can widen the interval. Where the
    report maps NYC Local Law 144, a small group must also have under 2% of the rows."""
    exclude_small: bool = False
    """Whether to leave small groups out of the intervals too. Their own figures are still shown."""
    exclude_unknown: bool | None = None
    """Whether rows whose attribute is missing, or a word such as `unknown`, are counted but not compared.
    Default: only where the report maps NYC Local Law 144, which asks for that."""
    alternatives: bool = False
    """Whether to search for a less discriminatory alternative. It needs outcomes and two classes."""
    reference_rows: Rows = 50_000
    """The rows on which that search fits its benchmarks: of the reference or, without one, of the data."""

    def named_columns(self) -> Iterator[tuple[KeyPath, str]]:
        for index, name in enumerate(self.groups):
            yield ("groups", index), name
        for index, name in enumerate(self.controls):
            yield ("controls", index), name

    def lacking(self) -> str | None:
        return None if self.groups else "groups to compare. Name them in methods.fairness.groups."


def _gap(label: str, figure: str) -> MetricInfo:
    meaning = f"The largest difference in {figure} between two groups, or from the `compare_with` group."
    return MetricInfo(f"{label} by {{}}", meaning, "lower")


METRICS = {
    "impact_ratio.ATTRIBUTE": MetricInfo(
        "Impact ratio by {}",
        "The adverse impact ratio, which the four-fifths rule judges: the lowest group's selection rate "
        "(rate of favourable decisions), over that of the highest or the `compare_with` group. Name an "
        "intersection as `sex+race`.",
        "higher",
    ),
    "selection_gap.ATTRIBUTE": _gap("Demographic parity gap", "selection rate"),
    "true_positive_gap.ATTRIBUTE": _gap(
        "Equal opportunity gap", "selection rate, where the actual outcome is favourable,"
    ),
    "false_positive_gap.ATTRIBUTE": _gap(
        "Predictive equality gap", "selection rate, where the actual outcome is not favourable,"
    ),
    "equalized_odds_gap.ATTRIBUTE": MetricInfo(
        "Equalised odds gap by {}",
        "The larger of the equal opportunity and predictive equality gaps.",
        "lower",
    ),
    "precision_gap.ATTRIBUTE": _gap("Predictive parity gap", "share of favourable decisions that are right"),
    "accuracy_gap.ATTRIBUTE": _gap("Accuracy gap", "accuracy"),
    "calibration_gap.ATTRIBUTE": _gap(
        "Calibration gap", "excess of mean probability over observed rate of the favourable outcome"
    ),
    "mae_ratio.ATTRIBUTE": MetricInfo(
        "Ratio of mean absolute errors by {}",
        "The lowest group's mean absolute error, over the highest group's. With `compare_with`, one of the "
        "two is the named group.",
        "higher",
    ),
    "mean_error_gap.ATTRIBUTE": _gap("Mean error gap", "mean of prediction minus target"),
    "coverage_gap.ATTRIBUTE": _gap("Coverage gap", "share of outcomes at or below a predicted quantile"),
    "proxy_strength.ATTRIBUTE": MetricInfo(
        "Strength of the closest proxy for {}",
        "The largest Cramér's V between the attribute and another feature.",
        "lower",
    ),
    "proxy_auc.ATTRIBUTE": MetricInfo(
        "ROC AUC of predicting {} from the features",
        "The highest held-out ROC AUC with which the other features predict one of the attribute's groups.",
        "lower",
    ),
}
METRICS |= MetricInfo.bounded(
    METRICS,
    *("impact_ratio", "selection_gap", "true_positive_gap", "false_positive_gap", "equalized_odds_gap"),
    *("precision_gap", "accuracy_gap", "coverage_gap", "mae_ratio", "proxy_strength", "proxy_auc"),
)
# The measures that a challenger has too, and those of them that need outcomes.
_PAIRED = {name: info for name, info in METRICS.items() if not name.startswith("proxy_")}
_OF_OUTCOMES = [name for name in _PAIRED if not name.startswith(("impact_ratio.", "selection_gap."))]
RIVALS = ("challenger.", "over_challenger.")
METRICS["adjusted_impact_ratio.ATTRIBUTE"] = MetricInfo(
    "Adjusted impact ratio by {}",
    "The impact ratio within the strata of `controls`, pooled by Mantel and Haenszel's method: the lowest of "
    "any pair of groups, or against the `compare_with` group.",
    "higher",
    (0, 1),
)
for _name, _info in _PAIRED.items():
    _label, _stem = _info.label[0].lower() + _info.label[1:], _name.partition(".")[0]
    METRICS[f"challenger.{_name}"] = MetricInfo(
        f"Challenger’s {_label}", f"`{_stem}` of the challenger, at its own threshold.", bounds=_info.bounds
    )
    METRICS[f"over_challenger.{_name}"] = MetricInfo(
        f"Lead over the challenger in the {_label}",
        f"By how much the model beats the challenger in `{_stem}`, on the same rows. Negative is worse.",
        "higher",
        (-_info.bounds[1], _info.bounds[1]),
    )
METRICS |= ALTERNATIVE_METRICS

METHOD = Method(
    "fairness",
    "Fairness",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    needs_model=False,
    needs=("data",),
    problems=f"{__name__}.compute:problems",
    after="shapley",
    policy=PolicyInfo(
        proxies=f"{__name__}.policy:proxies", subject=f"{__name__}.policy:subject", only_if_named="challenger"
    ),
    starter=f"{__name__}.starter:proposals",
    outcome_metrics=(
        *(whose + name.replace("ATTRIBUTE", "*") for whose in ("", *RIVALS) for name in _OF_OUTCOMES),
        "alternative_*",
    ),
    gaps=f"{__name__}.blanks:gaps",
    remarks={"unequal_selection": f"{__name__}.alternatives_checks:costly_alternative"},
    seconds=f"{__name__}.alternatives.split:seconds",
    states_cuts=True,
    tracking=Tracking(
        scores=("",),
        rivals=RIVALS,
        trend=Trend("Fairness", "impact_ratio.", "Impact ratio", lowest_first=True, panels=4),
    ),
)


def _has_ratios(report: Report) -> bool:
    metrics = report.results["fairness"].metrics
    return any(name.startswith("impact_ratio.") and metrics[name].value is not None for name in metrics)


VIEW = View(
    "fairness",
    f"{__name__}.view:build",
    after="shapley",
    headlines=f"{__name__}.view:headlines",
    clause_evidence={
        "fairness": ("results by group", None),
        "selection_rates": ("selection rates and impact ratios", _has_ratios),
        "intersections": (
            "intersectional impact ratios",
            lambda report: _has_ratios(report) and report.tables["fairness.attributes"]["intersection"].any(),
        ),
    },
)
