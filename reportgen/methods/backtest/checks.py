"""Findings about decay over time, and about grades."""

from collections.abc import Iterator
from dataclasses import astuple
from functools import partial
from statistics import fmean

from reportgen.methods.backtest import FEWEST_EVENTS, MEASURE_LABELS, NO_GRADE, ratio_name
from reportgen.methods.backtest.materiality import (
    GRAVE_EXCESS,
    MATERIAL_EXCESS,
    MATERIAL_FALL,
    SCALE_EXCESS,
    is_decay,
    is_underestimated,
)
from reportgen.methods.backtest.tables import Grade, Trend
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    Inconclusive,
    Measured,
    Metric,
    NotApplicable,
    Observation,
    Report,
    check,
    measured,
    rows,
)
from reportgen.plugin.wording import count, fixed, listing, number, percent, plural, quoted
from reportgen.stats.intervals import metric_change

grade_check = partial(
    check, section="backtest", needs=("backtest",), tasks=("binary",), evidence="backtest.grades"
)
# The share of the rows that may lack a grade, and the share of the events at which the lack is serious.
MOST_UNGRADED, GRAVE_UNGRADED = 0.1, 0.2


def _from_development(report: Report) -> Iterator[tuple[str, float, float, Measured]]:
    """Each score with a held-out figure from development: its name, that figure, today's, and the change."""
    stated = report.results["backtest"].options["development"] or {}
    names = (
        ("d2_pinball", "roc_auc", "lorenz_gini", "r2", "balanced_accuracy")
        if stated == "held_out"
        else stated
    )
    for name in names:
        now = report.metrics.get(f"performance.{name}", Metric(None))
        before = report.metrics.get(f"performance.reference.{name}", Metric(None))
        if stated != "held_out":
            # A stated figure has an error too. The reference's stands in for it, where there is one.
            known = before.lower is not None and before.upper is not None
            margin = (before.upper - before.lower) / 2 if known else 0.0  # type: ignore[operator]
            before = Metric(stated[name], stated[name] - margin, stated[name] + margin)
        if (moved := metric_change(before, now)).upper is not None:
            assert before.value is not None and now.value is not None
            yield name, before.value, now.value, Measured(*astuple(moved))
            if stated == "held_out":
                return


def _trend_text(report: Report, row: Trend) -> str:
    label = ratio_name(report) if row["measure"] == "actual_over_expected" else MEASURE_LABELS[row["measure"]]
    if row["output"] is not None and [row["output"]] != list(report.model["outputs"]):
        label += f" for {quoted(report.class_name(row['output']))}"
    before, after = (
        fixed(row[side], 2) if row["output"] else number(row[side]) for side in ("before", "after")
    )
    return f"{label} went from {before} (up to {row['until']}) to {after} (from {row['since']})."


@check(
    "performance_decay",
    "The model does worse than it did",
    section="backtest",
    needs=("backtest",),
    advice="Find out what changed at that time in the population, the inputs or the outcome’s definition.",
    evidence="backtest.periods",
)
def performance_decay(report: Report) -> Observation | None:
    """Beyond chance, the latest rows by `data.timestamp` do worse than earlier ones, or the audited rows than
    the held-out figure in `backtest.development`: ROC AUC by 0.03, Gini by 0.06 or R² by 0.05; or actual over
    expected has moved from 1 by a further factor of 1.15 (1.5 for the breaches of a quantile). It is serious
    where a score surely fell by three times as much. A level that blank outcomes could account for is
    inconclusive."""
    trends, stated = rows(report, Trend, optional=True), list(_from_development(report))
    if not trends and not stated:
        if "backtest.periods" in report.tables:
            raise Inconclusive(
                "Too few rows with an outcome, or too few dates, to compare earlier with later."
            )
        raise NotApplicable("It needs outcomes, and data.timestamp or methods.backtest.development.")
    texts: dict[str, str] = {}
    falls = [(row["measure"], row["change"]) for row in trends if row["measure"] in MATERIAL_FALL]
    for name, before, now, moved in stated:
        falls.append((name, moved))
        if before - now >= MATERIAL_FALL[name] and moved.upper < 0:
            texts[name] = (
                f"{MEASURE_LABELS[name]} fell from {fixed(before, 3)} at development to {fixed(now, 3)} "
                f"(95% interval of the fall {fixed(-moved.upper, 3)} to {fixed(-moved.lower, 3)})."
            )
    for row in trends:
        if is_decay(row, report.model["quantile"]) and not row["blanks_explain"]:
            subject = row["measure"] if row["measure"] in MATERIAL_FALL else "level"
            texts.setdefault(subject, _trend_text(report, row))
    if texts:
        grave = any(name in texts and -moved.upper > 3 * MATERIAL_FALL[name] for name, moved in falls)
        return Observation("serious" if grave else "caution", " ".join(list(texts.values())[:2]))
    if any(row["blanks_explain"] for row in trends):
        raise Inconclusive(
            "The level of the latest rows is off, but their blank outcomes could account for it."
        )
    if all(-moved.lower > 6 * MATERIAL_FALL[name] for name, moved in falls):
        raise Inconclusive("There are too few outcomes to show even a large fall.")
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
    "Rows with no grade are left out of the grades’ tests",
    advice="Give each row the grade that it had before its outcome was known, and run the audit again.",
)
def grades_missing(report: Report) -> Observation | None:
    """The rows with a blank grade surely have 1.2 times the graded rows' rate of either class, as when a
    grade is withdrawn on default. It is serious where they hold a fifth of that class. It is also a caution
    where over 10% of the rows have no grade, whatever their outcomes."""
    grades = _grades(report)
    blank = next((row for row in grades if row["grade"] == NO_GRADE), None)
    unlike = _unlike_the_graded(grades)
    if blank is None or not (unlike or blank["share"] > MOST_UNGRADED):
        return None
    text = f"{plural(blank['rows'], 'row has', 'rows have')} no grade ({percent(blank['share'], 1)} of all)."
    if not unlike:
        return Observation("caution", f"{text} No grade’s test covers them.")
    name = quoted(report.class_name(report.results["backtest"].options["bad_class"]))
    observed, rate = blank["observed"].value or 0, unlike[1]
    text += f" Their rate of {name} is {percent(observed, 1)}, against {percent(rate, 1)} in the graded rows"
    own, others = (observed, rate) if observed > rate else (1 - observed, 1 - rate)
    held = own * blank["share"] / (own * blank["share"] + others * (1 - blank["share"]))
    if observed > rate:
        held = (blank["actual"] or 0) / sum(row["actual"] or 0 for row in grades)
        text += f", and they hold {percent(held)} of all such rows"
    return Observation(
        "serious" if held >= GRAVE_UNGRADED else "caution",
        f"{text}. Without them, the grades’ observed rates may be biased.",
    )


@grade_check(
    "grade_underestimated",
    "Some grades have more events than predicted",
    advice="Check how these grades’ probabilities were set, and which decisions rest on them.",
)
def grade_underestimated(report: Report) -> Observation | None:
    """A grade has at least 1.2 times the events predicted, with a p-value under 0.01 after allowing for the
    number of grades and for clusters. Or all the grades together surely have 1.1 times the events that the
    master scale predicts; it is serious where they surely have 1.5. An excess that blank outcomes could
    account for is inconclusive."""
    grades = [row for row in _grades(report) if row["count"]]
    measured(report, "backtest.grade_p_value", "It needs outcomes, and probabilities or a master scale.")
    ungraded = _unlike_the_graded(grades)
    failed = {
        row["grade"]: f"{percent(row['observed'].value, 1)} against {percent(row['predicted'], 1)} predicted"
        for row in sorted(grades, key=lambda row: row["p_value"] or 0)
        if is_underestimated(row) and not row["blanks_explain"]
        if not (ungraded and row["grade"] == NO_GRADE)
    }
    whole = report.metrics.get("backtest.master_scale_ratio", Metric(None))
    options = report.results["backtest"].options
    least = 0 if options.get("blanks_explain_scale") else whole.lower or 0
    if not failed and least <= SCALE_EXCESS:
        if options.get("blanks_explain_scale") or any(row["blanks_explain"] for row in grades):
            raise Inconclusive(
                "There are more events than predicted, but blank outcomes could account for them."
            )
        if ungraded:
            raise Inconclusive(
                "The rows that have no grade turned out unlike the others, and are not tested."
            )
        if (expected := sum(row["expected"] or 0 for row in grades)) < FEWEST_EVENTS:
            raise Inconclusive(f"Only {number(expected, 2)} events are expected in all the grades together.")
        return None
    name = quoted(report.class_name(options["bad_class"]))
    sentences = []
    if least > SCALE_EXCESS:
        sentences.append(
            f"In all, {fixed(whole.value, 2)} times as many rows are {name} as the master scale predicts "
            f"(95% interval {fixed(least, 2)} to {fixed(whole.upper, 2)})."
        )
    if failed:
        worst = listing((f"{quoted(grade)} ({text})" for grade, text in failed.items()), most=3)
        sentences.append(
            f"In {count(len(failed))} of {plural(len(grades), 'grade')}, more rows are {name} than "
            f"predicted, beyond chance{', most surely' if len(failed) > 3 else ''}: {worst}."
        )
    return Observation(
        "serious" if least > GRAVE_EXCESS else "caution",
        " ".join(sentences),
        {grade: f"Observed: {text}." for grade, text in failed.items()},
    )


@grade_check(
    "grades_out_of_order",
    "Rates do not rise with the grade",
    advice="Check how rows get these grades, overrides included.",
)
def grades_out_of_order(report: Report) -> Observation | None:
    """A grade's observed rate is at least 1.2 times that of a riskier grade, beyond chance."""
    grades = {row["grade"]: row for row in _grades(report)}
    measured(report, "backtest.grade_reversals", "It needs outcomes in two grades or more.")
    texts = {
        name: f"{quoted(name)} ({percent(row['observed'].value, 1)}) does worse than the riskier "
        f"{quoted(riskier)} ({percent(grades[riskier]['observed'].value, 1)})"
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
    "Most rows share one grade",
    advice="Check that the rows of this grade are alike in risk.",
)
def grades_concentrated(report: Report) -> Observation | None:
    """One of five or more grades holds over half of the rows."""
    if len(grades := [row for row in _grades(report) if row["grade"] != NO_GRADE]) < 5:
        raise NotApplicable("There are fewer than five grades.")
    largest = max(grades, key=lambda row: row["share"])
    if largest["share"] <= 0.5:
        return None
    text = f"Grade {quoted(largest['grade'])} holds {percent(largest['share'])} of the rows"
    return Observation("note", f"{text}, so the {count(len(grades))} grades tell few of them apart.")


@grade_check(
    "grades_shifted",
    "The mix of grades has moved",
    advice="Find out whether the population changed, or the way in which it is graded.",
)
def grades_shifted(report: Report) -> Observation | None:
    """The PSI of the grades' shares against the reference's is surely above 0.1."""
    grades = _grades(report)
    psi = measured(report, "backtest.grade_psi", "It needs a reference with grades.")
    if psi.lower <= 0.1:
        if psi.upper > 0.5:
            raise Inconclusive("There are too few rows to show even a large shift.")
        return None
    most = max(grades, key=lambda row: abs(row["share"] - (row["reference_share"] or 0)))
    return Observation(
        "caution",
        f"The grades’ PSI against the reference is {fixed(psi.value, 2)}; grade {quoted(most['grade'])} went "
        f"from {percent(most['reference_share'])} of the rows to {percent(most['share'])}.",
    )
