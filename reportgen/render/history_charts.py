"""A series' metrics over time."""

from collections import Counter
from dataclasses import replace
from datetime import date, datetime, time, timedelta

import numpy as np

from reportgen.archive.manifest import Summary
from reportgen.contract.chart import Axis, Chart, Panel, Series
from reportgen.contract.number_format import COUNT
from reportgen.contract.registry import built_in
from reportgen.contract.tracking import Trend

# Past this many points, a panel keeps the lowest and the highest of each stretch.
MOST_POINTS = 120
# Up to this many, each run has a point and a whisker. More are a line in a band.
MOST_MARKED = 14
NEWEST_LISTED = 40


def value_of(summary: Summary, metric: str) -> float | None:
    return summary.metrics.get(metric, (None,))[0]


def headlines(summaries: list[Summary]) -> list[str]:
    return [name for name in built_in().tracking.headlines if any(name in run.metrics for run in summaries)]


def leading(summaries: list[Summary], trend: Trend) -> dict[str, str]:
    """The trend's metrics that went furthest of late, so that a spike is drawn; and their columns' labels."""
    recent = summaries[-NEWEST_LISTED:]
    values = [
        (value[0], name)
        for run in recent
        for name, value in run.metrics.items()
        if name.startswith(trend.stem)
    ]
    values.sort(key=lambda pair: pair[0], reverse=not trend.lowest_first)
    labels = {trend.stem + column: label for run in recent for column, label in run.labels.items()}
    names = list(dict.fromkeys(name for _, name in values))[: trend.panels]
    return {name: labels.get(name, name.removeprefix(trend.stem)) for name in names}


def charts(summaries: list[Summary]) -> dict[str, Chart]:
    """By title. The runs are in the order of their dates."""
    label, scores = built_in().metric_label, headlines(summaries)
    groups = {
        "Performance" if scores else "Data": [
            *((metric, label(metric), Axis()) for metric in scores),
            ("data.rows", label("data.rows"), Axis("", COUNT, (0,))),
        ],
        "Estimated performance": [
            (metric, label(metric), Axis()) for metric in built_in().tracking.estimates
        ],
    }
    for trend in built_in().trends:
        titles = {metric: label(metric) for metric in trend.overall} | leading(summaries, trend)
        groups[trend.title] = [(metric, title, trend_axis(trend)) for metric, title in titles.items()]
    panels = {
        heading: [drawn for member in members if (drawn := panel(summaries, *member))]
        for heading, members in groups.items()
    }
    return {heading: Chart(drawn, across=3, height=0.9) for heading, drawn in panels.items() if drawn}


def trend_axis(trend: Trend) -> Axis:
    """From zero and with some height, or mere noise would fill the panel."""
    return Axis(trend.quantity, trend.format, () if trend.lowest_first else (0, 0.25))


def panel(summaries: list[Summary], metric: str, title: str, axis: Axis) -> Panel | None:
    """None if no run has the metric."""
    series = _series(summaries, _moments(summaries), metric)
    remark = f"now {axis.format.text(value_of(summaries[-1], metric))}"
    return Panel(title, Axis("As of"), axis, [series], remark=remark) if series else None


def _moments(summaries: list[Summary]) -> np.ndarray:
    """The runs' dates. Several runs of one date are spread over that day."""
    totals = Counter(run.as_of for run in summaries)
    seen: Counter[date] = Counter()
    moments = []
    for run in summaries:
        moments.append(datetime.combine(run.as_of, time()) + timedelta(seen[run.as_of] / totals[run.as_of]))
        seen[run.as_of] += 1
    return np.array(moments if len(totals) < len(summaries) else list(totals), dtype=object)


def _series(summaries: list[Summary], moments: np.ndarray, metric: str) -> Series | None:
    if not (known := [index for index, run in enumerate(summaries) if metric in run.metrics]):
        return None
    # (runs, 3): value, lower, upper
    numbers = np.array([summaries[index].metrics[metric] for index in known], dtype=float)
    kept = _extremes(numbers[:, 0])
    failed = [summaries[known[index]].verdict == "fail" for index in kept]
    replaced = [bool(summaries[known[index]].model_changed) for index in kept]
    values, lower, upper = numbers[kept].T
    line = Series(
        "", moments[known][kept], values, lower, upper, legend="", highlighted=failed, crossed=replaced
    )
    return replace(line, mark="connected") if len(kept) <= MOST_MARKED else line


def _extremes(values: np.ndarray) -> np.ndarray:
    """The positions to draw: all, or the ends and each stretch's lowest and highest, so no spike is lost."""
    positions = np.arange(len(values))
    if len(values) <= MOST_POINTS:
        return positions
    stretches = np.array_split(positions, MOST_POINTS // 2 - 1)
    picked = [part[pick] for part in stretches for pick in (values[part].argmin(), values[part].argmax())]
    return np.unique([0, *picked, len(values) - 1])
