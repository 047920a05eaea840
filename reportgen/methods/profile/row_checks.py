"""Findings about the audited rows and their values."""

import math
import unicodedata

from reportgen.methods.profile.input_checks import data_check
from reportgen.methods.profile.tables import Feature, Repeats, SharedIds, Suspect, by_chance
from reportgen.plugin import (
    Inconclusive,
    NotApplicable,
    Observation,
    Report,
    Severity,
    check,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import count, listing, percent, value_text

FEW_ROWS = 100
FEWEST_COPIES = 10
NOTABLE_SHARE = 0.01
LARGE_SHARE = 0.05
OVERSTATED = "If the model was trained on the reference data, this report overstates its performance."

SUSPECT_TITLES = {
    "code": "Possible missing-value codes",
    "unit": "Some values may be in the wrong unit",
    "outside": "Some values are far outside the reference range",
    "outlier": "The data has extreme outliers",
}


def _audited(report: Report) -> float:
    return measured(report, "data.rows").value


def _part_of_audited(report: Report, part: int) -> str:
    """Such as "300 of 15,000 loans (2%)"."""
    return f"{count(part)} of {report.unit.count(_audited(report))} ({percent(part / _audited(report))})"


def _needs_reference(report: Report) -> None:
    if not report.data.options["reference"]:
        raise NotApplicable("The config names no reference data (data.reference).")


def _beyond_coincidence(report: Report, measure: str, times: float, statistic: str) -> tuple[int, float]:
    """The rows counted by `measure`, or 0 unless they are well above the number expected by chance; and that
    number."""
    row = next((row for row in rows(report, Repeats) if row["measure"] == measure), None)
    if row is None:
        raise NotApplicable(f"There are no features by which to compare {report.unit.many}.")
    audited, chance = _audited(report), by_chance(row)
    notable = chance + max(NOTABLE_SHARE * audited, 4 * math.sqrt(chance))
    limit = math.floor(max(notable, min(times * chance, 0.95 * audited))) + 1
    expected = f"chance could give {count(chance)}" * (chance >= 1)
    record_statistic(statistic, row["rows"], above=limit, kind="count", subject=expected)
    if row["rows"] >= limit:
        return row["rows"], chance
    if times * chance >= audited / 2:
        raise Inconclusive(
            f"The columns have so few distinct values that about {percent(chance / audited)} of the "
            f"{report.unit.many} match by chance."
        )
    return 0, chance


@data_check(
    "blank_targets",
    "Some outcomes are missing",
    advice="Find out why the outcomes are missing: the measured performance may not hold for these {rows}.",
)
def blank_targets(report: Report) -> Observation | None:
    """Rows have no outcome, other than rows that are too recent to have one or that have no exposure. They
    are explained but not scored. It is a caution from 5% of the rows that are due, or where the missing
    outcomes could hide a serious bias. Where they could explain a bias, the check on that bias is
    inconclusive and this finding takes its severity. It is also serious where they could turn a caution on
    overall calibration into a serious finding."""
    measured(report, "data.unlabelled_rows", "The config names no target column.")
    blank = report.data.options["source"].get("blank_outcome_rows") or 0
    record_statistic("{Rows} with a missing outcome", blank, above=1, kind="count")
    if not blank:
        return None
    young = report.data.options["source"].get("too_young_rows", 0)
    due = _audited(report) - young
    severity: Severity = "caution" if blank / due >= LARGE_SHARE else "note"
    part = (
        f"{count(blank)} of {report.unit.count(due)}{' that are due' * bool(young)} ({percent(blank / due)})"
    )
    return Observation(severity, f"The outcome is missing for {part}, which the metrics leave out.")


def displaced_findings(report: Report) -> list[Observation]:
    """A remark on `blank_targets` for each method whose own finding the blanks could explain. Such a method
    gives that finding's severity in its option `blanks_displace`."""
    return [
        Observation(severity, "The missing outcomes could explain the miscalibration in a part of the data.")
        for result in report.results.values()
        if (severity := result.options.get("blanks_displace"))
    ]


@data_check(
    "duplicate_rows",
    "The data has duplicate {rows}",
    advice="Remove the duplicates, or set data.id to a column that tells the {rows} apart.",
    evidence="data.repeats",
)
def duplicate_rows(report: Report) -> Observation | None:
    """Far more rows repeat an earlier one than coincidence explains. It is a caution where the repeats look
    like copies and are unlike the other rows in outcome, prediction or error, even if they have ids or
    clusters of their own. Otherwise it takes 1% of the rows for a note and, without `data.cluster`, 20% for
    a caution."""
    unit = report.unit
    for row in (row for row in rows(report, Repeats) if row["selective"]):
        limit = math.ceil(max(FEWEST_COPIES, 2.5 * by_chance(row)))
        record_statistic("Atypical duplicate {rows}", row["rows"], above=limit, kind="count")
        if row["rows"] >= limit:
            numbering = listing(f"the {role}" for role in ("id", "cluster") if report.config["data"][role])
            where = "every column read" + f" except {numbering}" * (row["measure"] == "renumbered_rows")
            return Observation(
                "caution",
                f"{_part_of_audited(report, row['rows'])} repeat an earlier {unit.one} in {where}. They are "
                "not typical of the data, so if they are copies, they bias the metrics.",
            )
    repeated, chance = _beyond_coincidence(report, "duplicate_rows", 2.5, "Duplicate {rows}")
    if not repeated:
        return None
    share = repeated / _audited(report)
    repeats = f"{_part_of_audited(report, repeated)} repeat an earlier {unit.one}"
    if report.config["data"]["cluster"]:
        return Observation("note", f"{repeats} of the same cluster.")
    return Observation(
        "caution" if share >= 0.2 and chance < repeated / 5 else "note",
        f"{repeats} in every column read. If they are copies, they count twice and the confidence intervals "
        "are too narrow.",
    )


@data_check("few_rows", "The sample is small", advice="Audit on more {rows}.")
def few_rows(report: Report) -> Observation | None:
    """The data has under 100 rows of positive weight."""
    counted = _audited(report) - report.data.options["weightless_rows"]
    record_statistic("Sample size", counted, below=FEW_ROWS - 1, kind="count")
    if counted >= FEW_ROWS:
        return None
    return Observation(
        "caution",
        f"With only {report.unit.count(counted)}, every estimate is imprecise and a real fault could go "
        "undetected.",
    )


@check("missing_font", "Some letters cannot be drawn", section="limits", about="explanation")
def missing_font(report: Report) -> Observation | None:
    """No installed font has some letters of the names or categories, so figures and the PDF show boxes
    for them."""
    letters = report.provenance.get("undrawable")
    if not letters:
        return None
    fonts = sorted({_font_for(letter) for letter in letters})
    return Observation(
        "caution",
        f"No installed font has {count(len(letters))} of the letters in this report, so they appear as "
        "boxes; "
        f"install {listing(fonts)} and render the run again.",
    )


def _font_for(letter: str) -> str:
    script = unicodedata.name(letter, "UNKNOWN").split()[0]
    if script.startswith(("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH")):
        return "Noto Sans CJK (Debian: fonts-noto-cjk)"
    if unicodedata.category(letter)[0] in "LM":
        return f"Noto Sans {script.title()} (Debian: fonts-noto-core)"
    return "Symbola (Debian: fonts-symbola)"


@data_check(
    "shared_ids",
    "Audited ids are also in the reference data",
    advice="Audit on people or cases that the model was not trained on.",
    evidence="data.shared_ids",
)
def shared_ids(report: Report) -> Observation | None:
    """A row's `data.id` or `data.cluster` is in the reference too. It is a caution from 1% of the rows. Two
    files that each count their own rows from 1 are not judged."""
    _needs_reference(report)
    columns = rows(report, SharedIds)
    if not columns:
        raise NotApplicable("The config names no data.id or data.cluster that the reference has too.")
    judged = sorted((row for row in columns if not row["row_numbers"]), key=lambda row: -row["rows"])
    if not judged:
        raise NotApplicable(f"{report.label(columns[0]['column'])} is only a serial number within each file.")
    most, label = judged[0], report.label(judged[0]["column"])
    record_statistic("{Rows} with a shared id", most["rows"], above=1, kind="count", subject=label)
    if not most["rows"]:
        return None
    share = most["rows"] / _audited(report)
    return Observation(
        "caution" if share >= NOTABLE_SHARE else "note",
        f"For {_part_of_audited(report, most['rows'])}, the value of {label} is also in the reference data. "
        + OVERSTATED,
        {
            row["column"]: f"For {report.unit.count(row['rows'])}, its value is also in the reference data."
            for row in judged
            if row["rows"]
        },
    )


@data_check(
    "shared_rows",
    "Audited {rows} are also in the reference data",
    advice="Audit on {rows} that the model was not trained on.",
    evidence="data.repeats",
)
def shared_rows(report: Report) -> Observation | None:
    """More rows equal a row of the reference data than coincidence explains, by over 1% of the data.
    Coincidence is judged by how often the reference's own rows match each other. Where the columns are too
    coarse to tell, ids that the two do not share settle it."""
    _needs_reference(report)
    try:
        shared = _beyond_coincidence(report, "shared_rows", 1.5, "{Rows} with a match in the reference")[0]
    except Inconclusive:
        ids = [row for row in rows(report, SharedIds) if not row["row_numbers"]]
        if not ids or any(row["rows"] for row in ids):
            raise
        shared = 0
    if not shared:
        return None
    return Observation(
        "caution", f"{_part_of_audited(report, shared)} are also in the reference data. {OVERSTATED}"
    )


@data_check(
    "suspect_values",
    "Some numeric values are suspect",
    advice="Correct the values at their source, or list a missing-value code under data.missing.",
    evidence="data.suspects",
    used_columns_only=True,
)
def suspect_values(report: Report) -> Observation | None:
    """A numeric feature, the target or the exposure has a missing-value code such as -999 or -8. Or some of
    its values lie far from the rest or from the reference data, as if in another unit. It is a note where a
    code is rare and not extreme."""
    found = sorted(rows(report, Suspect), key=lambda row: (not row["clear"], -row["share"]))
    columns = {row["column"] for row in found}
    record_statistic("Columns with suspect values", len(columns), above=1, kind="count")
    if not found:
        numeric = any(row["kind"] == "numeric" for row in rows(report, Feature))
        if not numeric and not (report.model["task"] == "regression" and report.config["data"]["target"]):
            raise NotApplicable("No column holds numbers.")
        if _audited(report) < FEW_ROWS / 3:
            raise Inconclusive(f"There are too few {report.unit.many} to tell which values are usual.")
        return None

    def seen(row: Suspect) -> str:
        size = f"{report.unit.count(row['count'])} ({percent(row['share'], 1)})"
        if row["value"] is None:
            return f"is far from its usual value, about {value_text(row['usual'])}, for {size}"
        if row["kind"] == "code":
            return f"is {value_text(row['value'], 12)} for {size}, which looks like a missing-value code"
        others = "the reference data has" if row["kind"] == "outside" else "the others have"
        return (
            f"is about {value_text(row['value'])} for {size}, where {others} about {value_text(row['usual'])}"
        )

    leading = [row for row in found if row["clear"] == found[0]["clear"]]
    # Each column is named once before any is named twice.
    first = {row["column"]: row for row in reversed(leading)}
    leading.sort(key=lambda row: row is not first[row["column"]])
    more = f" The table has {count(len(leading) - 2)} more." if leading[2:] else ""
    kind, *other_kinds = {row["kind"] for row in leading}
    return Observation(
        "caution" if found[0]["clear"] else "note",
        "; ".join(f"{report.label(row['column'])} {seen(row)}" for row in leading[:2]) + f".{more}",
        {row["column"]: f"It {seen(row)}." for row in leading[::-1]},
        title="" if other_kinds else SUSPECT_TITLES[kind],
    )
