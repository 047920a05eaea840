"""Findings about how far the importance ranking can be trusted."""

from reportgen.methods.importance.tables import Correlated, Importance
from reportgen.plugin import NotApplicable, Observation, Report, check, frame, record_statistic, rows
from reportgen.plugin.wording import listing, number, percent

UNREALISTIC = 0.3
# A feature with less than this share of all the importance is not worth a warning.
SLIGHT_SHARE = 0.02
SPLIT_FACTOR = 1.25
STRONG_EFFECT = 0.3


def _single_features(report: Report) -> list[Importance]:
    if not (features := [row for row in rows(report, Importance) if not row["group"]]):
        raise NotApplicable("No single feature was shuffled.")
    return features


def _slight_difference(features: list[Importance]) -> float:
    return SLIGHT_SHARE * sum(max(row["difference"].value or 0, 0) for row in features)


@check(
    "importance_split",
    "Correlated features share their importance",
    section="importance",
    needs=("importance",),
    about="explanation",
    advice="Measure them together, as a group in methods.importance.groups.",
    evidence="importance.features",
)
def importance_split(report: Report) -> Observation | None:
    """Strongly correlated features (an association of 0.8 or more) add at least a quarter more loss when
    shuffled together than the strongest of them does alone. Their separate importances understate the
    group's."""
    slight, sets = _slight_difference(_single_features(report)), []
    for _, members in frame(report, Correlated).astype({"together_lower": float}).groupby("set"):
        together, lowest = members["together"].iloc[0], members["together_lower"].iloc[0]
        limit = SPLIT_FACTOR * members["alone"].max()
        if together > slight:
            record_statistic("Grouped importance, lower bound", lowest, above=limit)
        if lowest > limit and together > slight:
            sets.append((together, members["alone"].max(), members["feature"].tolist()))
    if not sets:
        return None
    together, alone, names = max(sets)
    is_multiple = alone > together / 100
    gain = f"{number(together / alone, 2)} times as much" if is_multiple else "far more"
    others = (
        f"; the same holds for {len(sets) - 1} more such group{'s' * (len(sets) > 2)}" if sets[1:] else ""
    )
    return Observation(
        "note",
        f"{listing(map(report.label, names))} are strongly correlated: shuffled together, they add {gain} "
        f"loss {'as' if is_multiple else 'than'} any of them does alone{others}.",
        {
            name: f"It shares its importance with {listing(report.label(o) for o in related if o != name)}."
            for *_, related in sets
            for name in related
        },
    )


@check(
    "unrealistic_shuffles",
    "Permutation importance extrapolates",
    section="importance",
    needs=("importance",),
    about="explanation",
    advice="Use the conditional importance, which keeps the data realistic.",
    evidence="importance.features",
)
def unrealistic_shuffles(report: Report) -> Observation | None:
    """For a feature with over 2% of the importance, at least 30% of the shuffled rows combine values that
    hardly occur together, so its importance partly measures how the model extrapolates."""
    features = _single_features(report)
    slight = _slight_difference(features)
    unrealistic = {
        row["feature"]: row["unrealistic"] for row in features if (row["difference"].value or 0) > slight
    }
    for name, share in unrealistic.items():
        record_statistic(
            "Unrealistic shuffled data", share, above=UNREALISTIC, kind="percent", subject=report.label(name)
        )
    shares = {name: share for name, share in unrealistic.items() if share and share >= UNREALISTIC}
    if not shares:
        return None
    extent = f"{'up to ' * (len(shares) > 1)}{percent(max(shares.values()))}"
    return Observation(
        "note",
        f"Shuffling {listing(map(report.label, shares), conjunction='or')} makes {extent} of the data points "
        "unrealistic, which may overstate the importance.",
        {
            name: f"{percent(share)} of its shuffled data points are unrealistic."
            for name, share in shares.items()
        },
    )


@check(
    "influence_without_gain",
    "An influential feature adds no clear accuracy",
    section="importance",
    needs=("importance", "pdp"),
    advice="Ask whether the model needs this feature, or audit more {rows}.",
    evidence="importance.features",
)
def influence_without_gain(report: Report) -> Observation | None:
    """A feature's PDP has over 30% of the predictions' standard deviation, yet its permutation importance is
    not significantly above zero. Either the feature does not help, or there are too few rows to tell."""
    strength = report.tables["pdp.features"].groupby("feature")["strength"].max()
    strong = strength[strength > STRONG_EFFECT * (report.data.metrics["prediction_sd"].value or 0)]
    both = [row for row in _single_features(report) if row["feature"] in strength.index]
    if not both:
        raise NotApplicable("No feature has both an importance and a PDP.")
    lowest = {row["feature"]: row["difference"].lower or 0 for row in both if row["feature"] in strong.index}
    for name, bound in lowest.items():
        record_statistic("Importance, lower bound", bound, below=0, subject=report.label(name))
    names = [name for name, bound in lowest.items() if bound <= 0]
    if not names:
        return None
    return Observation(
        "note",
        f"Predictions depend strongly on {listing(map(report.label, names))}, yet the gain in accuracy "
        "(permutation importance) is not statistically significant.",
        dict.fromkeys(names, "It affects predictions strongly, with no significant gain in accuracy."),
    )
