"""Findings about decay over time, and about grades."""

from functools import partial
from statistics import fmean

from reportgen.methods.backtest import FEWEST_EVENTS, MEASURE_LABELS, NO_GRADE, RED, ratio_name
from reportgen.methods.backtest.decay import MOST_QUOTED, Comparison, decays, from_development
from reportgen.methods.backtest.materiality import (
    GRAVE_EXCESS,
    MATERIAL_EXCESS,
    MATERIAL_FALL,
    SCALE_EXCESS,
    is_underestimated,
    material_move,
)
from reportgen.methods.backtest.tables import Grade, Trend
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    Inconclusive,
    Metric,
    NotApplicable,
    Observation,
    Report,
    check,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import count, fixed, listing, number, percent, plural, quoted
from reportgen.stats.experience import further_off

grade_check = partial(
    check, section="backtest", needs=("backtest",), tasks=("binary",), evidence="backtest.grades"
)
# The share of the rows that may lack a grade, and the share of the events at which the lack is serious.
MOST_UNGRADED, GRAVE_UNGRADED = 0.1, 0.2
LARGEST_GRADE = 0.5
STABLE_PSI = 0.1


def _decay_sentence(report: Report, decay: Comparison) -> str:
    label, before, after = decay.label(report), decay.text(decay.before), decay.text(decay.after)
    if decay.until is None:
        return (
            f"{label} fell from {before} at development to {after} "
            f"(95% interval of the fall {fixed(-decay.change.upper, 3)} to {fixed(-decay.change.lower, 3)})."
        )
    moved = "fell" if decay.after < decay.before else "rose"
    return f"{label} {moved} from {before} (up to {decay.until}) to {after} (from {decay.since})."


@check(
    "performance_decay",
    "Performance has deteriorated",
    section="backtest",
    needs=("backtest",),
    advice="Find out what changed at that time in the population, the features or the outcome’s definition.",
    evidence="backtest.periods",
)
def performance_decay(report: Report) -> Observation | None:
    """Performance is significantly worse on the latest rows by `data.timestamp` than on earlier rows, or on
    the audited data than the held-out figure in `backtest.development`. ROC AUC must have fallen by 0.03,
    Gini by 0.06 or R² by 0.05; or the A/E ratio must have moved away from 1 by a further factor of 1.15 (1.5
    for a quantile model's breach ratio). It is serious where a score's fall is significantly more than three
    times its limit. The test is inconclusive where missing outcomes could explain the change in the ratio."""
    trends, stated = rows(report, Trend, optional=True), list(from_development(report))
    if not trends and not stated:
        if "backtest.periods" in report.tables:
            raise Inconclusive("There are too few outcomes or dates to compare earlier with later periods.")
        raise NotApplicable("It needs outcomes, and data.timestamp or methods.backtest.development.")
    falls = [(row["measure"], row["change"]) for row in trends if row["measure"] in MATERIAL_FALL]
    falls += [(fall.measure, fall.change) for fall in stated]
    for name, moved in falls:
        fall = Metric(-moved.value, -moved.upper, -moved.lower)
        record_statistic(f"Fall in {MEASURE_LABELS[name]}", fall, above=MATERIAL_FALL[name])
    for row in trends:
        if row["measure"] == "actual_over_expected":
            factor, limit = further_off(row["before"], row["after"]), material_move(report.model["quantile"])
            record_statistic(f"{ratio_name(report)}, factor of change", factor, above=limit)
        elif row["measure"] == "mean_error" and row["worse"]:
            record_statistic("Significant rises in mean error", 1, above=1, kind="count")
    if found := decays(report):
        decayed = {decay.measure for decay in found}
        grave = any(name in decayed and -moved.upper > 3 * MATERIAL_FALL[name] for name, moved in falls)
        message = " ".join(_decay_sentence(report, decay) for decay in found[:MOST_QUOTED])
        return Observation("serious" if grave else "caution", message)
    if any(row["blanks_explain"] for row in trends):
        raise Inconclusive(
            f"The predictions for the latest {report.unit.many} are biased, but missing outcomes could "
            "explain that."
        )
    if all(-moved.lower > 6 * MATERIAL_FALL[name] for name, moved in falls):
        raise Inconclusive("There are too few outcomes to detect even a large fall.")
    return None


def _grades(report: Report) -> list[Grade]:
    if "backtest.grades" not in report.tables:
        raise NotApplicable("The config names no grades (methods.backtest.grade).")
    return rows(report, Grade)


def _unlike_the_graded(grades: list[Grade]) -> tuple[Grade, float] | None:
    """The rows with no grade and the graded rows' event rate, if the former surely have far more of either
    class. That does not depend on which class is the event."""
    known = [row for row in grades if row["observed"].value is not None]
    blank = next((row for row in known if row["grade"] == NO_GRADE), None)
    graded = [row for row in known if row["grade"] != NO_GRADE]
    if blank is None or not graded or blank["count"] < ANONYMOUS_ROWS:
        return None
    weights = [row["share"] * row["count"] / row["rows"] for row in graded]
    rate = fmean([row["observed"].value or 0 for row in graded], weights)
    lower, upper = blank["observed"].lower or 0, blank["observed"].upper or 1
    differs = lower > MATERIAL_EXCESS * rate or 1 - upper > MATERIAL_EXCESS * (1 - rate)
    return (blank, rate) if differs else None


@grade_check(
    "grades_missing",
    "Ungraded {rows} are left out of the grade tests",
    advice="Give each {row} the grade that applied before the outcome was known, and run the audit again.",
)
def grades_missing(report: Report) -> Observation | None:
    """The rows with a missing grade have significantly more than 1.2 times the graded rows' rate of either
    class, as when a grade is withdrawn on default. It is serious where they hold a fifth of that class. It is
    also a caution where over 10% of the rows have no grade, whatever their outcomes."""
    grades = _grades(report)
    blank = next((row for row in grades if row["grade"] == NO_GRADE), None)
    unlike, unit = _unlike_the_graded(grades), report.unit
    record_statistic("Share ungraded", blank["share"] if blank else 0, above=MOST_UNGRADED, kind="percent")
    if unlike:
        most, least = MATERIAL_EXCESS * unlike[1], 1 - MATERIAL_EXCESS * (1 - unlike[1])
        above, below = most if most < 1 else None, least if least > 0 else None
        record_statistic(
            "Event rate when ungraded", unlike[0]["observed"], above=above, below=below, kind="percent"
        )
    if blank is None or not (unlike or blank["share"] > MOST_UNGRADED):
        return None
    text = (
        f"{unit.count(blank['rows'], verb=('has', 'have'))} no grade ({percent(blank['share'], 1)} of all)."
    )
    if not unlike:
        return Observation("caution", f"{text} No grade’s test covers them.")
    name = quoted(report.class_name(report.results["backtest"].options["bad_class"]))
    observed, rate = blank["observed"].value or 0, unlike[1]
    text += (
        f" Their rate of {name} is {percent(observed, 1)}, against {percent(rate, 1)} for graded {unit.many}"
    )
    own, others = (observed, rate) if observed > rate else (1 - observed, 1 - rate)
    held = own * blank["share"] / (own * blank["share"] + others * (1 - blank["share"]))
    if observed > rate:
        held = (blank["actual"] or 0) / sum(row["actual"] or 0 for row in grades)
        text += f", and they hold {percent(held)} of all {name} outcomes"
    return Observation(
        "serious" if held >= GRAVE_UNGRADED else "caution",
        f"{text}. Without them, the grades’ observed rates may be biased.",
    )


@grade_check(
    "grade_underestimated",
    "Risk is underpredicted in some grades",
    advice="Check how these grades’ probabilities were set, and which decisions rest on them.",
)
def grade_underestimated(report: Report) -> Observation | None:
    """A grade has at least 1.2 times the events predicted, with a p-value under 0.01 after allowing for the
    number of grades and for clusters. Or the A/E ratio on the master scale, over all grades, is significantly
    above 1.1; it is serious where that ratio is significantly above 1.5. The test is inconclusive where
    missing outcomes could explain the excess."""
    grades = [row for row in _grades(report) if row["count"]]
    lowest = measured(
        report, "backtest.grade_p_value", "It needs outcomes, and probabilities or a master scale."
    )
    record_statistic("Lowest adjusted p-value", lowest.value, below=RED, kind="p_value")
    ungraded = _unlike_the_graded(grades)
    failed = {
        row["grade"]: f"{percent(row['observed'].value, 1)} against {percent(row['predicted'], 1)} predicted"
        for row in sorted(grades, key=lambda row: row["p_value"] or 0)
        if is_underestimated(row) and not row["blanks_explain"]
        if not (ungraded and row["grade"] == NO_GRADE)
    }
    whole = report.metrics.get("backtest.master_scale_ratio", Metric(None))
    record_statistic("Master scale A/E, lower bound", whole.lower, above=SCALE_EXCESS)
    options = report.results["backtest"].options
    least = 0 if options.get("blanks_explain_scale") else whole.lower or 0
    if not failed and least <= SCALE_EXCESS:
        if options.get("blanks_explain_scale") or any(row["blanks_explain"] for row in grades):
            raise Inconclusive(
                "There are more events than predicted, but missing outcomes could explain the excess."
            )
        if ungraded:
            raise Inconclusive(
                f"The ungraded {report.unit.many} have a different event rate, and are not tested."
            )
        if (expected := sum(row["expected"] or 0 for row in grades)) < FEWEST_EVENTS:
            raise Inconclusive(f"Only {number(expected, 2)} events are expected in all the grades together.")
        return None
    name = quoted(report.class_name(options["bad_class"]))
    sentences = []
    if least > SCALE_EXCESS:
        sentences.append(
            f"Overall, the rate of {name} is {fixed(whole.value, 2)} times what the master scale predicts "
            f"(95% interval {fixed(least, 2)} to {fixed(whole.upper, 2)})."
        )
    if failed:
        worst = listing((f"{quoted(grade)} ({text})" for grade, text in failed.items()), most=3)
        sentences.append(
            f"In {count(len(failed))} of {plural(len(grades), 'grade')}, the rate of {name} is significantly "
            f"higher than predicted{', most clearly' if len(failed) > 3 else ''}: {worst}."
        )
    return Observation(
        "serious" if least > GRAVE_EXCESS else "caution",
        " ".join(sentences),
        {grade: f"Observed: {text}." for grade, text in failed.items()},
    )


@grade_check(
    "grades_out_of_order",
    "Grades are not rank-ordered",
    advice="Check how these grades are assigned, including overrides.",
)
def grades_out_of_order(report: Report) -> Observation | None:
    """A grade's observed rate is at least 1.2 times that of a riskier grade, and the difference is
    statistically significant."""
    grades = {row["grade"]: row for row in _grades(report)}
    reversals = measured(report, "backtest.grade_reversals", "It needs outcomes in two grades or more.")
    record_statistic("Grades out of order", reversals.value, above=1, kind="count")
    texts = {
        name: f"{quoted(name)} ({percent(row['observed'].value, 1)}) has a higher event rate than the "
        f"riskier {quoted(riskier)} ({percent(grades[riskier]['observed'].value, 1)})"
        for name, row in grades.items()
        if (riskier := row["above"]) in grades and riskier is not None
    }
    if texts:
        subjects = {name: f"{text}." for name, text in texts.items()}
        return Observation("caution", f"Grade {listing(texts.values(), most=3)}.", subjects)
    if (
        events := sum(row["count"] * (row["observed"].value or 0) for row in grades.values())
    ) < FEWEST_EVENTS:
        raise Inconclusive(f"The grades have only {plural(round(events), 'event')} in all.")
    return None


@grade_check(
    "grades_concentrated",
    "Concentration in one grade",
    advice="Check that the {rows} in this grade are homogeneous in risk.",
)
def grades_concentrated(report: Report) -> Observation | None:
    """One of five or more grades holds over half of the rows."""
    if len(grades := [row for row in _grades(report) if row["grade"] != NO_GRADE]) < 5:
        raise NotApplicable("There are fewer than five grades.")
    largest = max(grades, key=lambda row: row["share"])
    record_statistic("Share of the largest grade", largest["share"], above=LARGEST_GRADE, kind="percent")
    if largest["share"] <= LARGEST_GRADE:
        return None
    text = f"Grade {quoted(largest['grade'])} holds {percent(largest['share'])} of the {report.unit.many}"
    return Observation(
        "note", f"{text}, so the {count(len(grades))} grades differentiate little between them."
    )


@grade_check(
    "grades_shifted",
    "The grade distribution has shifted",
    advice="Find out whether the population changed, or the way in which it is graded.",
)
def grades_shifted(report: Report) -> Observation | None:
    """The population stability index (PSI) of the grades, against the reference data, is significantly
    above 0.1."""
    grades = _grades(report)
    psi = measured(report, "backtest.grade_psi", "It needs reference data with grades.")
    record_statistic("PSI, lower bound", psi.lower, above=STABLE_PSI)
    if psi.lower <= STABLE_PSI:
        if psi.upper > 0.5:
            raise Inconclusive("The sample is too small to detect even a large shift.")
        return None
    most = max(grades, key=lambda row: abs(row["share"] - (row["reference_share"] or 0)))
    return Observation(
        "caution",
        f"The grades’ population stability index (PSI) against the reference data is {fixed(psi.value, 2)}. "
        f"Grade {quoted(most['grade'])} went from {percent(most['reference_share'])} of the "
        f"{report.unit.many} to {percent(most['share'])}.",
    )
