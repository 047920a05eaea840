"""Findings about how groups fare."""

from typing import Any

from reportgen.catalogue.fairness import FOUR_FIFTHS, PROXY_STRENGTH
from reportgen.results import Report, records
from reportgen.review.check import Observation, check
from reportgen.wording import fixed, listing, number, percent, plural, quoted

NEEDS = ("fairness",)
Row = dict[str, Any]

_RATES = {
    "true_positive_gap": "Of those whose true outcome is favourable, the model selects",
    "false_positive_gap": "Of those whose true outcome is not favourable, the model selects",
    "accuracy_gap": "The model is right about",
}


def _attributes(report: Report) -> dict[str, Row]:
    return {row["attribute"]: row for row in records(report.results["fairness"].tables["attributes"])}


def _real_differences(report: Report, *metrics: str) -> list[Row]:
    """The comparisons that chance cannot explain, each with its attribute's description."""
    attributes = _attributes(report)
    rows = records(report.results["fairness"].tables["comparisons"])
    return [
        row | attributes[row["attribute"]]
        for row in rows
        if row["metric"] in metrics and row["beyond_chance"]
    ]


def _merged(rows: list[Row], sentences: list[str]) -> tuple[str, dict[str, str]]:
    """The first row's sentence with a mention of the other attributes, and a sentence for each attribute."""
    subjects: dict[str, str] = {}
    for row, sentence in zip(rows, sentences, strict=True):
        subjects.setdefault(row["attribute"], sentence)
    others = {row["attribute"]: row for row in rows if row["attribute"] != rows[0]["attribute"]}.values()
    names = [row["label"] for row in others if not row["intersection"]]
    ways = [f"by {listing(names)}"] if names else []
    if len(others) > len(names):
        ways.append("where attributes are combined")
    return sentences[0] + (f" Groups also differ {', and '.join(ways)}." if ways else ""), subjects


@check("unequal_selection", "Groups are selected at unequal rates", section="fairness", needs=NEEDS)
def unequal_selection(report: Report) -> Observation | None:
    """An impact ratio is under four fifths, and the difference is beyond chance.

    Serious where its whole interval is under four fifths.
    """
    rows = [
        row for row in _real_differences(report, "impact_ratio") if row["low"] < FOUR_FIFTHS * row["high"]
    ]
    if not rows:
        return None
    rows.sort(
        key=lambda row: (row["estimate_upper"] >= FOUR_FIFTHS, row["intersection"], row["estimate_upper"])
    )
    sentences = [
        f"By {row['label']}, {percent(row['low'], 1)} of {quoted(row['low_group'])} get the favourable "
        f"decision against {percent(row['high'], 1)} of {quoted(row['high_group'])}, a ratio of "
        f"{fixed(row['low'] / row['high'], 2)}."
        for row in rows
    ]
    return Observation(
        "serious" if rows[0]["estimate_upper"] < FOUR_FIFTHS else "caution", *_merged(rows, sentences)
    )


@check("unequal_errors", "Errors fall unequally on groups", section="fairness", needs=NEEDS)
def unequal_errors(report: Report) -> Observation | None:
    """Two groups' true or false positive rates are surely 5 points apart; without those, their accuracies.

    In a regression: one group's mean absolute error is surely under four fifths of another's.
    """
    has_rates = report.results["fairness"].options["favourable"] is not None
    gaps = ("true_positive_gap", "false_positive_gap") if has_rates else ("accuracy_gap",)
    rows = [row for row in _real_differences(report, *gaps) if row["estimate_lower"] >= 0.05]
    rows.sort(key=lambda row: (row["intersection"], -row["estimate_lower"]))
    sentences = [
        f"{_RATES[row['metric']]} {percent(row['low'], 1)} of {quoted(row['low_group'])} and "
        f"{percent(row['high'], 1)} of {quoted(row['high_group'])} ({row['label']})."
        for row in rows
    ]
    errors = _real_differences(report, "mae_ratio")
    for row in sorted(errors, key=lambda row: (row["intersection"], row["estimate_upper"])):
        if row["estimate_upper"] < FOUR_FIFTHS:
            rows.append(row)
            sentences.append(
                f"By {row['label']}, the mean absolute error is {number(row['high'])} for "
                f"{quoted(row['high_group'])} against {number(row['low'])} for {quoted(row['low_group'])}."
            )
    return Observation("caution", *_merged(rows, sentences)) if rows else None


@check("unequal_calibration", "Predictions lean against a group", section="fairness", needs=NEEDS)
def unequal_calibration(report: Report) -> Observation | None:
    """Predictions overshoot the true outcomes more in one group than in another.

    The gap is surely 3 points of probability or, in a regression, a quarter of the mean absolute error.
    """
    regression = report.model["task"] == "regression"
    rows = _real_differences(report, "calibration_gap", "mean_error_gap")
    groups = report.results["fairness"].tables["groups"]
    least = (
        (groups["mae"] * groups["share"]).sum() / groups["share"].sum() / 4 if rows and regression else 0.03
    )
    rows = [row for row in rows if row["estimate_lower"] >= least]
    rows.sort(key=lambda row: (row["intersection"], -row["estimate_lower"]))

    def lean(error: float) -> str:
        size = number(abs(error)) if regression else f"{fixed(100 * abs(error), 1)} points"
        return f"{size} too {'high' if error > 0 else 'low'}"

    what = "mean prediction" if regression else "mean probability of the favourable outcome"
    sentences = [
        f"By {row['label']}, the {what} is {lean(row['low'])} for {quoted(row['low_group'])} and "
        f"{lean(row['high'])} for {quoted(row['high_group'])}."
        for row in rows
    ]
    return Observation("caution", *_merged(rows, sentences)) if rows else None


@check("proxy_features", "Inputs stand in for an attribute", section="fairness", needs=NEEDS)
def proxy_features(report: Report) -> Observation | None:
    """An input is tied to an attribute, with a Cramér's V that is surely 0.3 or more."""
    result = report.results["fairness"]
    proxies: dict[str, list[str]] = {}
    subjects: dict[str, str] = {}
    for row in sorted(records(result.tables["proxies"]), key=lambda row: -row["strength_lower"]):
        if row["strength_lower"] >= PROXY_STRENGTH:
            attribute, strength = report.label(row["attribute"]), fixed(row["strength"], 2)
            proxies.setdefault(attribute, []).append(report.label(row["feature"]))
            subjects.setdefault(
                row["feature"], f"It can stand in for {attribute} (association {strength} of 1)."
            )
    if not proxies:
        return None
    routes = [f"{attribute} through {listing(names, most=3)}" for attribute, names in proxies.items()]
    more = f"; and {plural(len(routes) - 2, 'more attribute')}" if len(routes) > 2 else ""
    message = f"The model can partly infer {'; and '.join(routes[:2])}{more}."
    return Observation("caution", message, subjects)


@check("attribute_is_input", "An attribute is a model input", section="fairness", needs=NEEDS)
def attribute_is_input(report: Report) -> Observation | None:
    """The model is given an attribute by which groups are compared. An `unused` rule can judge that."""
    given = {name: row["label"] for name, row in _attributes(report).items() if row["model_input"]}
    if not given:
        return None
    subjects = dict.fromkeys(given, "Groups are compared by this attribute, and the model is given it.")
    return Observation("note", f"The model is given {listing(given.values())} directly.", subjects)


@check("favourable_assumed", "The favourable outcome was assumed", section="fairness", needs=NEEDS)
def favourable_assumed(report: Report) -> Observation | None:
    """The config of a binary model does not say which class is favourable, so the positive class was used.

    Set `methods.fairness.favourable`.
    """
    used = report.results["fairness"].options["favourable"]
    if used is None or report.config["methods"]["fairness"]["favourable"] is not None:
        return None
    return Observation(
        "caution",
        "The config does not say which outcome is favourable. "
        f"The fairness figures take it to be {quoted(used)}, and mislead if it is not.",
    )


@check("small_groups", "Some groups are small", section="fairness", needs=NEEDS)
def small_groups(report: Report) -> Observation | None:
    """A group has fewer rows than `min_rows`, so that little can be said about it."""
    options = report.results["fairness"].options
    small = {name: row for name, row in _attributes(report).items() if row["small_groups"]}
    if not small:
        return None
    size = f"under {plural(options['min_rows'], 'row')}"
    effect = (
        "The ratios and gaps leave such groups out"
        if options["exclude_small"]
        else "That widens the intervals"
    )
    total = sum(row["small_groups"] for row in small.values())
    subjects = {
        name: f"Groups of {size}: {row['small_groups']} of {row['groups']}." for name, row in small.items()
    }
    message = f"{plural(total, 'group')} {'has' if total == 1 else 'have'} {size}. {effect}."
    return Observation("note", message, subjects)
