"""Actual over expected by band and by period; lift, double lift and the Lorenz curve."""

import pandas as pd

from reportgen.methods.backtest import FREQUENCIES, period_name, ratio_name
from reportgen.methods.backtest.tables import Band, LiftBand, PeriodScores
from reportgen.plugin import COUNT, Axis, Chart, Guide, NumberFormat, Panel, Report, Series, frame, frames
from reportgen.plugin.wording import quoted

MOST_PANEL_ROWS = 12
# An interval may stretch an axis to this many times the largest ratio, and then runs off it.
REACH = 1.6
# The axis of drift reaches at least this far, so that noise does not look like a shift.
STABLE_PSI = 0.1
# A chart of periods spans at most this many times the periods that have rows.
MOST_SPREAD = 3
RATIO = ("ratio", "lower", "upper")


def bands(report: Report, columns: list[list[Band]]) -> Chart:
    """A panel for each column, and a row for each of its bands."""
    panels = []
    for column in columns:
        table = frames({Band: column})["features"]
        table = table.sort_values(["stands_out", "count"], ascending=False).head(MOST_PANEL_ROWS).sort_index()
        series = [Series.of("Model", table, "band", RATIO, mark="points", highlighted=table["stands_out"])]
        if "challenger_ratio" in table:
            series.append(Series.of("Challenger", table, "band", "challenger_ratio", mark="points", look=2))
        title = report.label(column[0]["feature"])
        if report.model["task"] == "multiclass":
            title += f", {quoted(report.class_name(column[0]['output']))}"
        ratios = Axis(ratio_name(report), limits=(None, REACH * max(table["ratio"].max(), 1)))
        panels.append(Panel(title, Axis("Band"), ratios, series, "rows", [Guide(1)]))
    return Chart(panels, ("backtest.features",))


def lift(report: Report) -> Chart:
    panels = [_rates(frame(report, LiftBand), "Lift", "Band, by predicted rate")]
    if (double := report.tables.get("backtest.double_lift")) is not None:
        panels.append(_rates(double, "Double lift", "Band, by challenger over model"))
    if (points := report.tables.get("backtest.lorenz")) is not None:
        curves = [
            Series.of(role.capitalize(), curve, "exposure_share", "outcome_share", look=look)
            for look, (role, curve) in enumerate(points.groupby("model", sort=False))
        ]
        share = NumberFormat("percent", decimals=1)
        axes = Axis("Share of exposure", share), Axis("Share of the outcome", share)
        panels.append(Panel("Lorenz curve", *axes, curves, guides=[Guide("diagonal")]))
    return Chart(panels, ("backtest.lift", "backtest.double_lift", "backtest.lorenz"))


def _rates(table: pd.DataFrame, title: str, order: str) -> Panel:
    """Each band's sums for one unit of exposure."""
    band, exposure = table["band"], table["exposure"]
    lower, upper = (table[end] * table["expected"] / exposure for end in ("lower", "upper"))
    series = [Series("Actual", band, table["actual"] / exposure, lower, upper, mark="points", look="black")]
    series.append(Series("Model", band, table["expected"] / exposure))
    if "challenger_expected" in table:
        series.append(Series("Challenger", band, table["challenger_expected"] / exposure, look=1))
    return Panel(title, Axis(order), Axis("Rate"), series)


def periods(report: Report, ranking_label: str) -> Chart | None:
    """The volume, and a panel for each measure that some period has."""
    table = frame(report, PeriodScores)
    if table["period"].nunique() < 2:
        return None
    table = _with_gaps(table, FREQUENCIES[report.results["backtest"].options["period"]])
    outputs = {report.class_name(name): part for name, part in table.groupby("output", sort=False)}
    first = next(iter(outputs.values()))
    volumes = [Series.of("With an outcome", first, "period", "count", mark="bars", legend="")]
    if (first["rows"] > first["count"]).any():
        volumes.insert(0, Series.of("Rows", first, "period", "rows", mark="bars", look="pale", legend=""))
    panels = [Panel("Rows", Axis("Period"), Axis(format=COUNT), volumes, "categories")]
    if table["ratio"].notna().any():
        panels.append(
            _over_time(ratio_name(report), outputs if len(outputs) > 1 else {"": first}, RATIO, (1,))
        )
    for title, field, levels in (
        (ranking_label, "discrimination", ()),
        ("Drift of the predictions (PSI)", "psi", (0, STABLE_PSI)),
    ):
        if table[field].notna().any():
            panels.append(_over_time(title, {"": first}, (field, f"{field}_lower", f"{field}_upper"), levels))
    names = "periods", "latest_period_ratio", "highest_period_ratio", "lowest_period_ratio"
    across, height = (2, 0.85) if len(panels) == 4 else (None, 1.2)
    return Chart(panels, tuple(f"backtest.{name}" for name in names), across, height)


def _over_time(
    title: str, outputs: dict[str, pd.DataFrame], fields: tuple[str, str, str], levels: tuple[float, ...]
) -> Panel:
    """The axis reaches all the `levels`, and a line marks the first."""
    series = [
        Series.of(name, table, "period", fields, mark="connected", look=look)
        for look, (name, table) in enumerate(outputs.items())
    ]
    values, lower, upper = (pd.concat(outputs.values())[field].astype(float) for field in fields)
    # A thin period's interval must not flatten all the others.
    room = 2 * (upper - lower).median() if upper.notna().any() else 0
    limits = min([values.min() - room, *levels]), max([values.max() + room, *levels])
    guides = [Guide(level) for level in levels[:1]]
    return Panel(title, Axis("Period"), Axis(includes=levels, limits=limits), series, "categories", guides)


def _with_gaps(table: pd.DataFrame, frequency: str) -> pd.DataFrame:
    """With a blank row for each period that is skipped, unless a stray date would leave little else."""
    first, last = (pd.Period(table["period"].iloc[end], frequency) for end in (0, -1))
    if last.ordinal - first.ordinal >= MOST_SPREAD * table["period"].nunique():
        return table
    names = [period_name(period) for period in pd.period_range(first, last)]
    every = pd.MultiIndex.from_product([table["output"].unique(), names], names=["output", "period"])
    return table.set_index(["output", "period"]).reindex(every).reset_index()
