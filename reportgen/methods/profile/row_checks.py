"""Findings about the audited rows and their values."""

import math
import unicodedata

from reportgen.methods.profile.input_checks import data_check
from reportgen.methods.profile.tables import Feature, Repeats, SharedIds, Suspect, by_chance
from reportgen.plugin import Inconclusive, NotApplicable, Observation, Report, Severity, check, measured, rows
from reportgen.plugin.wording import count, listing, percent, plural, value_text

FEW_ROWS = 100
FEWEST_COPIES = 10
NOTABLE_SHARE = 0.01
LARGE_SHARE = 0.05


def _audited(report: Report) -> float:
    return measured(report, "data.rows").value


def _needs_reference(report: Report) -> None:
    if not report.data.options["reference"]:
        raise NotApplicable("The config names no reference data (data.reference).")


def _beyond_coincidence(report: Report, measure: str, times: float) -> tuple[int, float]:
    """The rows counted by `measure`, or 0 unless they are well above what chance gives; and the latter."""
    row = next((row for row in rows(report, Repeats) if row["measure"] == measure), None)
    if row is None:
        raise NotApplicable("There are no features by which to compare rows.")
    audited, chance = _audited(report), by_chance(row)
    notable = row["rows"] - chance > max(NOTABLE_SHARE * audited, 4 * math.sqrt(chance))
    if notable and row["rows"] > min(times * chance, 0.95 * audited):
        return row["rows"], chance
    if times * chance >= audited / 2:
        raise Inconclusive(
            f"The columns are so coarse that about {percent(chance / audited)} of the rows match by chance."
        )
    return 0, chance


@data_check(
    "blank_targets",
    "Some outcomes are unknown",
    advice="Find out why they are blank: the scores may not hold for such rows.",
)
def blank_targets(report: Report) -> Observation | None:
    """Rows have no target, other than those too young for one or with no exposure. They are explained but not
    scored. It is a caution from 5% of the rows, or where the blanks could hide a serious bias. Where they
    could explain a bias, that check is inconclusive and this finding takes its severity. It is also serious
    where they could turn a caution on the level into a serious finding."""
    measured(report, "data.unlabelled_rows", "The config names no target column.")
    if not (blank := report.data.options["source"].get("blank_outcome_rows")):
        return None
    share = blank / _audited(report)
    severity: Severity = "caution" if share >= LARGE_SHARE else "note"
    message = (
        f"The outcome is blank in {plural(blank, 'row')} ({percent(share)}), which the scores leave out."
    )
    return Observation(severity, message)


def displaced_findings(report: Report) -> list[Observation]:
    """A remark on `blank_targets` for each method whose own finding the blanks could explain. Such a method
    gives that finding's severity in its option `blanks_displace`."""
    return [
        Observation(severity, "They could explain why predictions miss the outcomes in a part of the data.")
        for result in report.results.values()
        if (severity := result.options.get("blanks_displace"))
    ]


@data_check(
    "duplicate_rows",
    "Rows are repeated",
    advice="Remove copies, or name a column that tells the rows apart in data.id.",
    evidence="data.repeats",
)
def duplicate_rows(report: Report) -> Observation | None:
    """Far more rows repeat an earlier one than coincidence explains. It is a caution where the repeats look
    like copies and are unlike the other rows in outcome, prediction or error, even if they have ids or
    clusters of their own. Otherwise it takes 1% of the rows for a note and, without `data.cluster`, 20% for
    a caution."""
    for row in rows(report, Repeats):
        if row["selective"] and row["rows"] >= max(FEWEST_COPIES, 2.5 * by_chance(row)):
            numbering = listing(f"the {role}" for role in ("id", "cluster") if report.config["data"][role])
            where = "every column read" + f" but {numbering}" * (row["measure"] == "renumbered_rows")
            return Observation(
                "caution",
                f"{plural(row['rows'], 'row')} ({percent(row['rows'] / _audited(report))}) repeat an earlier "
                f"row in {where}. They are not typical of the data, so if they are copies, they bias "
                "the scores.",
            )
    repeated, chance = _beyond_coincidence(report, "duplicate_rows", 2.5)
    if not repeated:
        return None
    share = repeated / _audited(report)
    if report.config["data"]["cluster"]:
        return Observation(
            "note", f"{plural(repeated, 'row')} ({percent(share)}) repeat an earlier row of the same cluster."
        )
    return Observation(
        "caution" if share >= 0.2 and chance < repeated / 5 else "note",
        f"{plural(repeated, 'row')} ({percent(share)}) repeat an earlier row in every column read; if they "
        "are copies, they count twice and the intervals are too narrow.",
    )


@data_check("few_rows", "The audit rests on few rows", advice="Audit on more rows.")
def few_rows(report: Report) -> Observation | None:
    """The data has under 100 rows of positive weight."""
    if (counted := _audited(report) - report.data.options["weightless_rows"]) >= FEW_ROWS:
        return None
    return Observation(
        "caution",
        f"With only {plural(counted, 'row')}, every figure is rough and a real fault could go unseen.",
    )


@check("missing_font", "Some letters cannot be drawn", section="limits", about="explanation")
def missing_font(report: Report) -> Observation | None:
    """No installed font has some letters of the names or levels, so figures and the PDF show boxes for
    them."""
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
    "The audited rows are not new",
    advice="Audit on people or cases that the model was not fitted on.",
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
        raise NotApplicable(f"Each file numbers its own rows in {report.label(columns[0]['column'])}.")
    if not (most := judged[0])["rows"]:
        return None
    share = most["rows"] / _audited(report)
    return Observation(
        "caution" if share >= NOTABLE_SHARE else "note",
        f"In {plural(most['rows'], 'audited row')} ({percent(share)}), {report.label(most['column'])} has a "
        "value that the reference has too; if the model was fitted on that data, its performance here is "
        "flattered.",
        {
            row["column"]: f"The reference has the value of {plural(row['rows'], 'row')} too."
            for row in judged
            if row["rows"]
        },
    )


@data_check(
    "shared_rows",
    "Audited rows are also in the reference data",
    advice="Audit on rows that the model was not fitted on.",
    evidence="data.repeats",
)
def shared_rows(report: Report) -> Observation | None:
    """More rows equal a row of the reference data than coincidence explains, by over 1% of the data.
    Coincidence is judged by how often the reference's own rows match each other. Where the columns are too
    coarse to tell, ids that the two do not share settle it."""
    _needs_reference(report)
    try:
        shared = _beyond_coincidence(report, "shared_rows", 1.5)[0]
    except Inconclusive:
        ids = [row for row in rows(report, SharedIds) if not row["row_numbers"]]
        if not ids or any(row["rows"] for row in ids):
            raise
        shared = 0
    if not shared:
        return None
    return Observation(
        "caution",
        f"{plural(shared, 'audited row')} ({percent(shared / _audited(report))}) also stand in the reference "
        "data; if the model was fitted on that data, its performance here is flattered.",
    )


@data_check(
    "suspect_values",
    "Some numbers are codes, or in another unit",
    advice="Correct them at the source, or list a code under data.missing.",
    evidence="data.suspects",
    used_columns_only=True,
)
def suspect_values(report: Report) -> Observation | None:
    """A number, the target or the exposure holds a code for "missing" such as -999 or -8, or a part of its
    values lies far from the rest or from the reference, as in another unit. A note where a code is rare and
    not far out."""
    found = sorted(rows(report, Suspect), key=lambda row: (not row["clear"], -row["share"]))
    if not found:
        numeric = any(row["kind"] == "numeric" for row in rows(report, Feature))
        if not numeric and not (report.model["task"] == "regression" and report.config["data"]["target"]):
            raise NotApplicable("No column holds numbers.")
        if _audited(report) < FEW_ROWS / 3:
            raise Inconclusive("There are too few rows to tell which values are usual.")
        return None

    def seen(row: Suspect) -> str:
        size = f"{plural(row['count'], 'row')} ({percent(row['share'], 1)})"
        if row["value"] is None:
            return f"is far from its usual value, about {value_text(row['usual'])}, in {size}"
        if row["kind"] == "code":
            return f"is {value_text(row['value'], 12)} in {size}, which looks like a code for “missing”"
        others = "the reference has" if row["kind"] == "outside" else "the others have"
        return (
            f"is about {value_text(row['value'])} in {size}, where {others} about {value_text(row['usual'])}"
        )

    leading = [row for row in found if row["clear"] == found[0]["clear"]]
    # Each column is named once before any is named twice.
    first = {row["column"]: row for row in reversed(leading)}
    leading.sort(key=lambda row: row is not first[row["column"]])
    more = f" The table has {count(len(leading) - 2)} more." if leading[2:] else ""
    return Observation(
        "caution" if found[0]["clear"] else "note",
        "; ".join(f"{report.label(row['column'])} {seen(row)}" for row in leading[:2]) + f".{more}",
        {row["column"]: f"It {seen(row)}." for row in leading[::-1]},
    )
