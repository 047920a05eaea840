"""Curves and importances of two runs, laid over each other."""

from dataclasses import dataclass, replace

import pandas as pd

from reportgen.methods.changes import SIDES
from reportgen.methods.changes.sides import against, metric_names, once_each
from reportgen.methods.changes.tables import Effect, Importance, Point
from reportgen.plugin import PERCENT, Axis, Chart, Guide, NumberFormat, Panel, Report, Scale, Series, frame

PANELS_IN_A_ROW = 3
MOST_CURVES = 6
MOST_CURVES_IN_FULL = 18
MOST_LEVELS = 7
MOST_SHARES = 8
_WORDS = {"reversed": "Reversed", "changed": "Changed", "same": "No clear change"}


@dataclass(frozen=True)
class Curves:
    # Each chart, with its panels' titles for someone who cannot see it.
    charts: list[tuple[Chart, str]]
    left_out: int


@dataclass(frozen=True)
class Shares:
    chart: Chart
    earlier: str
    left_out: int


def _run_names(side: str) -> tuple[str, str]:
    return SIDES[side][0].upper() + SIDES[side][1:], "Run B" if side == "other" else "This run"


def curves(report: Report, sides: list[str], in_full: bool) -> Curves | None:
    ranked = sorted(against(report, Effect, sides), key=lambda row: list(_WORDS).index(row["change"]))
    if not (effects := once_each(ranked, "feature")):
        return None
    changed = sum(row["change"] != "same" for row in effects)
    # Whole rows of panels, filled up with the curves that moved most within the noise.
    filled = min(-(-max(changed, 1) // PANELS_IN_A_ROW) * PANELS_IN_A_ROW, MOST_CURVES)
    panels = [_panel(report, effect) for effect in effects[: MOST_CURVES_IN_FULL if in_full else filled]]
    evidence = ("changes.effects", *metric_names("changed_effects", "reversed_effects", "effect"))
    batches = (panels[start : start + MOST_CURVES] for start in range(0, len(panels), MOST_CURVES))
    charts = [
        (Chart(batch, evidence, PANELS_IN_A_ROW), "; ".join(panel.title for panel in batch))
        for batch in batches
    ]
    return Curves(charts, len(effects) - len(panels))


def _panel(report: Report, effect: Effect) -> Panel:
    table, kinds = frame(report, Point), report.data.tables["features"].set_index("feature")["kind"]
    points = table[(table["against"] == effect["against"]) & (table["feature"] == effect["feature"])]
    is_curve = kinds[effect["feature"]] == "numeric" and points["value"].notna().sum() > 1
    scale, label = Scale.of(report), report.label(effect["feature"])
    quantity = f"Effect on {scale.target or scale.noun}"
    if not is_curve and len(points) > MOST_LEVELS:
        quantity += f" ({MOST_LEVELS} of {len(points)} categories)"
        points = points.loc[(points["now"] - points["before"]).abs().nlargest(MOST_LEVELS).index].sort_index()

    def series(name: str, column: str) -> Series:
        lower, upper = (points[column] + sign * points[f"{column}_margin"] for sign in (-1, 1))
        return Series(
            name, points["value"], points[column], lower, upper, mark="line" if is_curve else "points"
        )

    # An unused feature's curve is rounding error, which must not fill its panel.
    least = table[["before", "now"]].abs().max(axis=None) / 100
    before, now = map(series, _run_names(effect["against"]), ("before", "now"))
    output = f" ({report.class_name(effect['output'])})" if len(report.model["outputs"]) > 1 else ""
    return Panel(
        f"{_WORDS[effect['change']]}: {label}{output}",
        Axis(label, NumberFormat("value")),
        Axis(quantity, NumberFormat(signed=True), (-least, least)),
        [replace(before, look="black" if effect["against"] == "baseline" else "grey"), now],
        "numbers" if is_curve else "rows",
        [Guide(0)],
    )


def shares(report: Report, sides: list[str], in_full: bool) -> Shares | None:
    every = against(report, Importance, sides)
    if not (notable := [row for row in every if row["moved"] or in_full]):
        return None
    side = notable[0]["against"]
    rows = [row for row in every if row["against"] == side]
    leading = sorted(rows, key=lambda row: (not row["moved"], -max(row["before"], row["now"])))[:MOST_SHARES]
    leading.sort(key=lambda row: row["rank_now"])
    table = pd.DataFrame(leading).assign(label=[report.label(row["feature"]) for row in leading])
    (before, now), ranks = _run_names(side), list(map(_rank_text, leading))
    series = [
        Series.of(before, table, "label", "before", mark="bars", look="grey"),
        Series.of(now, table, "label", "now", mark="points", highlighted=table["moved"], notes=ranks),
    ]
    panel = Panel("", Axis("Feature"), Axis("Share of permutation importance", PERCENT, (0,)), series, "rows")
    evidence = ("changes.importance", *metric_names("moved_importances", "importance"))
    return Shares(Chart([panel], evidence), SIDES[side], len(rows) - len(leading))


def _rank_text(row: Importance) -> str:
    """Features with no share all tie, and their rank would say nothing."""
    before, now = row["rank_before"], row["rank_now"]
    if not row["now"]:
        return f"was rank {before}" if row["before"] else ""
    if not row["before"]:
        return f"now rank {now}"
    return f"rank {now}" if before == now else f"rank {before} to {now}"
