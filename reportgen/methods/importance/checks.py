"""Findings about how far the importance ranking can be trusted."""

from reportgen.methods.importance.tables import Correlated, Importance
from reportgen.plugin import NotApplicable, Observation, Report, check, frame, rows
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
    "Related features share their importance",
    section="importance",
    needs=("importance",),
    about="explanation",
    advice="Name them as one of methods.importance.groups.",
    evidence="importance.features",
)
def importance_split(report: Report) -> Observation | None:
    """Features that can stand in for one another (association of 0.8 or more) add at least a quarter more
    loss when shuffled together than the strongest of them does alone, so each looks weaker than the set
    is."""
    slight, sets = _slight_difference(_single_features(report)), []
    for _, members in frame(report, Correlated).astype({"together_lower": float}).groupby("set"):
        together, lowest = members["together"].iloc[0], members["together_lower"].iloc[0]
        if lowest > SPLIT_FACTOR * members["alone"].max() and together > slight:
            sets.append((together, members["alone"].max(), members["feature"].tolist()))
    if not sets:
        return None
    together, alone, names = max(sets)
    gain = f"{number(together / alone, 2)} times as much as" if alone > together / 100 else "far more than"
    others = f"; the same holds for {len(sets) - 1} more such set{'s' * (len(sets) > 2)}" if sets[1:] else ""
    return Observation(
        "note",
        f"{listing(map(report.label, names))} carry much the same information, and together matter {gain} "
        f"any one of them seems to{others}.",
        {
            name: f"It shares its importance with {listing(report.label(o) for o in related if o != name)}."
            for *_, related in sets
            for name in related
        },
    )


@check(
    "unrealistic_shuffles",
    "Shuffling makes unrealistic rows",
    section="importance",
    needs=("importance",),
    about="explanation",
    advice="Go by the conditional importance, which keeps rows realistic.",
    evidence="importance.features",
)
def unrealistic_shuffles(report: Report) -> Observation | None:
    """For a feature with over 2% of the importance, at least 30% of the shuffled rows combine values that
    hardly occur together, so its importance partly measures the model where it was never meant to work."""
    features = _single_features(report)
    slight = _slight_difference(features)
    shares = {
        row["feature"]: share
        for row in features
        if (share := row["unrealistic"] or 0) >= UNREALISTIC and (row["difference"].value or 0) > slight
    }
    if not shares:
        return None
    extent = f"{'up to ' * (len(shares) > 1)}{percent(max(shares.values()))}"
    return Observation(
        "note",
        f"Shuffling {listing(map(report.label, shares), conjunction='or')} makes {extent} of the rows unlike "
        "any real one, which may overstate the importance.",
        {name: f"{percent(share)} of its shuffled rows are unrealistic." for name, share in shares.items()},
    )


@check(
    "influence_without_gain",
    "A feature moves predictions for no clear gain",
    section="importance",
    needs=("importance", "pdp"),
    advice="Ask whether the model needs this feature, or audit more rows.",
    evidence="importance.features",
)
def influence_without_gain(report: Report) -> Observation | None:
    """A feature's PDP has over 30% of the predictions' standard deviation, yet the interval of its importance
    includes zero. Either the model leans on something that does not help, or the rows are too few to tell."""
    strength = report.tables["pdp.features"].groupby("feature")["strength"].max()
    strong = strength[strength > STRONG_EFFECT * (report.data.metrics["prediction_sd"].value or 0)]
    both = [row for row in _single_features(report) if row["feature"] in strength.index]
    if not both:
        raise NotApplicable("No feature has both an importance and a PDP.")
    names = [
        row["feature"]
        for row in both
        if row["feature"] in strong.index and (row["difference"].lower or 0) <= 0
    ]
    if not names:
        return None
    return Observation(
        "note",
        f"Predictions move strongly with {listing(map(report.label, names))}, yet these rows cannot show "
        "that this makes them more accurate.",
        dict.fromkeys(names, "It moves predictions strongly, for no clear gain in accuracy."),
    )
