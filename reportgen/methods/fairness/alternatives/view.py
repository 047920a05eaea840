"""The part of the section on fairness that shows the search."""

from dataclasses import dataclass
from itertools import count
from typing import Literal

from reportgen.methods.fairness.alternatives import MARGIN, MATERIAL_GAIN
from reportgen.methods.fairness.alternatives.tables import Alternative, Carrier, Facts
from reportgen.methods.fairness.alternatives.verdict import (
    FITTING_NOISE,
    Answer,
    Verdict,
    candidate_label,
    harmed_groups,
    has_higher_bad_rate,
    is_no_worse,
    is_worse,
    verdicts,
)
from reportgen.plugin import (
    PERCENT,
    Axis,
    Cell,
    Chart,
    Column,
    Metric,
    NumberFormat,
    Panel,
    Report,
    Series,
    Table,
    Text,
    rows,
)
from reportgen.plugin.wording import listing

RATIO, AUC = NumberFormat(decimals=2), NumberFormat(decimals=3)
RATIO_CHANGE, AUC_CHANGE = NumberFormat(decimals=2, signed=True), NumberFormat(decimals=3, signed=True)
POINTS = NumberFormat("points", signed=True)
# The place of the ink's colour among a chart's looks, which is kept for the model.
BLACK = 4
UNEXPLAINED = "None of these: the gap at equal inputs"

Look = int | Literal["pale", "grey", "black"]


@dataclass(frozen=True)
class Sentence:
    """What the sentence on one attribute is made of. The changes are the chosen candidate's, as texts."""

    label: str
    answer: Answer
    is_equal: bool
    model: Alternative | None = None
    chosen: Alternative | None = None
    candidate: str = ""
    roc_auc_change: str = ""
    bad_rate_change: str = ""
    # Empty where it is much the same as the change from the model.
    input_effect: str = ""
    # Whether dropping the inputs is shown to be free, whatever the refit loses against the model.
    input_is_needless: bool = False
    has_higher_bad_rate: bool = False
    harmed: str = ""
    # The candidates that were not chosen, yet are fairer on the reporting rows.
    others: str = ""


@dataclass(frozen=True)
class AlternativesView:
    # Why there was no search; then all the rest is empty.
    obstacle: str | None
    facts: Facts | None = None
    sentences: tuple[Sentence, ...] = ()
    chart: Chart | None = None
    # Each table with the label of its attribute.
    tables: tuple[tuple[Table, str], ...] = ()
    carriers: Table | None = None
    has_challenger: bool = False
    is_reduced: bool = False
    # Why a fairer candidate at no cost is not ruled out, where that is so.
    doubt: str = ""
    margin: float = MARGIN
    material_gain: float = MATERIAL_GAIN


def alternatives_view(report: Report) -> AlternativesView | None:
    options = report.results["fairness"].options
    if not options["search"]:
        return options["no_search"] and AlternativesView(options["no_search"])
    every = verdicts(report)
    shown = [verdict for verdict in every if verdict.alternatives]
    carriers = Table.of(
        rows(report, Carrier),
        Column("Attribute", lambda row: report.label(row["attribute"])),
        Column(
            "Feature", lambda row: Text.feature(report, row["feature"]) if row["feature"] else UNEXPLAINED
        ),
        Column("Share", "share", NumberFormat("percent", 0)),
        evidence=["fairness.carriers"],
    )
    looks = _looks(report, shown)
    panels = [_panel(report, verdict, looks) for verdict in shown]
    return AlternativesView(
        obstacle=None,
        facts=options["search"],
        sentences=tuple(_sentence(report, verdict, options["search"]) for verdict in every),
        chart=Chart(panels, ("fairness.alternatives",), across=min(len(panels), 3), height=1.5),
        tables=tuple((_table(report, verdict), verdict.label) for verdict in shown),
        carriers=carriers,
        has_challenger=any(row["kind"] == "challenger" for row in rows(report, Alternative)),
        is_reduced="fairness" in report.provenance.get("reductions", {}),
        doubt=next(
            (
                each.reason
                for each in report.checks
                if (each.code, each.status) == ("fairer_alternative", "inconclusive")
            ),
            "",
        ),
    )


def _sentence(report: Report, verdict: Verdict, facts: Facts) -> Sentence:
    if (row := verdict.chosen) is None:
        return Sentence(verdict.label, verdict.answer(facts), verdict.is_equal)
    is_same_cost = abs((row["input_effect"].value or 0) - (row["roc_auc_change"].value or 0)) < FITTING_NOISE
    return Sentence(
        verdict.label,
        verdict.answer(facts),
        verdict.is_equal,
        verdict.model,
        row,
        candidate_label(report, row, in_full=True),
        _with_interval(row["roc_auc_change"], AUC_CHANGE),
        _with_interval(row["bad_rate_change"], POINTS, " percentage points"),
        "" if is_same_cost else _with_interval(row["input_effect"], AUC_CHANGE),
        is_no_worse(row["input_effect"]) and not is_worse(row["input_effect"]),
        has_higher_bad_rate(row),
        harmed_groups(report, verdict),
        listing(
            (
                f"the {candidate_label(report, each)}"
                for each in verdict.alternatives
                if each["fairer"] and not each["chosen"]
            ),
            2,
        ),
    )


def _with_interval(change: Metric, style: NumberFormat, unit: str = "") -> str:
    value, interval = style.texts(change)
    return "" if change.value is None else value + unit + (interval and f" ({interval})")


def _name(report: Report, row: Alternative) -> str:
    label = candidate_label(report, row)
    return label[0].upper() + label[1:]


def _looks(report: Report, verdicts: list[Verdict]) -> dict[str, tuple[Look, str]]:
    """Each candidate's look, and its name in the legend. The refits that were not chosen share theirs."""
    every = [row for verdict in verdicts for row in verdict.alternatives]
    notable = {row["candidate"] for row in every if row["chosen"]}
    colours = (look for look in count() if look % Series.MOST_DISTINCT != BLACK)
    looks: dict[str, tuple[Look, str]] = {}
    for name, row in {row["candidate"]: row for row in every}.items():
        if row["kind"] == "model":
            looks[name] = "black", "Model"
        elif row["kind"] == "cutoff":
            looks[name] = "grey", "Other cut-offs"
        elif row["kind"] == "refit" and name not in notable:
            looks[name] = "pale", "Other refits"
        else:
            label = _name(report, row)
            also = (
                "Also without"
                if report.results["fairness"].options["search"]["model_protected"]
                else "Without"
            )
            looks[name] = next(colours), label.replace("Benchmark without", also, row["kind"] == "refit")
    return looks


def _panel(report: Report, verdict: Verdict, looks: dict[str, tuple[Look, str]]) -> Panel:
    def point(row: Alternative) -> Series:
        ratio, auc, (look, legend) = row["impact_ratio"], row["roc_auc"], looks[row["candidate"]]
        lower, upper = ([ratio.value if end is None else end] for end in (ratio.lower, ratio.upper))
        numbers = [ratio.value], [auc.value], [auc.lower], [auc.upper]
        return Series(
            _name(report, row), *numbers, "points", look, legend=legend, key_lower=lower, key_upper=upper
        )

    series = [point(row) for row in verdict.alternatives if row["impact_ratio"].value is not None]
    # Later points are drawn over earlier ones.
    series.sort(key=lambda each: {"pale": 0, "grey": 1, "black": 3}.get(str(each.look), 2))
    return Panel(f"By {verdict.label}", Axis("Impact ratio", RATIO), Axis("ROC AUC", AUC), series)


def _table(report: Report, verdict: Verdict) -> Table:
    def change(field: str, title: str, style: NumberFormat) -> Column:
        return Column(title, lambda row: Cell() if row[field].value is None else row[field], style)

    metrics = [f"fairness.alternative_{name}.{verdict.attribute}" for name in ("gain", "cost")]
    return Table.of(
        verdict.alternatives,
        Column("Candidate", lambda row: Cell.of(_name(report, row), strong=row["chosen"])),
        Column("Accepted", "accepted_share", PERCENT),
        Column("Impact ratio", "impact_ratio", RATIO),
        change("impact_ratio_change", "Change in ratio", RATIO_CHANGE),
        change("pair_change", "For the same two groups", RATIO_CHANGE),
        Column("ROC AUC", "roc_auc", AUC),
        change("roc_auc_change", "Change in ROC AUC", AUC_CHANGE),
        change("bad_rate_change", "Change in bad rate", POINTS),
        evidence=["fairness.alternative_harms"],
        row_evidence=lambda row: metrics * row["chosen"],
    )
