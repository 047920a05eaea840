"""What the features contribute to predictions, to the gaps between groups, and to single decisions."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.methods.shapley import POOLED
from reportgen.methods.shapley.tables import Contribution, Decision, GapPart, MeanContribution, ReasonCount
from reportgen.methods.shapley.view_cases import Cases, explained_cases
from reportgen.plugin import (
    COUNT,
    PERCENT,
    Axis,
    Chart,
    Column,
    Grid,
    Guide,
    Individuals,
    NumberFormat,
    Panel,
    Report,
    Scale,
    Series,
    Table,
    frame,
    rows,
)
from reportgen.plugin.wording import decimals_for, fixed

MOST_FEATURES = 12
MOST_DOTS = 500
MOST_GAP_PARTS = 3
MOST_REASONS = 30
# A gap under this share of the predictions' standard deviation is told only if some feature accounts for it.
SLIGHT_GAP = 0.05
# A feature's part under this share of a gap is not named.
NEGLIGIBLE_PART = 0.01
EVIDENCE = ("shapley.features", "shapley.mean_abs", "shapley.share")


@dataclass(frozen=True)
class StatedPart:
    """A part of a gap, with its size and interval in the direction in which it acts."""

    feature: str | None
    widens: bool
    size: str
    interval: str = ""


@dataclass(frozen=True)
class StatedGap:
    """The gap between two groups' mean predictions, its largest parts, and the sum of the other parts."""

    attribute: str
    group: str
    reference: str
    subject: str
    size: str
    is_lower: bool
    parts: list[StatedPart]
    rest: StatedPart | None


@dataclass(frozen=True)
class ShapleyView:
    leading: list[str]
    # The first one's share of all the features' mean absolute values.
    leading_share: float | None
    features: int
    features_drawn: int
    # None where all of them are drawn.
    classes_drawn: int | None
    summary: Chart
    gaps: list[StatedGap]
    has_gap_parts: bool
    reason_counts: Table
    cases: Cases | None


def build(report: Report) -> ShapleyView:
    sizes = frame(report, MeanContribution).groupby("feature", sort=False)["mean_abs"].mean()
    ranked = sizes.sort_values(ascending=False, kind="stable").index.tolist()
    # `explain: adverse` may have changed the scale of the contributions from the model's own.
    unit = Scale.of(report).target or Scale(report.results["shapley"].options["scale"]).noun
    summary = _sizes_by_class if report.model["task"] == "multiclass" else _sizes_and_beeswarm
    gaps = _gaps(report)
    leading = [name for name in ranked if sizes[name] > 0 and name != POOLED][:3]
    share = report.metrics.get(f"shapley.share.{leading[0]}") if leading else None
    return ShapleyView(
        leading=list(map(report.label, leading)),
        leading_share=None if share is None else share.value,
        features=len(ranked),
        features_drawn=min(len(ranked), MOST_FEATURES),
        classes_drawn=Grid.MOST_CLASSES if len(report.model["outputs"]) > Grid.MOST_CLASSES else None,
        summary=summary(report, ranked[:MOST_FEATURES], unit),
        gaps=gaps,
        has_gap_parts=any(gap.parts for gap in gaps),
        reason_counts=Table.of(
            rows(report, ReasonCount, optional=True)[:MOST_REASONS],
            Column("Reason code", "text"),
            Column("Decisions", "count", COUNT),
            Column("Cited", "share", PERCENT),
            Column("Cited first", "first_share", PERCENT),
            evidence=["shapley.reason_counts", "shapley.reasons"],
        ),
        cases=explained_cases(report, unit) if rows(report, Decision, optional=True) else None,
    )


def _sizes_and_beeswarm(report: Report, names: list[str], unit: str) -> Chart:
    """The mean size of each feature's contributions and, where rows may be shown, every one of them."""
    sizes = (
        frame(report, MeanContribution)
        .set_index("feature")
        .loc[names]
        .assign(label=list(map(report.label, names)))
    )
    bars = Series.of("", sizes, "label", "mean_abs", mark="bars", look="pale")
    panels = [Panel("", Axis("Feature"), Axis(f"Mean |SHAP| ({unit})"), [bars], "rows")]
    if "shapley.values" in report.tables:
        by_feature = map(frame(report, Contribution).groupby("feature").get_group, names)
        dots = pd.concat([own[:: math.ceil(len(own) / MOST_DOTS)] for own in by_feature])
        shades = dots.groupby("feature")["value"].transform(_shades)
        beeswarm = Individuals(dots["feature"].map(report.label), dots["contribution"], shades)
        axis = Axis(f"Shapley value ({unit})", NumberFormat(signed=True))
        panels.append(Panel("", Axis("Feature"), axis, [], "rows", [Guide(0)], beeswarm, width=1.5))
    return Chart(panels, EVIDENCE)


def _shades(values: pd.Series) -> pd.Series:
    """Distinct numbers spread evenly from 0 to 1, so that neither outliers nor ties take all the colours."""
    numbers = values.map(lambda value: value if isinstance(value, int | float) else np.nan).astype(float)
    return (numbers.rank(method="dense") - 1) / max(numbers.nunique() - 1, 1)


def _sizes_by_class(report: Report, names: list[str], unit: str) -> Chart:
    classes = report.model["outputs"][: Grid.MOST_CLASSES]
    by_class = frame(report, MeanContribution).pivot(index="feature", columns="output", values="mean_abs")
    sizes = by_class.loc[names, classes].to_numpy()
    style = NumberFormat(decimals=max(decimals_for(sizes.max(), 2), 0))
    features = Axis(), list(map(report.label, names))
    columns = (
        Axis(f"Mean |SHAP| for each class ({unit})"),
        list(map(report.class_name, classes)),
    )
    grid = Grid("", *features, *columns, Axis("Mean |SHAP|", style, (0,)), sizes, labelled=True)
    return Chart([grid], EVIDENCE, width=min(2.2 + 0.7 * len(classes), Chart.width))


def _gaps(report: Report) -> list[StatedGap]:
    by_attribute: dict[str, list[GapPart]] = {}
    for part in rows(report, GapPart, optional=True):
        by_attribute.setdefault(part["attribute"], []).append(part)
    return [gap for parts in by_attribute.values() if (gap := _stated_gap(report, parts))]


def _stated_gap(report: Report, parts: list[GapPart]) -> StatedGap | None:
    """From one attribute's parts, the largest first. None if the gap is not worth telling."""
    scale, first, gap = Scale.of(report), parts[0], parts[0]["gap"]
    notable = [part for part in parts if abs(part["contribution"].value) > NEGLIGIBLE_PART * abs(gap)]
    is_accounted_for = any(part["contribution"].lower * part["contribution"].upper > 0 for part in notable)
    spread = report.metrics.get("data.prediction_sd")
    if abs(gap) <= (0 if is_accounted_for or spread is None else SLIGHT_GAP * (spread.value or 0)):
        return None
    largest = {part["feature"]: part["contribution"] for part in notable[:MOST_GAP_PARTS]}
    # To the unit in which the gap is told.
    factor = 100 if scale.is_probability else 1
    decimals = max(decimals_for(factor * (first["contribution"].value if largest else gap), 2), 0)

    def stated(feature: str | None, size: float, *ends: float) -> StatedPart:
        toward = math.copysign(factor, size)
        interval = " to ".join(fixed(end, decimals) for end in sorted(end * toward for end in ends))
        return StatedPart(feature, size * gap > 0, fixed(size * toward, decimals), interval)

    rest = gap - sum(part.value for part in largest.values())
    return StatedGap(
        first["attribute"],
        first["group"],
        first["reference"],
        subject=scale.subject(first["output"]),
        size=scale.change(gap),
        is_lower=gap < 0,
        parts=[stated(feature, *part) for feature, part in largest.items()],
        rest=stated(None, rest) if largest and round(rest * factor, decimals) != 0 else None,
    )
