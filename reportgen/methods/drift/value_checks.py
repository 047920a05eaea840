"""Findings about missing values and categories that the reference data did not have."""

from reportgen.methods.drift import tables
from reportgen.methods.drift.checks import GROSS_SHARE, NOTABLE_BLANKS, compared_features, has_new_levels
from reportgen.methods.drift.scope import drift_check
from reportgen.methods.drift.tables import Feature
from reportgen.plugin import (
    Inconclusive,
    Metric,
    NotApplicable,
    Observation,
    Report,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import listing, percent, quoted


@drift_check(
    "missing_drift",
    "The share of missing values has changed",
    advice="Find out what changed in the data feed, and how the model treats a missing value.",
    evidence="drift.features",
    used_columns_only=True,
)
def missing_drift(report: Report) -> Observation | None:
    """A feature's share of missing values has changed by 2 percentage points or more, over its whole 95%
    confidence interval, and the change is statistically significant."""
    features = sorted(compared_features(report), key=lambda row: -abs(row["missing_change"].value))
    largest = features[0]["missing_change"]
    record_statistic(
        "Absolute change in share missing",
        largest if largest.value >= 0 else Metric(-largest.value, -largest.upper, -largest.lower),
        above=NOTABLE_BLANKS,
        kind="points",
        subject=report.label(features[0]["feature"]) if largest.value else "",
    )
    moved = {
        row["feature"]: f"from {percent(row['reference_missing'], 1)} to {percent(row['current_missing'], 1)}"
        for row in features
        if row["missing_beyond_chance"]
        and max(row["missing_change"].lower, -row["missing_change"].upper) >= NOTABLE_BLANKS
    }
    if not moved:
        if any(
            max(-row["missing_change"].lower, row["missing_change"].upper) >= GROSS_SHARE for row in features
        ):
            raise Inconclusive(
                f"There are too few {report.unit.many} to rule out a change of 20 percentage points."
            )
        return None
    names = listing((f"{text} in {report.label(name)}" for name, text in moved.items()), most=3)
    subjects = {name: f"Its share of missing values went {text}." for name, text in moved.items()}
    return Observation("caution", f"The share of missing values went {names}.", subjects)


@drift_check(
    "new_levels",
    "New categories have appeared",
    advice="Check whether the categories are really new, or existing categories spelt another way.",
    evidence="drift.features",
    used_columns_only=True,
)
def new_levels(report: Report) -> Observation | None:
    """A feature has categories that the reference data lacks.

    It is a note. It is a caution where the whole 95% confidence interval of their share is 1 percentage point
    above twice the share that rare categories would give by chance.
    """
    if not (categories := [row for row in compared_features(report) if row["kind"] != "numeric"]):
        raise NotApplicable("No feature is categorical.")
    new = sorted(
        (row for row in categories if row["new_levels"]), key=lambda row: -(row["new_share"].value or 0)
    )
    record_statistic("New categories", sum(row["new_levels"] for row in new), above=1, kind="count")
    if not new:
        return None
    notable = list(filter(has_new_levels, new))
    levels = rows(report, tables.NewLevel)

    def share(row: Feature) -> str:
        examples = [quoted(level["level"]) for level in levels if level["feature"] == row["feature"]][:2]
        return f"{percent(row['new_share'].value, 1)} of {report.unit.many}" + (
            f", such as {listing(examples)}" if examples else ""
        )

    names = listing((f"{report.label(row['feature'])} ({share(row)})" for row in notable or new), most=3)
    subjects = {
        row["feature"]: f"Categories that the reference data lacks cover {share(row)}." for row in new
    }
    message = f"Categories that the reference data lacks appear in {names}."
    return Observation("caution" if notable else "note", message, subjects)
