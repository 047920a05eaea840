"""The section on drift, and its appendix."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import Any

import pandas as pd

from reportgen.methods.drift import LARGE_PSI, MODERATE_PSI, tables
from reportgen.methods.drift.checks import is_harmless
from reportgen.methods.drift.tables import Feature, has_shifted
from reportgen.plugin import (
    COUNT,
    PERCENT,
    Axis,
    Cell,
    Chart,
    Column,
    Guide,
    Headline,
    Metric,
    NumberFormat,
    Panel,
    Report,
    Series,
    Table,
    Text,
    frame,
    rows,
)
from reportgen.plugin.wording import count, percent

MOST_RANKED = 15
MOST_TABULATED = 60
MOST_BANDS = 11
STEADY_BESIDE = 3
PANELS_ACROSS = 3
# The table and the metrics for which a feature's row is the evidence.
FEATURE_PLACES = [f"drift.{name}" for name in ("features", "psi", "missing_change", "new_levels")]
TWO_DECIMALS, THREE_DECIMALS = NumberFormat(decimals=2), NumberFormat(decimals=3)


@dataclass(frozen=True)
class OutputDrift:
    """The drift of the predictions or of the target."""

    subject: str
    psi: float
    # A rate can shift, as from 3% to 5%, with no change that the PSI or a chart of shares would show.
    by_rate_alone: bool


@dataclass(frozen=True)
class LossChange:
    """How the loss has changed from the reference, and why."""

    row: tables.Performance
    # Whether the whole change is beyond chance.
    is_sure: bool
    # Of "mix" and "relation", those that are beyond chance. None where the samples overlap too little.
    sure_parts: list[str] | None
    # Empty where neither the data nor the loss has moved.
    table: Table
    # Whether it is printed: there is drift, a rule on it, or a real change that overfitting cannot explain.
    matters: bool


@dataclass(frozen=True)
class DriftView:
    sample_rows: dict[str, int]
    # With a window: its span and dates, and the rows whose outcomes were used.
    newest: dict[str, Any] | None
    features: int
    shifted_features: int
    # The label of the feature with the largest PSI, and that PSI.
    largest_psi: tuple[str, float] | None
    unmeasured: list[str]
    shifted_outputs: list[OutputDrift]
    steady_outputs: list[OutputDrift]
    joint_auc: float | None
    has_importance: bool
    ranking: Chart | None
    ranked_features: int
    # Each chart with the titles of its panels.
    distributions: list[tuple[Chart, list[str]]]
    rates: Table
    pairs: Table
    carriers: Table
    table: Table
    unlisted_features: int
    # Where no feature has drifted: the rows that a rule or a finding cites, which alone are printed.
    excerpt: Table
    loss_change: LossChange | None
    # Where performance holds: the most of the loss that a correction could remove, if that was measured.
    most_correctable: float | None


def build(report: Report) -> DriftView:
    features, metrics = rows(report, Feature), report.metrics
    shares = {row["feature"]: metrics.get(f"importance.share.{row['feature']}") for row in features}
    importance = {name: share.value for name, share in shares.items() if share and share.value is not None}
    features.sort(key=lambda row: _priority(row, importance), reverse=True)
    shifted = [row["feature"] for row in features if has_shifted(row)]
    ranked = features[: min(len(shifted) + STEADY_BESIDE, MOST_RANKED)]
    found = {finding.code for finding in report.findings}
    rates = rows(report, tables.Rate)[:MOST_BANDS] if "target_drift" in found else []
    outputs = [
        OutputDrift(row["subject"], psi, row["subject"] == "target" and bool(rates) and psi < MODERATE_PSI)
        for row in rows(report, tables.Output)
        if (psi := row["psi"].value) is not None
    ]
    moved = [output for output in outputs if f"{output.subject}_drift" in found]
    # What moved is drawn, up to the report's limit; where nothing did, the predictions and outcomes are.
    drawn = [
        output.subject for output in (moved if moved or shifted else outputs) if not output.by_rate_alone
    ]
    performance = next(iter(rows(report, tables.Performance, optional=True)), None)
    unused = report.model.get("unused_columns", ())
    cited = _cited(report)
    listed = [row for at, row in enumerate(features) if at < MOST_TABULATED or row["feature"] in cited]
    largest = max(features, key=lambda row: row["psi"].value or 0, default=None)
    excerpt = [] if shifted else [row for row in features if row["feature"] in cited]
    holds = is_harmless(
        report, [row for row in features if has_shifted(row) and row["feature"] not in unused]
    )
    return DriftView(
        sample_rows={row["sample"]: row["count"] for row in rows(report, tables.Sample)},
        newest=report.results["drift"].options.get("newest"),
        features=len(features),
        shifted_features=len(shifted),
        largest_psi=(report.label(largest["feature"]), largest["psi"].value)
        if largest and largest["psi"].value is not None
        else None,
        unmeasured=[report.label(row["feature"]) for row in features if row["psi"].value is None],
        shifted_outputs=moved,
        steady_outputs=[output for output in outputs if output not in moved],
        joint_auc=metrics.get("drift.joint_auc", Metric(None)).value,
        has_importance=bool(importance),
        ranking=_ranking(report, ranked, importance) if shifted else None,
        ranked_features=len(ranked),
        distributions=_distributions(report, drawn, shifted[: report.config["report"]["panels"]]),
        rates=_rate_table(report, rates),
        pairs=Table.of(
            filter(has_shifted, rows(report, tables.Pair)),
            Column.feature(report, "feature_1"),
            Column.feature(report, "feature_2", "Paired with"),
            Column("Reference association", "reference_association", TWO_DECIMALS),
            Column("Audited association", "current_association", TWO_DECIMALS),
            Column("PSI of the pair", "psi", TWO_DECIMALS),
            evidence=["drift.pairs"],
        ),
        carriers=Table.of(
            rows(report, tables.Carrier),
            Column.feature(report),
            Column("Fall in ROC AUC when permuted", "auc_fall", THREE_DECIMALS),
            evidence=["drift.pairs", "drift.carriers"],
        ),
        table=_feature_table(report, listed, importance if shifted else {}),
        unlisted_features=len(features) - len(listed),
        excerpt=_feature_table(report, excerpt, {}),
        loss_change=performance and _loss_change(report, performance, bool(shifted or moved)),
        most_correctable=performance["correctable"].upper if performance and holds else None,
    )


def _cited(report: Report) -> set[str]:
    """The features whose row is evidence: for a finding, as a rule's worst case, or as a breach of a rule."""
    judged = {
        part.get("metric")
        for verdict in report.verdicts
        for at, part in enumerate(verdict.checks)
        if at == 0 or part["outcome"] != "pass"
    }
    subjects = {
        name for found in report.findings if found.evidence == "drift.features" for name in found.subjects
    }
    return subjects | {
        name
        for name in report.features
        if not judged.isdisjoint(f"{place}.{name}" for place in FEATURE_PLACES)
    }


def _loss_change(report: Report, row: tables.Performance, has_moved: bool) -> LossChange | None:
    def is_sure(change: Metric) -> bool:
        return (change.lower or 0) > 0 or (change.upper or 0) < 0

    if row["total"].value is None:
        return None
    parts = {"mix": row["mix"], "relation": row["relation"]}
    is_split = row["mix"].value is not None
    rest = "Concept drift" + ("" if row["held_out"] else ", or overfitting")
    listed = {"Covariate shift": row["mix"], rest: row["relation"], "Total": row["total"]}
    has_rule = any(metric.startswith("drift.loss_change") for metric in report.judged_metrics)
    table = Table.of(
        listed.items() if is_split and (has_moved or is_sure(row["total"])) else [],
        Column("Due to", lambda part: part[0]),
        Column(f"Change in {row['loss']}", lambda part: part[1], NumberFormat(signed=True)),
        evidence=["drift.performance"],
    )
    return LossChange(
        row,
        is_sure(row["total"]),
        [name for name in parts if is_sure(parts[name])] if is_split else None,
        table,
        has_moved or has_rule or (row["held_out"] and is_sure(row["total"])),
    )


def _priority(row: Feature, importance: dict[str, float]) -> tuple[float, ...]:
    """Shifted features rank highest, then those with a slight but real change; each set by importance.

    Importances that differ by under a point are as good as tied.
    """
    share = round(importance.get(row["feature"], -1), 2)
    return has_shifted(row), row["beyond_chance"], share, row["psi"].value or 0


def _ranking(report: Report, features: list[Feature], importance: dict[str, float]) -> Chart:
    labels, shifted = [report.label(row["feature"]) for row in features], list(map(has_shifted, features))
    psi, lower, upper = zip(*(astuple(row["psi"]) for row in features), strict=True)
    drift = Series("", labels, psi, lower, upper, "bars", "pale", shifted)
    limits = [Guide(MODERATE_PSI, limit=True), Guide(LARGE_PSI, limit=True)]
    panels = [Panel("Drift (PSI)", Axis("Feature"), Axis(), [drift], "rows", limits)]
    if importance:
        shares = Series(
            "",
            labels,
            [importance.get(row["feature"]) for row in features],
            mark="bars",
            look="pale",
            highlighted=shifted,
        )
        panels.append(
            Panel("Share of permutation importance", Axis("Feature"), Axis("", PERCENT), [shares], "rows")
        )
    return Chart(panels, ("feature_drift",))


def _distributions(report: Report, subjects: list[str], features: list[str]) -> list[tuple[Chart, list[str]]]:
    predicted = "Predicted class" if report.model["task"] == "multiclass" else "Prediction"
    titles = {"prediction": predicted, "target": "Target"}
    outputs, inputs = frame(report, tables.OutputBand), frame(report, tables.Band)
    outputs = outputs.assign(band=outputs["band"].map(report.class_name))
    panels = [_paired_bars(report, titles[name], outputs[outputs["subject"] == name]) for name in subjects]
    panels += [
        _paired_bars(report, report.label(name), inputs[inputs["feature"] == name]) for name in features
    ]
    lines = (panels[start : start + PANELS_ACROSS] for start in range(0, len(panels), PANELS_ACROSS))
    return [(Chart(line), [panel.title for panel in line]) for line in lines]


def _paired_bars(report: Report, title: str, bands: pd.DataFrame) -> Panel:
    """One column's bands. Of too many, those that differ least or are smallest are merged."""
    if len(bands) > MOST_BANDS + 1:
        interest = (bands["current"] - bands["reference"]).abs() + bands["current"] / 4
        kept = interest.rank(ascending=False, method="first") < MOST_BANDS
        rest = bands.loc[~kept, ["reference", "current"]].sum()
        bands = pd.concat([bands[kept], pd.DataFrame([{"band": "(all others)", **rest}])])
    before = Series.of("Reference", bands, "band", "reference", mark="bars", look="grey")
    after = Series.of("Audited", bands, "band", "current", mark="bars")
    shares = Axis(f"Share of {report.unit.many}", PERCENT)
    return Panel(title, Axis("Band or category"), shares, [before, after], "rows")


def _rate_table(report: Report, rates: list[tables.Rate]) -> Table:
    regression = report.model["task"] == "regression"
    name, style = (report.label, NumberFormat()) if regression else (report.class_name, PERCENT)
    return Table.of(
        rates,
        Column("Outcome", lambda row: name(row["output"])),
        Column("Reference", "reference", style),
        Column("Audited", "current", style),
        Column("Ratio", "ratio", TWO_DECIMALS),
        evidence=["drift.rates"],
    )


def _feature_table(report: Report, features: list[Feature], importance: dict[str, float]) -> Table:
    def name(row: Feature) -> Cell:
        badge = Text("Stuck" if row["stuck"] else "Drifted", "caution") if has_shifted(row) else None
        return Cell.of(Text.feature(report, row["feature"]), badge)

    def share(title: str, field: str) -> Column:
        return Column(
            title, lambda row: Cell.of(row[field], shown_as=None if row[field] else "none"), PERCENT
        )

    def new_levels(row: Feature) -> Cell | None:
        if not row["new_levels"]:
            return None if row["kind"] == "numeric" else Cell.of(0, shown_as="none")
        return Cell.of(row["new_levels"], f"({percent(row['new_share'].value, 1)})")

    has_missing = any(row["reference_missing"] or row["current_missing"] for row in features)
    has_new_levels = any(row["new_levels"] for row in features)
    return Table.of(
        features,
        Column("Feature", name),
        Column("PSI", "psi", THREE_DECIMALS),
        Column("Adjusted p-value", lambda row: Cell.p_value(row["adjusted_p_value"])),
        share("Missing, reference", "reference_missing") if has_missing else None,
        share("Missing, audited", "current_missing") if has_missing else None,
        Column("New categories (share)", new_levels, COUNT) if has_new_levels else None,
        Column("Importance", lambda row: importance.get(row["feature"]), NumberFormat("percent", 0))
        if importance
        else None,
        evidence=FEATURE_PLACES,
        row_evidence=lambda row: [f"{place}.{row['feature']}" for place in FEATURE_PLACES],
    )


def headlines(report: Report) -> Iterator[Headline]:
    if features := rows(report, Feature):
        unmeasured = sum(row["psi"].value is None for row in features)
        detail = f"{count(unmeasured)} could not be measured" if unmeasured else "against the reference data"
        if not unmeasured and (newest := report.results["drift"].options.get("newest")):
            detail = f"in the newest {report.unit.count(newest['rows'])}"
        value = f"{count(sum(map(has_shifted, features)))} of {count(len(features))}"
        yield Headline("Features that drifted", value, detail, "drift.psi", prominence="key")
