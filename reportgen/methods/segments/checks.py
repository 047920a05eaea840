"""Findings about segments."""

from reportgen.methods.segments import LOSS_LABELS
from reportgen.methods.segments.tables import Biased, Named, Scores, Weakest
from reportgen.plugin import Inconclusive, NotApplicable, Observation, Report, check, record_statistic, rows
from reportgen.plugin.wording import fixed, number, percent, plural, quoted

NEEDS = ("segments",)
WEAK_RATIO = 1.25
# A named segment that may have this many times the loss cannot be shown to be sound.
GROSS_RATIO = 2.5


@check(
    "biased_segment",
    "The predictions are biased in a segment",
    section="segments",
    needs=NEEDS,
    advice="Find out what sets these {rows} apart, and review the decisions made for them.",
    evidence="segments.biased",
)
def biased_segment(report: Report) -> Observation | None:
    """In a segment that one or two columns define, the mean outcome differs significantly from the mean
    prediction, and by more than it does overall. The segment is found on half of the rows and confirmed on
    the other half. The gap must be 0.3 of the outcome's standard deviation; or a factor of 1.5 that amounts
    to 0.3 of the overall mean. For an amount that is never negative, a factor of 1.25 also counts, if it is
    0.3 of the standard deviation of the rows' own A/E ratios. A segment with under 15% of the rows needs a
    larger gap (twice as large at 4%), and is otherwise a note. For a quantile model, the outcome is a breach
    of the prediction, and too few breaches count from half of the expected number. The test is inconclusive
    where missing outcomes could explain the bias."""
    options = report.results["segments"].options
    found = rows(report, Biased)
    record_statistic("Confirmed biased segments", len(found), above=1, kind="count")
    if not found:
        if "no_search" in options:
            raise NotApplicable(f"No search was made, as {options['no_search']}.")
        if "could_show_bias" not in options:
            raise NotApplicable("The model gives no probabilities to compare with the outcomes.")
        if not options["could_show_bias"]:
            raise Inconclusive(
                "There are too few outcomes or events to confirm even a large bias in a segment."
            )
        return None

    found = [row for row in found if row["large"] == found[0]["large"]]
    if all(row["blanks_could_explain"] for row in found):
        raise Inconclusive(
            f"Outcomes differ from the predictions where {found[0]['segment']}, but the missing outcomes "
            "there could explain that."
        )
    found = [row for row in found if not row["blanks_could_explain"]]

    subjects: dict[str, str] = {}
    for row in found:
        for name in filter(None, (row["feature_1"], row["feature_2"])):
            subjects.setdefault(name, _bias_sentence(report, row))
    more = (
        f" The predictions are also biased in {plural(len(found) - 1, 'other segment')}." if found[1:] else ""
    )
    message = _bias_sentence(report, found[0]) + more
    return Observation("caution" if found[0]["large"] else "note", message, subjects)


def _bias_sentence(report: Report, row: Biased) -> str:
    if (quantile := report.model["quantile"]) is not None:
        what = f"the share of outcomes {'above' if quantile >= 0.5 else 'below'} the prediction"
        actual, expected = percent(row["actual"], 1), percent(row["expected"], 1)
    elif report.model["task"] == "regression":
        what = "the outcome’s rate" if report.config["data"]["exposure"] else "the mean outcome"
        actual, expected = number(row["actual"]), number(row["expected"])
    else:
        what = f"the rate of {quoted(report.class_name(row['output']))}"
        actual, expected = percent(row["actual"], 1), percent(row["expected"], 1)
    name = "A/E ratio" if quantile is None else "breach ratio"
    ratio = "" if row["ratio"].value is None else f" ({name} {number(row['ratio'].value)})"
    return (
        f"Where {row['segment']} ({percent(row['share'])} of {report.unit.many}), {what} is {actual} and "
        f"the model expects {expected}{ratio}, on held-out data."
    )


@check(
    "weak_segment",
    "Errors are larger in a segment",
    section="segments",
    needs=NEEDS,
    advice="Rely on the model least for such {rows}.",
    evidence="segments.weakest",
)
def weak_segment(report: Report) -> Observation | None:
    """A segment's loss is significantly more than 1.25 times the overall loss, after allowing for the search.

    Even a correct model finds some rows harder to predict than others, so this is a note. It is a caution
    where the model's loss in the segment is significantly more than 1.1 times that of the naive baseline.
    """
    if "median_cut" in report.model:
        raise NotApplicable("The config gives no decision threshold, so the scores have no errors to count.")
    options, named = report.results["segments"].options, rows(report, Named)
    segments: dict[str, Scores] = {row["segment"]: row for row in rows(report, Weakest)}
    segments |= {f"{report.label(row['column'])} is {row['segment']}": row for row in named}
    for row in segments.values():
        record_statistic("Error ratio, lower bound", row["ratio"].lower, above=WEAK_RATIO)
    weak = {
        name: row
        for name, row in segments.items()
        if row["beyond_chance"] and (row["ratio"].lower or 0) >= WEAK_RATIO
    }
    if not weak:
        if "no_search" in options and not named:
            raise NotApplicable(f"No search was made, as {options['no_search']}.")
        if "no_search" not in options and "held_out_rows" not in options:
            raise Inconclusive("The sample is too small to search for weak segments.")
        if "no_search" in options and all(
            (row["ratio"].upper or GROSS_RATIO) >= GROSS_RATIO for row in named
        ):
            raise Inconclusive("The named segments are too small to detect a weak segment.")
        return None

    # A cut-off that catches a rare event errs more often than the baseline, however well the scores rank.
    is_cut = report.model["threshold"] is not None and report.model["returns"] == "scores"
    failing = {name for name, row in weak.items() if row["worse_than_guess"] and not is_cut}

    def sentence(name: str) -> str:
        row = weak[name]
        baseline = ", and the model does worse than the naive baseline" if name in failing else ""
        return (
            f"Where {name} ({percent(row['share'])} of {report.unit.many}), the "
            f"{LOSS_LABELS[options['loss']]} is {fixed(row['ratio'].value, 1)} times the overall "
            f"value{baseline}."
        )

    worst = max(weak, key=lambda name: (name in failing, weak[name]["ratio"].lower))
    subjects = {name: sentence(name) for name in weak}
    return Observation("caution" if worst in failing else "note", subjects[worst], subjects)
