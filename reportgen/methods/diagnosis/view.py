"""What each correction gains, and the features and the segment that are at fault."""

from dataclasses import dataclass
from itertools import zip_longest

from reportgen.methods.diagnosis.tables import Gain
from reportgen.methods.diagnosis.view_charts import EffectFigure, SuspectFigure, effect_figure, suspect_figure
from reportgen.plugin import PERCENT, Cell, Column, Metric, Report, Table, Text, rows
from reportgen.plugin.wording import gain_text

MOST_LISTED_INPUTS, MOST_PRINTED_FIGURES = 3, 3
# The opening sentence names the simplest correction that has this share of the best gain.
NEARLY_BEST = 0.9


@dataclass(frozen=True)
class DiagnosisView:
    # What was corrected, each as a phrase.
    tried: list[str]
    # The simplest correction that does about as well as any, or None if no gain is significant.
    leading: str | None
    # Its gain in words, or else the best gain.
    gain: str
    # Whether some gain is significant. With no `leading` correction, it cannot be told from a
    # recalibration's.
    has_real_gain: bool
    # Whether a finding below quotes that same gain.
    is_advised: bool
    # Whether any finding quotes a correction's gain as its remedy.
    backs_remedy: bool
    ladder: Table
    # Every correction, where `ladder` leaves some out.
    whole_ladder: Table | None
    has_further: bool
    has_negative: bool
    printed: list[EffectFigure]
    on_screen: list[EffectFigure]
    suspect: SuspectFigure | None


def build(report: Report) -> DiagnosisView | None:
    if not (gains := rows(report, Gain)):
        return None
    grave, slight = _named_inputs(report)
    inputs = [row["feature"] for row in gains if _is_input(report, row)]
    listed = {*inputs[:MOST_LISTED_INPUTS], *grave}
    leading, best = _leading(gains, grave), max(gains, key=lambda row: row["gain"].value or 0)
    short = [row for row in gains if not _is_input(report, row) or row["feature"] in listed or row is best]
    figures = [effect_figure(report, name) for name in (*grave, *slight)]
    printed = min(len(grave), MOST_PRINTED_FIGURES)
    return DiagnosisView(
        tried=_tried(report, gains),
        leading=leading and _subject(report, leading),
        gain=gain_text((leading or best)["gain"]),
        has_real_gain=any(_is_beyond_chance(row["gain"]) for row in gains),
        is_advised=leading is not None
        and any(found.section == "diagnosis" and found.gain == leading["gain"] for found in report.findings),
        backs_remedy=any(found.gain == row["gain"] for found in report.findings for row in gains),
        ladder=_table(report, short, ("diagnosis.remedies",)),
        whole_ladder=_table(report, gains) if len(short) < len(gains) else None,
        has_further=_has_further(gains),
        has_negative=any((row[field].value or 0) < 0 for row in short for field in ("gain", "further")),
        printed=figures[:printed],
        on_screen=figures[printed:],
        suspect=suspect_figure(report),
    )


def _named_inputs(report: Report) -> tuple[list[str], list[str]]:
    """The inputs that cautions or worse name, each finding's first one first; and those of the notes."""
    findings = [finding for finding in report.findings if finding.evidence == "diagnosis.effects"]
    in_turn = zip_longest(*(finding.subjects for finding in findings if finding.severity != "note"))
    grave = dict.fromkeys(name for names in in_turn for name in names if name is not None)
    named = dict.fromkeys(name for finding in findings for name in finding.subjects)
    return list(grave), [name for name in named if name not in grave]


def _is_input(report: Report, row: Gain) -> bool:
    """Whether it corrects an input's effect. The date's correction is stored as a feature's too."""
    return row["remedy"] == "feature" and row["feature"] != report.config["data"]["timestamp"]


def _is_beyond_chance(gain: Metric) -> bool:
    return (gain.lower or 0) > 0


def _leading(gains: list[Gain], named: list[str]) -> Gain | None:
    """The table has the simplest first. None gets the credit for the recalibration that it includes."""
    real = [row for row in gains if _is_beyond_chance(row["gain"])]
    real = [row for row in real if not row["feature"] or _is_beyond_chance(row["further"])]
    enough = NEARLY_BEST * max((row["gain"].value or 0 for row in real), default=0)
    near = [row for row in real if (row["gain"].value or 0) >= enough]
    # Of inputs that do about equally well, that which a finding names is the likelier cause.
    return min(near, key=lambda row: row["feature"] is not None and row["feature"] not in named, default=None)


def _tried(report: Report, gains: list[Gain]) -> list[str]:
    inputs = [row for row in gains if _is_input(report, row)]
    others = {row["remedy"] for row in gains if not _is_input(report, row)}
    phrases = {
        "the intercept": "level" in others,
        "the slope": "recalibration" in others,
        f"the effect of each of {len(inputs)} features": len(inputs) > 1,
        "the effect of one feature": len(inputs) == 1,
        "change over time": "feature" in others,
        "one segment": "segment" in others,
    }
    return [phrase for phrase, was_tried in phrases.items() if was_tried]


def _subject(report: Report, row: Gain) -> str:
    """What a correction changes."""
    if _is_input(report, row):
        return f"the effect of {report.label(str(row['feature']))}"
    return {
        "level": "the calibration intercept",
        "recalibration": "the calibration intercept and slope",
        "feature": "the calibration over time",
        "segment": f"the segment where {row['segment']}",
    }[row["remedy"]]


def _has_further(gains: list[Gain]) -> bool:
    """Scores that are no probabilities are calibrated beforehand, so their table needs only one gain."""
    return any(row["remedy"] == "recalibration" for row in gains) and any(row["feature"] for row in gains)


def _table(report: Report, gains: list[Gain], evidence: tuple[str, ...] = ()) -> Table:
    def name(row: Gain) -> Cell:
        if _is_input(report, row):
            return Cell.of("The effect of", Text.feature(report, str(row["feature"])))
        subject = _subject(report, row)
        return Cell.of(subject[0].upper() + subject[1:])

    best = report.metrics["diagnosis.gain"]
    further = Column("Beyond a recalibration", lambda row: row["further"] if row["feature"] else "", PERCENT)
    return Table.of(
        gains,
        Column("What is corrected", name, ordered=True),
        Column("Loss reduction", "gain", PERCENT),
        further if _has_further(gains) else None,
        evidence=evidence,
        row_evidence=lambda row: ["diagnosis.gain"] if row["gain"] == best else [],
    )
