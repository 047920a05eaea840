"""The A/E ratio by band and by period; lift, double lift and the Lorenz curve."""

from dataclasses import replace
from typing import Literal

import pandas as pd

from reportgen.methods.backtest import FREQUENCIES, MEASURE_LABELS, period_name, ratio_name
from reportgen.methods.backtest.decay import Comparison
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
# For the earlier and the latest window. No class or model is drawn in these, and a grey printer keeps them.
WINDOW_LOOKS: tuple[Literal["grey", "black"], ...] = ("grey", "black")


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


def periods(report: Report, measure: str, decayed: list[Comparison]) -> Chart | None:
    """The volume, and a panel for each measure that some period has, with the windows of any decay."""
    table = frame(report, PeriodScores)
    if table["period"].nunique() < 2:
        return None
    frequency = FREQUENCIES[report.results["backtest"].options["period"]]
    table = _with_gaps(table, frequency)
    outputs = {report.class_name(name): part for name, part in table.groupby("output", sort=False)}
    first = next(iter(outputs.values()))
    windows = {decay: _windows(first["period"], frequency, decay) for decay in decayed}
    volumes = _volumes(first, next(iter(windows.values()), {}))
    if (first["rows"] > first["count"]).any():
        volumes.insert(
            0, Series.of(report.unit.heading, first, "period", "rows", mark="bars", look="pale", legend="")
        )
    panels = [Panel(report.unit.heading, Axis("Period"), Axis(format=COUNT), volumes, "categories")]
    if table["ratio"].notna().any():
        panel = _over_time(ratio_name(report), outputs if len(outputs) > 1 else {"": first}, RATIO, (1,))
        drawn = [decay for decay in decayed if [decay.output] == list(report.model["outputs"])]
        panels.append(_with_windows(panel, {decay: windows[decay] for decay in drawn}))
    for name, title, field, levels in (
        (measure, MEASURE_LABELS[measure], "discrimination", ()),
        ("psi", "Prediction drift (PSI)", "psi", (0, STABLE_PSI)),
    ):
        if table[field].notna().any():
            panel = _over_time(title, {"": first}, (field, f"{field}_lower", f"{field}_upper"), levels)
            panels.append(_with_windows(panel, {key: windows[key] for key in decayed if key.measure == name}))
    names = "periods", "latest_period_ratio", "highest_period_ratio", "lowest_period_ratio"
    across, height = (2, 0.85) if len(panels) == 4 else (None, 1.2)
    return Chart(panels, tuple(f"backtest.{name}" for name in names), across, height)


def _windows(names: pd.Series, frequency: str, decay: Comparison) -> dict[str, pd.Series]:
    """For the earlier and the latest window, which periods lie mostly within it. Each has at least one."""
    periods = pd.PeriodIndex(names, freq=frequency)
    middles = pd.Series(periods.start_time + (periods.end_time - periods.start_time) / 2, names.index)
    latest = middles >= min(pd.Timestamp(str(decay.since)), middles.iloc[-1])
    latest.iloc[0] = False
    earlier = ~latest & (
        middles <= max(pd.Timestamp(str(decay.until)) + pd.Timedelta(days=1), middles.iloc[0])
    )
    return {f"Earlier window, up to {decay.until}": earlier, f"Latest window, from {decay.since}": latest}


def _volumes(table: pd.DataFrame, windows: dict[str, pd.Series]) -> list[Series]:
    """Bars for the rows with an outcome, which take the colour of their window."""
    names, counts = table["period"], table["count"]
    inside = [
        Series(name, names, counts.where(within), mark="bars", look=look)
        for (name, within), look in zip(windows.items(), WINDOW_LOOKS, strict=False)
    ]
    for within in windows.values():
        counts = counts.mask(within)
    return [Series("With an outcome", names, counts, mark="bars", look=0, legend=""), *inside]


def _with_windows(panel: Panel, windows: dict[Comparison, dict[str, pd.Series]]) -> Panel:
    """The panel with a horizontal line across each window, at the window's value."""
    names = pd.Series(panel.series[0].keys)
    lines = [
        Series(name, names[within], [value] * within.sum(), look=look, legend="")
        for decay, both in windows.items()
        for (name, within), value, look in zip(
            both.items(), (decay.before, decay.after), WINDOW_LOOKS, strict=True
        )
    ]
    return replace(panel, series=[*panel.series, *lines])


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
