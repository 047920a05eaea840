"""Findings about feature values on which the model goes wrong."""

from dataclasses import replace

from reportgen.methods.robustness import FAR_LOG_ODDS, RISKY_BLANK, chances_differ, log_odds_apart
from reportgen.methods.robustness.tables import Beyond, Blank, Bump, Noise, Probe
from reportgen.plugin import (
    Inconclusive,
    NotApplicable,
    Observation,
    Report,
    check,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import (
    distinct_texts,
    fixed,
    listing,
    number,
    percent,
    percentile,
    quoted,
)

NEEDS = ("robustness",)
# Sizes are in standard deviations of the predictions.
FRAGILE, FLIPS = 0.3, 0.08
# The outcomes refute fine detail where they support significantly less than this share of it.
REFUTED = 0.9
NOTABLE_SHIFT = 0.75
FINE_SWEEP = 100
SERIOUS = 1.5
SIGNIFICANCE = 0.01


def is_probability(report: Report) -> bool:
    return report.model["scale"] in ("probability", "log_odds")


def _level(report: Report, value: float | None) -> str:
    """A prediction as the reader knows it."""
    decimals = 0 if value is None else sum(0 < value < limit for limit in (0.1, 0.001, 0.0001))
    return percent(value, decimals) if is_probability(report) else number(value)


def _matters(report: Report, one: float, other: float) -> bool:
    return not is_probability(report) or chances_differ(one, other)


def _of_class(report: Report, output: str) -> str:
    return f" for {quoted(report.class_name(output))}" if len(report.model["outputs"]) > 1 else ""


def _probed(report: Report, probe: str, none_to_probe: str, *, refusal_is_safe: bool = True) -> None:
    """Stop a check whose probe had nothing to work on."""
    tried = [row for row in rows(report, Probe) if row["probe"] == probe]
    if not tried:
        raise NotApplicable(none_to_probe)
    if not refusal_is_safe and all(row["refused"] for row in tried):
        raise NotApplicable("The model refused the values that this test tries.")
    if report.results["robustness"].options["prediction_spread"] == 0:
        raise NotApplicable(
            f"Every {report.unit.one} gets the same prediction, so a change has no scale to be measured on."
        )


def _observed(report: Report, sentences: dict[str, str], size: float) -> Observation:
    first, *others = sentences
    more = f" The same applies to {listing(map(report.label, others), 3)}." if others else ""
    return Observation("serious" if size >= SERIOUS else "caution", sentences[first] + more, sentences)


def cliffs(report: Report) -> list[Bump]:
    """The bumps that the outcomes refute, or that lie where there are no rows; highest first."""
    bumps = rows(report, Bump)
    # What one class gains the others lose, so one range is one test.
    tests = len({(bump["feature"], bump["start"]) for bump in bumps})

    def refuted(bump: Bump) -> bool:
        if bump["p_value"] is None:
            return (
                bump["count"] == 0 and bump["size"] >= 1 and report.data.options.get("reference") is not None
            )
        predicted, observed = bump["predicted"], bump["observed"]
        if predicted is None or observed is None:
            return False
        height = bump["height"]
        if (recalibrated := bump.get("recalibrated")) is not None:
            predicted, height = recalibrated, bump.get("recalibrated_height") or 0.0
        unsupported = height != 0 and (predicted - observed) / height >= 0.5
        unsupported = unsupported and _matters(report, predicted, observed)
        return unsupported and bump["p_value"] * tests < SIGNIFICANCE

    return sorted(filter(refuted, bumps), key=lambda bump: -bump["size"])


def _cliff_sentence(report: Report, bump: Bump) -> str:
    start, end = distinct_texts([bump["start"], bump["end"]])
    where = f"{report.label(bump['feature'])} is " + (start if start == end else f"from {start} to {end}")
    size = abs(bump["height"])
    by = f"{fixed(100 * size, 0)} percentage points" if is_probability(report) else number(size)
    jump = (
        f"predictions{_of_class(report, bump['output'])} {'jump' if bump['height'] > 0 else 'drop'} by {by}"
    )
    if bump["predicted"] is None:
        return f"Where {where}, {jump}, though no audited or reference {report.unit.one} lies in that range."
    quantile = report.model["quantile"]
    measure = "" if quantile is None else f"their {percentile(quantile)} is "
    expected = f"{_level(report, bump['predicted'])} predicted"
    if (recalibrated := bump.get("recalibrated")) is not None:
        expected += f", or {_level(report, recalibrated)} after allowing for the overall miscalibration"
    return (
        f"Where {where} ({report.unit.count(bump['count'])}), {jump} but the outcomes do not: "
        f"{measure}{_level(report, bump['observed'])} against {expected}."
    )


@check(
    "cliff",
    "Anomalous predictions in a narrow range",
    section="robustness",
    needs=NEEDS,
    advice="Find the rule or the training data behind this range, and review the decisions made in it.",
    evidence="robustness.bumps",
)
def cliff(report: Report) -> Observation | None:
    """In a fine sweep of a numeric feature, the predictions in a narrow range are at least 0.6 standard
    deviations above those on both sides, or below them. The outcomes in that range contradict at least half
    of the jump, significantly and after allowing for any miscalibration in the other rows. A jump of a whole
    standard deviation also counts where neither the audited nor the reference data has a row."""
    _probed(report, "sweep", "No numeric feature has enough values for a fine sweep.", refusal_is_safe=False)
    found = cliffs(report)
    record_statistic("Unsupported spikes and dips", len(found), above=1, kind="count")
    if found:
        sentences: dict[str, str] = {}
        for bump in found:
            sentences.setdefault(bump["feature"], _cliff_sentence(report, bump))
        return _observed(report, sentences, found[0]["size"])
    untested = [
        bump["feature"]
        for bump in rows(report, Bump)
        if bump["size"] >= 1 and (bump["p_value"] is None or bump["count"] < 10)
    ]
    if untested:
        names = listing(map(report.label, dict.fromkeys(untested)))
        raise Inconclusive(
            f"Predictions jump in a narrow range of {names}, where too few outcomes are known."
        )
    grid = report.results["robustness"].options["grid_used"]
    if "robustness" in report.provenance.get("reductions", ()) and grid < FINE_SWEEP:
        raise Inconclusive(
            f"The time budget cut the sweep to {grid} points, so it could miss a narrow range."
        )
    return None


@check(
    "fragile",
    "High sensitivity to noise",
    section="robustness",
    needs=NEEDS,
    advice="Check whether rounding or measurement error in production changes decisions.",
    evidence="robustness.noise",
)
def fragile(report: Report) -> Observation | None:
    """Noise of 2% of each numeric feature's spread moves predictions by significantly more than 0.3 of their
    standard deviation; or by more than 0.15, either through one feature alone or with over 8% of decisions
    changed. A larger `noise` raises these limits. Fine detail that the outcomes support is no fault, and the
    few steps of a tree are a fault only if the outcomes contradict them."""
    _probed(report, "noise", "No numeric feature would be changed by small noise.", refusal_is_safe=False)
    options = report.results["robustness"].options
    movement = measured(
        report, "robustness.noise_movement", "The model refused noise on all its numeric features at once."
    )
    flips = measured(report, "robustness.noise_flips") if report.model["classes"] else None
    allowance = max(options["noise"] / 0.02, 1)
    record_statistic("Sensitivity to noise", movement, above=FRAGILE * allowance, kind="percent")
    record_statistic("Decisions changed by noise", flips, above=FLIPS * allowance, kind="percent")
    table = rows(report, Noise)
    for row in table:
        label, limit = report.label(row["feature"]), FRAGILE * allowance / 2
        record_statistic(
            "Sensitivity to one feature", row["movement"], above=limit, kind="percent", subject=label
        )
    moves = movement.lower > FRAGILE * allowance
    flipping = (
        flips is not None and flips.lower > FLIPS * allowance and movement.lower > FRAGILE * allowance / 2
    )
    supported = report.metrics.get("robustness.noise_supported")
    if supported and (supported.value or 0) >= 0.6 and (supported.lower or 0) > 0:
        return None
    one_moves = min(movement.lower, table[0]["movement"]) > FRAGILE * allowance / 2
    if not (moves or flipping or one_moves):
        if movement.upper > 3 * FRAGILE * allowance:
            raise Inconclusive(f"There are too few {report.unit.many} to measure the sensitivity to noise.")
        return None
    ripples = table[0]["typical"] > max(FRAGILE * allowance, table[0]["movement"]) / 2
    if supported and (supported.upper or 0) >= REFUTED and not ripples:
        raise Inconclusive(
            f"Small noise moves predictions by {percent(movement.value)} of their standard deviation, and "
            "there are too few outcomes to tell whether that sensitivity is justified."
        )
    leading = {
        row[
            "feature"
        ]: f"Noise on this feature alone moves predictions by {percent(row['movement'])} of their "
        "standard deviation."
        for row in table
        if row["movement"] >= table[0]["movement"] / 2
    }
    names = listing(map(report.label, leading), 3)
    flipped = f" and changes {percent(flips.value)} of decisions" if flips else ""
    return Observation(
        "caution",
        f"Noise of {percent(options['noise'])} of each numeric feature’s spread moves predictions by "
        f"{percent(movement.value)} of their standard deviation{flipped}, mostly through {names}.",
        leading,
    )


def risky_blanks(report: Report) -> list[Blank]:
    """The missing values that move predictions far, the riskiest first. A small `size` is only a note."""
    risky = [
        row
        for row in rows(report, Blank)
        if row["beyond_chance"] and (row["size"] >= RISKY_BLANK or abs(row.get("shift", 0)) >= NOTABLE_SHIFT)
        for pair in [(row["estimate"], row.get("typical", row["estimate"] - row["excess"]))]
        if _matters(report, *pair) or log_odds_apart(*pair) >= FAR_LOG_ODDS
    ]
    return sorted(risky, key=lambda row: (-row["size"], -abs(row.get("shift", 0))))


def _blank_sentence(report: Report, row: Blank) -> str:
    typical = f"{_level(report, row['typical'])} with a typical value" if "typical" in row else ""
    return (
        f"With {report.label(row['feature'])} missing, the mean prediction"
        f"{_of_class(report, row['output'])} is {_level(report, row['estimate'])}"
        f"{typical and f', against {typical}'}. Its observed values give {_level(report, row['lowest'])} to "
        f"{_level(report, row['highest'])}."
    )


@check(
    "risky_missing",
    "High sensitivity to a missing value",
    section="robustness",
    needs=NEEDS,
    advice="Reject {rows} that lack this value, or impute it as in the training data.",
    evidence="robustness.blanks",
)
def risky_missing(report: Report) -> Observation | None:
    """A missing value, in a feature that is never missing in the reference data, moves the mean prediction
    far from that at a typical value. Far means twentyfold in odds; or by half a standard deviation of the
    predictions, to a point a quarter of a standard deviation outside what the middle 90% of the feature's
    values give (a whole one if the model treats the missing value as an observed value, as trees do). Any
    other move of three quarters of a standard deviation is a note. A result within what the middle half of
    the values give is safe, and so is a model that refuses the missing value."""
    _probed(report, "blank", "Every feature already has missing values in the data that the model was given.")
    for row in rows(report, Blank):
        label = report.label(row["feature"])
        record_statistic(
            "Shift in standard deviations", abs(row.get("shift", 0)), above=NOTABLE_SHIFT, subject=label
        )
        record_statistic("Size of an out-of-range shift", row["size"], above=RISKY_BLANK, subject=label)
    if not (found := risky_blanks(report)):
        return None
    far = [row for row in found if row["size"] >= RISKY_BLANK]
    sentences = {row["feature"]: _blank_sentence(report, row) for row in far or found}
    seen = _observed(report, sentences, found[0]["size"])
    return seen if far else replace(seen, severity="note")


def wild_steps(report: Report) -> list[Beyond]:
    wild = [row for row in rows(report, Beyond) if row["size"] > 1]
    wild = [row for row in wild if _matters(report, row["estimate"], row["estimate"] - row["excess"])]
    return sorted(wild, key=lambda row: -row["size"])


def _wild_sentence(report: Report, row: Beyond) -> str:
    end = "below its lowest" if row["side"] == "below" else "above its highest"
    usual = "the target ranges from" if report.model["task"] == "regression" else "its observed values give"
    return (
        f"With {report.label(row['feature'])} {percent(row['step'])} of its range {end} value, the median "
        f"prediction{_of_class(report, row['output'])} is {_level(report, row['estimate'])}, whereas {usual} "
        f"{_level(report, row['lowest'])} to {_level(report, row['highest'])}."
    )


@check(
    "wild_extrapolation",
    "Unstable extrapolation",
    section="robustness",
    needs=NEEDS,
    advice="Cap the feature at its observed range, or refer such cases for manual review.",
    evidence="robustness.beyond",
)
def wild_extrapolation(report: Report) -> Observation | None:
    """With a numeric feature 10% or 20% of its range beyond either end, the median prediction lies outside
    the target's observed range: by the width of that range, or after a jump of half that width and three
    times the feature's whole effect. An amount that keeps growing at a steady rate, as with a log link, is no
    fault. A probability must leave the range of the feature's curve, with its odds changed twentyfold and by
    more than over the feature's whole range."""
    _probed(report, "range", "No numeric feature has a range to extrapolate from.")
    for row in rows(report, Beyond):
        label = report.label(row["feature"])
        record_statistic("Distance outside the range ÷ distance allowed", row["size"], above=1, subject=label)
    found = wild_steps(report)
    sentences = {row["feature"]: _wild_sentence(report, row) for row in found}
    return _observed(report, sentences, found[0]["size"] / 3) if found else None
