"""Findings about how the data was read, and about rows that could not be used."""

import json
from typing import Any

from reportgen.contract.check import Observation, check, measured
from reportgen.contract.statistics import record_statistic
from reportgen.errors import NotApplicable
from reportgen.results import Report
from reportgen.wording import count, listing, number, percent

_FORMS = {"written": "as it is written", "pandas": "as pandas reads it", "tidied": "after cleaning"}
_SAMPLES = {"data": "the audited data", "reference": "the reference data"}


def _sources(report: Report) -> dict[str, dict[str, Any]]:
    named = {"data": report.data.options["source"], "reference": report.data.options.get("reference")}
    return {name: source for name, source in named.items() if source}


@check(
    "ambiguous_spelling",
    "Predictions depend on a column's format",
    section="data",
    advice="State in data.spelling which format the model receives in production.",
)
def ambiguous_spelling(report: Report) -> Observation | None:
    """The model accepts a column both as the file has it and in another format, such as ISO dates, UTC times
    or trimmed text, and its predictions differ. The file's own format was audited. It is only a note where
    the model recognises the file's values, and treats the other format as it treats any unknown value."""
    sources = _sources(report)
    if "spellings" not in sources["data"]:
        raise NotApplicable("No model was tested on different formats of its features.")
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
    column = report.label(worst["column"]) + (" in the reference data" if sample == "reference" else "")
    return Observation(
        "note" if worst["other_is_unknown"] else "caution",
        f"The {worst['whose']} was given {column} {_FORMS[worst['audited']]}. It also accepts this column "
        f"{_FORMS[worst['other']]}, and its predictions then differ by up to "
        + number(worst["largest_gap"])
        + (f". The same applies to {listing(more)}" if more else "")
        + f". To audit that format instead, set data.spelling: {{{key}}}.",
        dict.fromkeys(others, "Predictions depend on the format of this column."),
    )


@check(
    "unknown_outcomes",
    "Some outcomes are not among the model's classes",
    section="data",
    tasks=("binary", "multiclass"),
    advice="Correct those outcomes, or list them under the target in data.missing.",
)
def unknown_outcomes(report: Report) -> Observation | None:
    """A few rows have an outcome that the model cannot predict, and are excluded from the performance
    metrics. With more than 2% of the rows, or a tenth of the rarest class, the run is refused."""
    if "blank_outcome_rows" not in _sources(report)["data"]:
        raise NotApplicable("The data has no target.")
    unknown = {sample: source.get("unknown_class_rows", 0) for sample, source in _sources(report).items()}
    record_statistic("Unknown outcomes", sum(unknown.values()), above=1, kind="count")
    places = [f"{report.unit.count(rows)} in {_SAMPLES[sample]}" for sample, rows in unknown.items() if rows]
    if not places:
        return None
    return Observation(
        "note",
        f"The outcome is not one of the model's classes for {listing(places)}. The performance metrics "
        "exclude these outcomes.",
    )


@check(
    "unmatched_outcomes",
    "The outcomes do not match the data",
    section="data",
    advice="Check the job that exports the outcomes, and that it writes the ids as the data does.",
)
def unmatched_outcomes(report: Report) -> Observation | None:
    """Ids in `data.outcomes` differ from the data's only in format, such as letter case. Or no row has an
    outcome, although some are older than `data.outcome_window`. It is serious where nothing can be scored.
    It is a caution where the newest rows that are due have outcomes under half as often as the earlier ones,
    beyond chance. Without `data.outcome_window` nothing says that they are late, so that is a note."""
    source, unit = _sources(report)["data"], report.unit
    outcomes, stop = source.get("outcomes", {}), source.get("stopped_outcomes")
    if not outcomes and "stopped_outcomes" not in source:
        raise NotApplicable("The config names no data.outcomes.")
    alike, is_awaited = source.get("lookalike_ids", 0), "awaited" in source
    overdue = source["blank_outcome_rows"] if is_awaited and "too_young_rows" in source else 0
    overdue = stop["rows"] - stop["labelled"] if stop else overdue
    record_statistic("Unmatched ids, by format or overdue", max(alike, overdue), above=1, kind="count")
    if stop and not alike:
        return _stopped(report, stop)
    if alike:
        message = (
            f"For {unit.count(alike)}, the id differs from one in {outcomes['name']} only in letter case, "
            "leading zeros, punctuation or a prefix. Those outcomes were not used."
        )
    elif overdue:
        message = f"{outcomes['name']} has no outcome for the {unit.count(overdue)} past the outcome window."
    else:
        return None
    return Observation("serious" if is_awaited and source["blank_outcome_rows"] else "caution", message)


def _stopped(report: Report, stop: dict[str, Any]) -> Observation:
    rows = f"the {report.unit.count(stop['rows'])} dated after {stop['after']}"
    seen = f"There is no outcome for {rows}"
    if stop["labelled"]:
        share, earlier = percent(stop["labelled"] / stop["rows"]), percent(stop["earlier_share"])
        seen = f"There is an outcome for only {share} of {rows} (against {earlier} before)"
    if report.config["data"]["outcome_window"]:
        message = f"{seen}, though outcomes are due up to {stop['until']}."
        return Observation("caution", message, title="The newest outcomes are overdue")
    message = f"{seen}. Set data.outcome_window, so that late outcomes can be told from those not yet due."
    return Observation("note", message, title=f"The newest {report.unit.many} lack outcomes")


@check(
    "outcomes_without_exposure",
    "Some outcomes have no exposure",
    section="data",
    tasks=("regression",),
    advice="Correct the exposure of those {rows}.",
)
def outcomes_without_exposure(report: Report) -> Observation | None:
    """Rows with an exposure of 0 have a count or an amount, which the performance metrics exclude."""
    if (rows := _sources(report)["data"].get("unexposed_outcome_rows")) is None:
        raise NotApplicable("The data has no exposure, or no target.")
    record_statistic("Outcomes with zero exposure", rows, above=1, kind="count")
    if not rows:
        return None
    return Observation(
        "caution",
        f"The outcome is above 0 for {report.unit.count(rows)} with an exposure of 0. The performance "
        "metrics exclude these outcomes, so the actual-to-expected ratio (A/E) may be too low.",
    )


@check(
    "unusable_dates",
    "Some dates are missing or invalid",
    section="data",
    advice="Correct those dates. For a run on an earlier day, select only the {rows} up to that day.",
)
def unusable_dates(report: Report) -> Observation | None:
    """A row's `data.timestamp` is after the run's date, is a placeholder such as 1900-01-01, or is missing.
    Such a row belongs to no period, and does not count towards the data's age. Missing dates alone are a
    note, unless they prevent `data.outcome_window` from being applied to 1% of the rows."""
    source = _sources(report)["data"]
    if "future_date_rows" not in source:
        raise NotApplicable("The config names no column of dates (data.timestamp).")
    faults = {
        "future_date_rows": f"after the run’s date ({report.provenance['as_of']})",
        "placeholder_date_rows": "a placeholder far in the past",
        "blank_date_rows": "missing",
    }
    total, unit = sum(source[key] for key in faults), report.unit
    record_statistic("Missing or invalid dates", total, above=1, kind="count")
    if not total:
        return None
    seen = listing(f"{what} for {unit.count(source[key])}" for key, what in faults.items() if source[key])
    excluded = f"that {unit.one}" if total == 1 else f"those {unit.many}"
    message = f"The date is {seen}. Results by date exclude {excluded}."
    later = source.get("later_rows", 0)
    unjudged = total - later if "later_rows" in source else 0
    if later:
        message += f" The outcomes of {unit.count(later, 'later')} were not yet due, and count as missing."
    if unjudged:
        message += (
            f" Any outcome for {unit.count(unjudged, 'undated')} is counted, though it may not be final."
        )
    notable = total > source["blank_date_rows"] or unjudged >= 0.01 * measured(report, "data.rows").value
    return Observation("caution" if notable else "note", message)


@check(
    "early_events",
    "Too many events within the outcome window",
    section="data",
    advice="Check that data.timestamp is the date of the prediction, and not of the event. Leave an outcome "
    "empty while it is provisional.",
)
def early_events(report: Report) -> Observation | None:
    """The event rate of the rows still within `data.outcome_window` is already over 1.5 times that of the
    matured rows, and the difference is statistically significant. Those events count as missing outcomes, so
    a rule that they could change does not pass."""
    source = _sources(report)["data"]
    if (events := source.get("early_event_rows")) is None:
        raise NotApplicable("The config sets no data.outcome_window, or the data has no target.")
    record_statistic("Events flagged as too early", events, above=1, kind="count")
    if not events:
        return None
    young = source["too_young_rows"]
    return Observation(
        "caution",
        f"Of the {report.unit.count(young)} still within the outcome window, {count(events)} "
        f"({percent(events / young)}) already have an event, a far higher rate than among the earlier "
        f"{report.unit.many}. The performance metrics exclude them. Their dates may be wrong, or recent "
        "outcomes may be much worse.",
    )


@check(
    "unscored_rows",
    "Some {rows} have no recorded score",
    section="data",
    tasks=("regression", "binary"),
    advice="Find out why they were not scored: the results may not apply to such {rows}.",
)
def unscored_rows(report: Report) -> Observation | None:
    """The audit uses the recorded scores in `model.column`, and some are missing or hold a value listed in
    `data.missing`. The audit excludes those rows. It is a caution from 1% of the rows."""
    if not report.model.get("recorded"):
        raise NotApplicable(f"The model itself scored every {report.unit.one}.")
    rows = _sources(report)["data"].get("unscored_rows", 0)
    record_statistic("Missing scores", rows, above=1, kind="count")
    if not rows:
        return None
    total = rows + measured(report, "data.rows").value
    return Observation(
        "caution" if rows >= 0.01 * total else "note",
        f"{report.label(report.config['model']['column'])} is missing for {count(rows)} of "
        f"{report.unit.count(total)} ({percent(rows / total)}), which the audit excludes.",
    )
