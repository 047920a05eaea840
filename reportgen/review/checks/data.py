"""Findings about the audited data: signs that it is not what it should be."""

import math
import unicodedata
from typing import Any

from reportgen.results import Report, records
from reportgen.review.check import Observation, check
from reportgen.wording import count, listing, percent, plural, quoted

LEAKING_R2 = 0.95
FEW_ROWS = 100
NOTABLE_SHARE = 0.01
LARGE_SHARE = 0.05


def _features(report: Report) -> list[dict[str, Any]]:
    return records(report.data.tables["features"])


def _rows(report: Report) -> float:
    return report.data.metrics["rows"].value or 0


@check("target_leak", "A feature may give the answer away", section="data")
def target_leak(report: Report) -> Observation | None:
    """One feature alone accounts for at least 95% of the target's variation, measured on rows left out. That
    is often a value recorded after the outcome, which will not be there when the model is used."""
    leaks = {row["feature"]: r2 for row in _features(report) if (r2 := row["target_r2"] or 0) >= LEAKING_R2}
    if not leaks:
        return None
    return Observation(
        "caution",
        f"{listing(map(report.label, leaks))} {'alone accounts' if len(leaks) == 1 else 'each account'} for "
        f"{percent(min(leaks.values()))} or more of the outcome; check that this is known before the outcome "
        "is.",
        {name: f"Alone it accounts for {percent(r2)} of the outcome." for name, r2 in leaks.items()},
    )


@check("likely_id", "An input looks like an identifier", section="data")
def likely_id(report: Report) -> Observation | None:
    """Nearly every row has its own value of a feature, and that value is a text, a counter, or a whole number
    in a column named like an id."""
    names = [row["feature"] for row in _features(report) if row["like_an_id"]]
    if not names:
        return None
    return Observation(
        "caution",
        f"Nearly every row has its own value of {listing(map(report.label, names))}, as with a row number; "
        "what the model learned from that may not carry over to new rows.",
        dict.fromkeys(names, "It looks like an identifier."),
    )


def _beyond_coincidence(report: Report, measure: str) -> int:
    """The rows counted by `measure`, if they are over 1% of the data and well above what chance gives."""
    for row in records(report.data.tables["repeats"]):
        chance = max(row["by_chance"], row["expected"] or 0)
        notable = row["rows"] - chance > max(NOTABLE_SHARE * _rows(report), 4 * math.sqrt(chance))
        if row["measure"] == measure and notable and row["rows"] > min(1.5 * chance, 0.95 * _rows(report)):
            return int(row["rows"])
    return 0


@check("shared_rows", "Audited rows are also in the reference data", section="data")
def shared_rows(report: Report) -> Observation | None:
    """More rows equal a row of the reference data than coincidence explains, by over 1% of the data.
    Coincidence is judged by how often the reference's own rows match each other."""
    if not (rows := _beyond_coincidence(report, "shared_rows")):
        return None
    return Observation(
        "caution",
        f"{plural(rows, 'audited row')} ({percent(rows / _rows(report))}) also stand in the reference data; "
        "if the model was fitted on that data, its performance here is flattered.",
    )


@check("duplicate_rows", "Rows are repeated", section="data")
def duplicate_rows(report: Report) -> Observation | None:
    """More rows repeat an earlier one than in the same data with each column shuffled, by over 1% of the
    data. It is a caution from 20% of the rows, since different people can have the same coarse record."""
    if not (rows := _beyond_coincidence(report, "duplicate_rows")):
        return None
    return Observation(
        "caution" if rows >= 0.2 * _rows(report) else "note",
        f"{plural(rows, 'row')} ({percent(rows / _rows(report))}) repeat an earlier row in every column "
        "read; "
        "if they are copies, they count twice and the intervals are too narrow.",
    )


@check("unseen_levels", "The data has levels that the model never saw", section="data")
def unseen_levels(report: Report) -> Observation | None:
    """Rows hold a level that the model says it was not fitted on. It is a caution from 1% of the rows."""
    unseen = sorted((row for row in _features(report) if row["unseen_rows"]), key=lambda row: -row["unseen"])
    if not unseen:
        return None

    def extent(row: dict[str, Any]) -> str:
        example = "" if row["value_unseen"] is None else f", such as {quoted(row['value_unseen'])}"
        return plural(row["unseen_rows"], "row") + example

    places = listing((f"{report.label(row['feature'])} ({extent(row)})" for row in unseen), most=3)
    return Observation(
        "caution" if unseen[0]["unseen"] >= NOTABLE_SHARE else "note",
        f"The model was not fitted on some levels of {places}, so it can only guess at them.",
        {row["feature"]: f"Levels that the model never saw: {extent(row)}." for row in unseen},
    )


@check("blank_targets", "Some outcomes are unknown", section="data")
def blank_targets(report: Report) -> Observation | None:
    """Rows have no target. They are explained but not scored. It is a caution from 5% of the rows."""
    metric = report.data.metrics.get("unlabelled_rows")
    if metric is None or not metric.value:
        return None
    share = metric.value / _rows(report)
    return Observation(
        "caution" if share >= LARGE_SHARE else "note",
        f"The outcome is blank in {plural(metric.value, 'row')} ({percent(share)}), which the scores leave "
        "out.",
    )


@check("few_rows", "The audit rests on few rows", section="data")
def few_rows(report: Report) -> Observation | None:
    """The data has under 100 rows."""
    if _rows(report) >= FEW_ROWS:
        return None
    return Observation(
        "caution",
        f"With only {plural(_rows(report), 'row')}, every figure is rough and a real fault could go unseen.",
    )


@check("constant_features", "Some inputs never vary", section="data")
def constant_features(report: Report) -> Observation | None:
    """A feature has one value, or none, in every row, so the audit cannot show what the model does with it.
    It is a caution where the feature is missing throughout."""
    constant = [row for row in _features(report) if row["distinct"] == 1]
    if not constant:
        return None
    empty = [row["feature"] for row in constant if row["missing"] > 0]
    names = [row["feature"] for row in constant]
    blank = f" ({listing(map(report.label, empty))}: always missing)" if empty else ""
    return Observation(
        "caution" if empty else "note",
        f"Every row has the same value of {listing(map(report.label, names))}{blank}, so this audit cannot "
        "show "
        f"how the model responds to {'them' if names[1:] else 'it'}.",
        dict.fromkeys(names, "It is the same in every row."),
    )


@check("missing_font", "Some letters cannot be drawn", section="limits")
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
