"""The reasons for refusal by group, from the tables that `shapley` stores, if it ran."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from reportgen.methods.fairness.tables import Attribute
from reportgen.plugin import COUNT, Cell, Column, Metric, NumberFormat, Report, Row, Table, Text

MOST_GROUPS, MOST_REASONS = 5, 6
SHARE = NumberFormat("percent", decimals=0)


@dataclass(frozen=True)
class Difference:
    """The principal reason that differs most, with its two shares. One that is withheld is None."""

    reason: str
    high_group: str
    high: float | None
    low_group: str
    low: float | None


@dataclass(frozen=True)
class AttributeReasons:
    label: str
    # The groups that have enough refusals.
    groups: int
    difference: Difference | None
    table: Table | None
    # The size of a group's sample of refusals; 0 where every refusal counts.
    sampled: int
    has_withheld: bool
    # Whether the table lacks some of the attribute's groups, and some of the stored reasons.
    lacks_groups: bool
    lacks_reasons: bool


@dataclass(frozen=True)
class ReasonsView:
    attributes: list[AttributeReasons]
    # Why there are none. It is None too for a run that was stored without them.
    obstacle: str | None
    # For each attribute's label, the feature that most clearly widens the gap in mean predictions.
    gap_drivers: dict[str, str]


def reasons_view(report: Report, attributes: list[Attribute]) -> ReasonsView:
    stored = report.tables.get("shapley.group_reasons")
    views = [] if stored is None else [_attribute(stored, attribute) for attribute in attributes]
    return ReasonsView(views, None if views else _obstacle(report), _gap_drivers(report, attributes))


def _obstacle(report: Report) -> str | None:
    shapley = report.results.get("shapley")
    if report.model["task"] == "regression":
        return None
    if report.model["recorded"]:
        return "the scores are recorded, and reasons need the model itself"
    if shapley is None or shapley.status != "ok":
        return "they come from the Shapley values, which were not computed"
    if "group_reasons_for" in shapley.options:
        return "the config does not set model.favourable"
    return None


def _attribute(stored: pd.DataFrame, attribute: Attribute) -> AttributeReasons:
    own = stored[stored["attribute"] == attribute["attribute"]]
    groups = own.drop_duplicates("group")
    marked = {row["differs"]: row for row in own[own["differs"].notna()].to_dict("records")}
    named = [row["group"] for row in marked.values()]
    shown = groups.loc[
        (~groups["group"].isin(named)).sort_values(kind="stable").index[:MOST_GROUPS]
    ].sort_index()
    own = own[own["group"].isin(shown["group"])]
    ranked = (
        own.assign(marked=own["differs"].notna()).groupby("text")[["marked", "first_share", "share"]].max()
    )
    kept = ranked.sort_values(list(ranked), ascending=False).head(MOST_REASONS)
    reasons = list(kept.sort_values(["first_share", "share"], ascending=False).index)
    return AttributeReasons(
        label=attribute["label"],
        groups=len(groups),
        difference=_difference(marked["higher"], marked["lower"]) if marked else None,
        table=_table(own, shown, reasons) if reasons else None,
        sampled=int(max(shown.loc[shown["explained"] < shown["refusals"], "explained"], default=0)),
        has_withheld=bool(
            own.loc[own["text"].isin(reasons), ["first_share", "share"]].isna().to_numpy().any()
        ),
        lacks_groups=len(shown) < attribute["groups"],
        lacks_reasons=len(reasons) < len(ranked),
    )


def _share(row: Any, name: str) -> Metric:
    return Metric(*(None if pd.isna(part := row[name + end]) else part for end in ("", "_lower", "_upper")))


def _difference(high: Any, low: Any) -> Difference:
    shares = [_share(row, "first_share").value for row in (high, low)]
    return Difference(high["text"], high["group"], shares[0], low["group"], shares[1])


def _table(own: pd.DataFrame, groups: pd.DataFrame, reasons: list[str]) -> Table:
    cells = {(row["text"], row["group"]): row for row in own.to_dict("records")}

    def cell(row: Any) -> Cell:
        cited = Text(f"cited {SHARE.text(_share(row, 'share').value)}", "muted", new_line=len(groups) > 3)
        return Cell.of(_share(row, "first_share"), cited, strong=pd.notna(row["differs"]))

    lines = [Row.of(text, *(cell(cells[text, name]) for name in groups["group"])) for text in reasons]
    totals = {"Refusals": "refusals"}
    if (groups["explained"] < groups["refusals"]).any():
        totals["Refusals sampled"] = "explained"
    lines += [
        Row.of(title, *(Cell.of(size, format=COUNT) for size in groups[name]), total=True)
        for title, name in totals.items()
    ]
    columns = [Column("Principal reason"), *(Column(name, format=SHARE) for name in groups["group"])]
    return Table(columns, lines, ("shapley.group_reasons",))


def _gap_drivers(report: Report, attributes: list[Attribute]) -> dict[str, str]:
    if (parts := report.tables.get("shapley.gaps")) is None:
        return {}
    widening = parts[(parts["lower"] * parts["gap"] > 0) & (parts["upper"] * parts["gap"] > 0)]
    first = widening.drop_duplicates("attribute").set_index("attribute")["feature"]
    return {row["label"]: first[row["attribute"]] for row in attributes if row["attribute"] in first}
