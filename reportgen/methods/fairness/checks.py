"""Findings about how groups fare."""

from dataclasses import replace

from reportgen.methods.fairness import FOUR_FIFTHS, attribute_checks
from reportgen.methods.fairness.attribute_checks import NEEDS, attributes_by_name, rule_out
from reportgen.methods.fairness.tables import (
    Comparison,
    Group,
)
from reportgen.plugin import Inconclusive, Observation, Report, check, rows
from reportgen.plugin.wording import fixed, listing, number, percent, plural, quoted

# Groups that cannot be shown to be nearer than this cannot be shown to fare alike.
GROSS_RATIO, GROSS_GAP, GROSS_CALIBRATION = 0.5, 0.4, 0.2
UNCHOSEN = "The event is rare and the config sets no model.threshold, so decisions at 0.5 may be nobody’s."
NOISY_COUNTS = "Even a true model misses by more where more is expected, as with longer exposure."
WIDE_SPREAD = "Even a true quantile lies further from the outcomes where they vary more."

_RATES = {
    "true_positive_gap": "Of those whose true outcome is favourable, the model selects",
    "false_positive_gap": "Of those whose true outcome is not favourable, the model selects",
    "accuracy_gap": "The model is right about",
}


def _real_differences(report: Report, *metrics: str) -> list[Comparison]:
    """The comparisons that chance cannot explain; by single attributes first."""
    attributes = attributes_by_name(report)
    found = [row for row in rows(report, Comparison) if row["metric"] in metrics and row["beyond_chance"]]
    return sorted(found, key=lambda row: attributes[row["attribute"]]["intersection"])


def _observed(report: Report, seen: list[tuple[str, str]], serious: bool = False) -> Observation:
    """From attributes with their sentences: the first, with a mention of the other attributes."""
    attributes, subjects = attributes_by_name(report), dict[str, str]()
    for attribute, sentence in seen:
        subjects.setdefault(attribute, sentence)
    others = [attributes[name] for name in subjects][1:]
    names = [row["label"] for row in others if not row["intersection"]]
    ways = [f"by {listing(names)}"] if names else []
    if len(others) > len(names):
        ways.append("where attributes are combined")
    message = seen[0][1] + (f" Groups also differ {', and '.join(ways)}." if ways else "")
    return Observation("serious" if serious else "caution", message, subjects)


def _of_decisions(report: Report, seen: Observation | None) -> Observation | None:
    """What was seen in decisions, as far as it holds.

    At a cut-off that nobody chose, it is no more than a note, and no all-clear. Where the favourable outcome
    was assumed, it is no more than a caution.
    """
    options = report.results["fairness"].options
    if seen is not None and options.get("favourable_assumed"):
        assumed = quoted(report.class_name(options["favourable"]))
        message = f"{seen.message} This takes {assumed} as favourable, because model.favourable is not set."
        seen = replace(seen, severity="caution", message=message)
    if not options["threshold_unchosen"]:
        return seen
    if seen is None:
        raise Inconclusive(UNCHOSEN)
    return replace(seen, severity="note", message=f"{seen.message} {UNCHOSEN}")


def _at_base_rate(report: Report) -> Observation:
    options, attributes = report.results["fairness"].options, attributes_by_name(report)
    seen = [
        (
            name,
            f"By {attributes[name]['label']}, the impact ratio is {fixed(ratio, 2)} if the cut-off is the "
            f"base rate, {number(options['base_rate'], 2)}. The tables use 0.5, because the config does not "
            "set model.threshold to the cut-off in use.",
        )
        for name, ratio in sorted(options["ratios_at_base_rate"].items(), key=lambda each: each[1])
    ]
    return _observed(report, seen)


def _named_group_behind(report: Report) -> list[tuple[str, float, str, float, str, float]]:
    """Where the group that the others are compared with is itself surely under four fifths of one of them."""
    groups = rows(report, Group)
    bases = {name: row.get("compare_with") for name, row in attributes_by_name(report).items()}
    rates = {(row["attribute"], row["group"]): row["selection_rate"] or 0 for row in groups}
    return [
        (name, FOUR_FIFTHS, quoted(base), rates[name, base], quoted(row["group"]), rates[name, row["group"]])
        for row in sorted(groups, key=lambda row: -(row["impact_ratio_lower"] or 0))
        for name, base in [(row["attribute"], bases[row["attribute"]])]
        if base and not row["small"] and (row["impact_ratio_lower"] or 0) * FOUR_FIFTHS > 1
    ]


@check(
    "unequal_selection",
    "Groups are selected at unequal rates",
    section="fairness",
    needs=NEEDS,
    advice="Find which inputs bring the gap about, and whether the model can rely less on them.",
    evidence="fairness.groups",
)
def unequal_selection(report: Report) -> Observation | None:
    """An impact ratio is under four fifths, and the difference is beyond chance; that of a small group too.

    Serious where its whole interval is under four fifths. A note for a rare event with no `model.threshold`.
    A caution where it is the group of `compare_with` that is surely so far behind another; and where
    recorded probabilities have no `model.threshold`, and a cut-off at the base rate shows such a ratio.
    """
    attributes = attributes_by_name(report)
    found = [
        (
            row["attribute"],
            row["estimate_upper"] or 1,
            quoted(row["low_group"]),
            row["low"],
            quoted(row["high_group"]),
            row["high"],
        )
        for row in _real_differences(report, "impact_ratio")
    ]
    groups = rows(report, Group)
    bases = {row["attribute"]: row for row in groups if row["impact_ratio"] == 1 and not row["small"]}
    for row in groups:
        if row["small"] and row["beyond_chance"] and (base := bases.get(row["attribute"])):
            low = f"{quoted(row['group'])} (only {plural(row['count'], 'row')})"
            rates = row["selection_rate"] or 0, base["selection_rate"] or 0
            found.append(
                (
                    row["attribute"],
                    row["impact_ratio_upper"] or 1,
                    low,
                    rates[0],
                    quoted(base["group"]),
                    rates[1],
                )
            )
    found = [each for each in found if each[3] < FOUR_FIFTHS * each[5]] or _named_group_behind(report)
    options = report.results["fairness"].options
    if options.get("ratios_at_base_rate") and (not found or options["threshold_unchosen"]):
        return _at_base_rate(report)
    if not found:
        rule_out(
            report, ("impact_ratio",), lambda ratio: ratio.lower < GROSS_RATIO or ratio.value < FOUR_FIFTHS
        )
        return _of_decisions(report, None)
    found.sort(key=lambda each: (each[1] >= FOUR_FIFTHS, attributes[each[0]]["intersection"], each[1]))
    seen = [
        (
            name,
            f"By {attributes[name]['label']}, {percent(low, 1)} of {low_group} get the favourable decision "
            f"against {percent(high, 1)} of {high_group}, a ratio of {fixed(low / high, 2)}.",
        )
        for name, _, low_group, low, high_group, high in found
    ]
    return _of_decisions(report, _observed(report, seen, serious=found[0][1] < FOUR_FIFTHS))


@check(
    "unequal_errors",
    "Errors fall unequally on groups",
    section="fairness",
    needs=NEEDS,
    advice="Judge whether the group that bears more errors is harmed by them.",
    evidence="fairness.comparisons",
)
def unequal_errors(report: Report) -> Observation | None:
    """Two groups' true or false positive rates are surely 5 points apart; without those, their accuracies.

    In a regression: one group's mean absolute error is surely under four fifths of another's. That is only
    a note with an exposure, a log link or a quantile.
    """
    attributes = attributes_by_name(report)
    if report.model["task"] == "regression":
        found = [
            row
            for row in _real_differences(report, "mae_ratio")
            if (row["estimate_upper"] or 1) < FOUR_FIFTHS
        ]
        found.sort(key=lambda row: (attributes[row["attribute"]]["intersection"], row["estimate_upper"]))
        sentences = [
            f"By {attributes[row['attribute']]['label']}, the mean absolute error is {number(row['high'])} "
            f"for {quoted(row['high_group'])} against {number(row['low'])} for {quoted(row['low_group'])}."
            for row in found
        ]
        if not found:
            rule_out(report, ("mae_ratio",), lambda ratio: ratio.lower < GROSS_RATIO)
    else:
        has_rates = report.results["fairness"].options["favourable"] is not None
        gaps = ("true_positive_gap", "false_positive_gap") if has_rates else ("accuracy_gap",)
        found = [row for row in _real_differences(report, *gaps) if row["estimate_lower"] >= 0.05]
        found.sort(key=lambda row: (attributes[row["attribute"]]["intersection"], -row["estimate_lower"]))
        sentences = [
            f"{_RATES[row['metric']]} {percent(row['low'], 1)} of {quoted(row['low_group'])} and "
            f"{percent(row['high'], 1)} of {quoted(row['high_group'])} "
            f"({attributes[row['attribute']]['label']})."
            for row in found
        ]
        if not found:
            rule_out(report, gaps, lambda gap: gap.upper >= GROSS_GAP)
    seen = [(row["attribute"], sentence) for row, sentence in zip(found, sentences, strict=True)]
    observed = _observed(report, seen) if seen else None
    if observed and (report.config["data"].get("exposure") or report.model.get("link") == "log"):
        return replace(observed, severity="note", message=f"{observed.message} {NOISY_COUNTS}")
    if observed and report.model.get("quantile"):
        return replace(observed, severity="note", message=f"{observed.message} {WIDE_SPREAD}")
    return _of_decisions(report, observed)


@check(
    "unequal_calibration",
    "Predictions lean against a group",
    section="fairness",
    needs=NEEDS,
    advice="Refit or recalibrate the model, so that a prediction means the same for each group.",
    evidence="fairness.comparisons",
)
def unequal_calibration(report: Report) -> Observation | None:
    """Predictions overshoot the true outcomes more in one group than in another.

    The gap is surely 3 points of probability (or a quarter of the rarer outcome's rate, if that is less) or,
    in a regression, a quarter of the mean absolute error. For a quantile, it is a gap in coverage of half the
    share of outcomes that should lie beyond the prediction: 5 points for the 90th percentile.
    """
    if quantile := report.model.get("quantile"):
        return _unequal_coverage(report, quantile)
    regression, attributes = report.model["task"] == "regression", attributes_by_name(report)
    measure = "mae" if regression else "base_rate"
    known = [
        (value, row["share"]) for row in rows(report, Group) if isinstance(value := row.get(measure), float)
    ]
    overall = sum(value * share for value, share in known) / (sum(share for _, share in known) or 1)
    least = overall / 4 if regression else min(0.03, min(overall, 1 - overall) / 4)
    metric = "mean_error_gap" if regression else "calibration_gap"
    found = [row for row in _real_differences(report, metric) if row["estimate_lower"] >= least]
    if not found:
        gross = 4 * least if regression else least * GROSS_CALIBRATION / 0.03
        rule_out(report, (metric,), lambda gap: gap.upper > gross)
        return None
    found.sort(key=lambda row: (attributes[row["attribute"]]["intersection"], -row["estimate_lower"]))

    def lean(error: float) -> str:
        size = number(abs(error)) if regression else f"{fixed(100 * abs(error), 1)} points"
        return f"{size} too {'high' if error > 0 else 'low'}"

    what = "mean prediction" if regression else "mean probability of the favourable outcome"
    seen = [
        (
            row["attribute"],
            f"By {attributes[row['attribute']]['label']}, the {what} is {lean(row['low'])} for "
            f"{quoted(row['low_group'])} and {lean(row['high'])} for {quoted(row['high_group'])}.",
        )
        for row in found
    ]
    return _observed(report, seen)


def _unequal_coverage(report: Report, quantile: float) -> Observation | None:
    attributes, least = attributes_by_name(report), min(quantile, 1 - quantile) / 2
    found = [row for row in _real_differences(report, "coverage_gap") if row["estimate_lower"] >= least]
    if not found:
        rule_out(report, ("coverage_gap",), lambda gap: gap.upper > 4 * least)
        return None
    seen = [
        (
            row["attribute"],
            f"By {attributes[row['attribute']]['label']}, the prediction covers {percent(row['low'], 1)} of "
            f"the outcomes of {quoted(row['low_group'])} and {percent(row['high'], 1)} of those of "
            f"{quoted(row['high_group'])}, where it should cover {percent(quantile, 1)}.",
        )
        for row in found
    ]
    return _observed(report, seen)


# The registry finds these here, and ranks them after those above.
proxy_features = attribute_checks.proxy_features
group_spellings = attribute_checks.group_spellings
attribute_is_input = attribute_checks.attribute_is_input
groups_left_out = attribute_checks.groups_left_out
small_groups = attribute_checks.small_groups
