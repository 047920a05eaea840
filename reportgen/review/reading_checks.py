"""Findings about how the data was read, where more than one reading was possible."""

import json
from typing import Any

from reportgen.contract.check import Observation, check, measured
from reportgen.errors import NotApplicable
from reportgen.results import Report
from reportgen.wording import count, listing, number, percent, plural

_READINGS = {"written": "as it is written", "pandas": "as pandas reads it", "tidied": "tidied"}


def _sources(report: Report) -> dict[str, dict[str, Any]]:
    named = {"data": report.data.options["source"], "reference": report.data.options.get("reference")}
    return {name: source for name, source in named.items() if source}


@check(
    "ambiguous_spelling",
    "Predictions depend on how a column is read",
    section="data",
    advice="State in data.spelling which form the model gets in production.",
)
def ambiguous_spelling(report: Report) -> Observation | None:
    """The model accepts a column both as the file has it and in another form, such as ISO dates, UTC times or
    trimmed texts, and its predictions differ. The file's own form was audited. It is only a note where the
    model knows that form, and makes no more of the other than of nonsense."""
    sources = _sources(report)
    if "spellings" not in sources["data"]:
        raise NotApplicable("No model was tried on the forms of its inputs.")
    disputes = [
        (sample, dispute) for sample, source in sources.items() for dispute in source.get("spellings", ())
    ]
    if not disputes:
        return None
    disputes.sort(key=lambda pair: (pair[1]["other_is_unknown"], -pair[1]["largest_gap"]))
    sample, worst = disputes[0]
    others = {dispute["column"]: dispute["other"] for _, dispute in reversed(disputes)}
    key = ", ".join(f"{json.dumps(name, ensure_ascii=False)}: {form}" for name, form in others.items())
    more = [report.label(name) for name in others if name != worst["column"]]
    column = report.label(worst["column"]) + (" in the reference" if sample == "reference" else "")
    return Observation(
        "note" if worst["other_is_unknown"] else "caution",
        f"The {worst['whose']} was given {column} {_READINGS[worst['audited']]}. It also accepts it "
        f"{_READINGS[worst['other']]}, and its predictions then differ by up to "
        + number(worst["largest_gap"])
        + (f"; likewise {listing(more)}" if more else "")
        + f". To audit that instead, set data.spelling: {{{key}}}.",
        dict.fromkeys(others, "Predictions depend on how it is read."),
    )


@check(
    "unknown_outcomes",
    "Some outcomes are none of the model's classes",
    section="data",
    tasks=("binary", "multiclass"),
    advice="Correct those outcomes, or list them for the target in data.missing.",
)
def unknown_outcomes(report: Report) -> Observation | None:
    """A few rows have an outcome that the model cannot predict, and are left out of the scores. With more
    than 2% of the rows, or a tenth of the rarest class, the run is refused."""
    if "blank_outcome_rows" not in _sources(report)["data"]:
        raise NotApplicable("The data has no target.")
    places = [
        f"{plural(rows, 'row')} of the {sample}"
        for sample, source in _sources(report).items()
        if (rows := source.get("unknown_class_rows"))
    ]
    if not places:
        return None
    return Observation(
        "note",
        f"The outcome is none of the model's classes in {listing(places)}, which the scores leave out.",
    )


@check(
    "outcomes_without_exposure",
    "Some outcomes have no exposure",
    section="data",
    tasks=("regression",),
    advice="Correct the exposure of those rows.",
)
def outcomes_without_exposure(report: Report) -> Observation | None:
    """Rows with an exposure of 0 have a count or an amount, which the scores leave out."""
    if (rows := _sources(report)["data"].get("unexposed_outcome_rows")) is None:
        raise NotApplicable("The data has no exposure, or no target.")
    if not rows:
        return None
    return Observation(
        "caution",
        f"The outcome is above 0 in {plural(rows, 'row')} with an exposure of 0. The scores leave such rows "
        "out, so actual over expected may be too low.",
    )


@check(
    "unusable_dates",
    "Some rows have a date that cannot be used",
    section="data",
    advice="Correct those dates. For a run on an earlier day, select only the rows up to that day.",
)
def unusable_dates(report: Report) -> Observation | None:
    """A row's `data.timestamp` is after the run's date, is a placeholder such as 1900-01-01, or is blank.
    Such a row belongs to no period, and does not count towards the data's age. Blank dates alone are a note,
    unless they keep `data.outcome_window` from judging 1% of the rows."""
    source = _sources(report)["data"]
    if "future_date_rows" not in source:
        raise NotApplicable("The config names no column of dates (data.timestamp).")
    faults = {
        "future_date_rows": f"after the run’s date ({report.provenance['as_of']})",
        "placeholder_date_rows": "a placeholder far in the past",
        "blank_date_rows": "blank",
    }
    if not (total := sum(source[key] for key in faults)):
        return None
    seen = listing(f"{what} in {plural(source[key], 'row')}" for key, what in faults.items() if source[key])
    message = f"The date is {seen}. Figures by date leave {'that row' if total == 1 else 'those rows'} out."
    later = source.get("later_rows", 0)
    unjudged = total - later if "later_rows" in source else 0
    if later:
        message += f" The outcomes of {plural(later, 'later row')} were not yet due, and count as missing."
    if unjudged:
        message += (
            f" Any outcome in {plural(unjudged, 'undated row')} is counted, though it may not be final."
        )
    notable = total > source["blank_date_rows"] or unjudged >= 0.01 * measured(report, "data.rows").value
    return Observation("caution" if notable else "note", message)


@check(
    "early_events",
    "Rows that are too young to score hold too many events",
    section="data",
    advice="Check that data.timestamp is the date of the prediction, and not of the event. Leave an outcome "
    "blank while it is provisional.",
)
def early_events(report: Report) -> Observation | None:
    """The rows within `data.outcome_window` already hold over 1.5 times the share of events that the matured
    rows do, beyond chance. Those events count as lost outcomes, so a rule that they could change does not
    pass."""
    source = _sources(report)["data"]
    if (events := source.get("early_event_rows")) is None:
        raise NotApplicable("The config sets no data.outcome_window, or the data has no target.")
    if not events:
        return None
    young = source["too_young_rows"]
    return Observation(
        "caution",
        f"Of the {plural(young, 'row')} too young for an outcome, {count(events)} "
        f"({percent(events / young)}) already hold an event, which is a far larger share than in the older "
        "rows. The scores leave them out. Their dates may be wrong, or the newest rows may be much worse.",
    )


@check(
    "unscored_rows",
    "Some rows have no recorded score",
    section="data",
    tasks=("regression", "binary"),
    advice="Find out why they were not scored: the figures may not hold for such rows.",
)
def unscored_rows(report: Report) -> Observation | None:
    """`model.column` stands in for the model, and is blank or holds a value listed in `data.missing`. The
    audit leaves those rows out. It is a caution from 1% of the rows."""
    if not report.model.get("recorded"):
        raise NotApplicable("The model itself scored every row.")
    if not (rows := _sources(report)["data"].get("unscored_rows")):
        return None
    total = rows + measured(report, "data.rows").value
    return Observation(
        "caution" if rows >= 0.01 * total else "note",
        f"{report.label(report.config['model']['column'])} has no score in {count(rows)} of "
        f"{plural(total, 'row')} ({percent(rows / total)}), which the audit leaves out.",
    )
