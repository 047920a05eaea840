"""Permutation feature importance: which features the model relies on."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from reportgen.methods.importance import LOSS_LABELS
from reportgen.methods.importance.tables import Importance
from reportgen.plugin import (
    PERCENT,
    Axis,
    Chart,
    Column,
    NumberFormat,
    Panel,
    Report,
    Series,
    Table,
    Text,
    frame,
)
from reportgen.plugin.wording import decimals_for

MOST_DRAWN = 20
MOST_TABULATED = 100
MOST_DRIVERS = 5
MOST_NAMED = 4
# A feature is largely redundant if its conditional importance is under this share of its importance.
REPLACEABLE = 0.6
MEASURES = ("features", "ratio", "difference", "conditional_difference", "share")


@dataclass(frozen=True)
class ImportanceView:
    loss: str
    # Without a loss before shuffling there is no ratio, and the difference is drawn.
    uses_ratio: bool
    # The label and the importance of the first feature whose importance is significantly above 0.
    top: tuple[str, float] | None
    # The labels of the features that clearly lead and of those that come next, where they are few.
    leaders: list[str]
    runners_up: list[str]
    # For each leading feature that is largely redundant, its conditional importance as a share.
    replaceable: list[tuple[str, float]]
    # The numbers of single features, of those not significant, and of features and groups together.
    features: int
    unclear: int
    total: int
    drawn: int
    longest_bar: str
    has_conditional: bool
    has_reference: bool
    has_unrealistic: bool
    # Whether the table is the evidence for a rule.
    is_judged: bool
    chart: Chart
    table: Table


def build(report: Report) -> ImportanceView | None:
    table = _importances(report)
    if table.empty:
        return None
    loss = LOSS_LABELS[report.results["importance"].options["loss"]]
    measure = "ratio" if table["ratio"].notna().all() else "difference"
    features = table[~table["group"]]
    clear = features[features["difference_lower"] > 0]
    leaders, runners_up, *_ = [list(tier["label"]) for tier in _tiers(features)] + [[], []]
    has_unrealistic = bool((table["unrealistic"].head(MOST_TABULATED) > 0).any())
    chart = _chart(table.head(MOST_DRAWN), measure, loss)
    return ImportanceView(
        loss=loss,
        uses_ratio=measure == "ratio",
        top=next(zip(clear["label"], clear[measure], strict=True), None),
        leaders=leaders if len(leaders) <= MOST_NAMED else [],
        runners_up=runners_up if len(leaders + runners_up) <= MOST_NAMED + 1 else [],
        replaceable=_replaceable(clear.head(MOST_DRIVERS)) if "conditional_difference" in table else [],
        features=len(features),
        unclear=int((features["difference_lower"] <= 0).sum()),
        total=len(table),
        drawn=min(len(table), MOST_DRAWN),
        longest_bar=table["label"].iloc[0],
        has_conditional="conditional_difference" in table,
        has_reference=len(chart.panels) > 1,
        has_unrealistic=has_unrealistic,
        is_judged=any(verdict.section == "importance" for verdict in report.verdicts),
        chart=chart,
        table=_table(report, table, has_unrealistic),
    )


def drivers(report: Report) -> list[tuple[str, float]]:
    """The leading features with their shares, as far as they stand apart from the rest."""
    table = _importances(report)
    leading: list[tuple[str, float]] = []
    for tier in _tiers(table[~table["group"]]):
        if len(leading) + len(tier) > MOST_DRIVERS:
            break
        leading += zip(tier["feature"], tier["share"], strict=True)
    return [(name, share) for name, share in leading if share > 0]


def _importances(report: Report) -> pd.DataFrame:
    """The stored table with a column of labels, and NaN for every missing number."""
    table = frame(report, Importance)
    table = table.astype(dict.fromkeys(table, float) | {"feature": object, "group": bool})
    labels = table["feature"].map(report.label)
    return table.assign(label=labels.mask(table["group"], labels + " (group)"))


def _tiers(features: pd.DataFrame) -> list[pd.DataFrame]:
    """The significant features, cut wherever all before are significantly above all that follow."""
    value, lower, upper = features[["difference", "difference_lower", "difference_upper"]].to_numpy().T
    tiers, start = [], 0
    for end in range(1, len(features) + 1):
        if not lower[end - 1] > 0:
            break
        margins = np.hypot((value - lower)[start:end, None], (upper - value)[end:])
        if (value[start:end, None] - value[end:] > margins).all():
            tiers.append(features.iloc[start:end])
            start = end
    return tiers


def _replaceable(leading: pd.DataFrame) -> list[tuple[str, float]]:
    kept = leading["conditional_difference"].clip(lower=0) / leading["difference"]
    is_lower = leading["conditional_difference_upper"] < leading["difference_lower"]
    return list(kept.set_axis(leading["label"])[list(is_lower & (kept < REPLACEABLE))].items())


def _chart(table: pd.DataFrame, measure: str, loss: str) -> Chart:
    """The reference has a scale of its own, as importance runs far higher on a model's training data."""
    sign = "÷" if measure == "ratio" else "−"
    keys, values = Axis("Feature"), Axis(f"Permutation importance ({loss} after shuffling {sign} before)")
    bars = partial(Series.of, table=table, keys="label", mark="bars", baseline=float(measure == "ratio"))
    audited = [bars("Permutation importance", values=measure, look="pale")]
    if f"conditional_{measure}" in table:
        audited.append(bars("Conditional importance", values=f"conditional_{measure}", look=1))
    has_reference = f"reference_{measure}" in table and table[f"reference_{measure}"].notna().any()
    panels = [Panel("Audited data" if has_reference else "", keys, values, audited, "rows", width=1.5)]
    if has_reference:
        reference = [
            bars("Permutation importance in the reference data", values=f"reference_{measure}", look="grey")
        ]
        panels.append(Panel("Reference data", keys, values, reference, "rows"))
    return Chart(panels, tuple(f"importance.{name}" for name in ("loss", *MEASURES)))


def _table(report: Report, table: pd.DataFrame, has_unrealistic: bool) -> Table:
    difference = NumberFormat(decimals=max(decimals_for(table["difference"].abs().max(), 3), 0))
    conditional = Column("Conditional", "conditional_difference", difference)
    return Table.of(
        table.head(MOST_TABULATED),
        Column("Feature", lambda row: row["label"] if row["group"] else Text.feature(report, row["feature"])),
        Column("Ratio", "ratio"),
        Column("Difference", "difference", difference),
        conditional if "conditional_difference" in table else None,
        Column("Share", "share", PERCENT),
        Column("Unrealistic", "unrealistic", NumberFormat("percent", 0)) if has_unrealistic else None,
        row_evidence=lambda row: [f"importance.{name}.{row['feature']}" for name in MEASURES],
    )
