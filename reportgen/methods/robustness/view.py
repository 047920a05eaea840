"""Where the model breaks: a line for each probe, the evidence for what was found, and the scenarios."""

from collections import Counter
from typing import Any

from matplotlib.figure import Figure

from reportgen.methods.robustness.checks import cliffs, is_probability, level, risky_blanks, wild_steps
from reportgen.methods.robustness.tables import Bump, Noise, Probe, Scenario, SweepPoint
from reportgen.plugin import Report, rows
from reportgen.render.charts import fit, number_axis
from reportgen.render.picture import picture
from reportgen.render.style import BLUE, ORANGE

MOST_ROWS = 8
MOST_PANELS = 3


def build(report: Report) -> dict[str, Any]:
    probes, points = rows(report, Probe), rows(report, SweepPoint)
    drawn = cliffs(report)[:MOST_PANELS]
    panels = [
        (
            report.label(bump["feature"]),
            report.class_name(bump["output"]) if report.model["classes"] else "",
            bump,
            [row for row in points if (row["feature"], row["output"]) == (bump["feature"], bump["output"])],
        )
        for bump in drawn
    ]

    def shown(found: Any) -> list[dict[str, Any]]:
        levels = ("estimate", "lowest", "highest")
        return [row | {key: level(report, row[key]) for key in levels} for row in found[:MOST_ROWS]]

    return {
        "tried": dict(Counter(row["probe"] for row in probes if not row["refused"])),
        "found": [found.code for found in report.findings if found.section == "robustness"],
        "is_probability": is_probability(report),
        "cliffs": picture(_sweeps, panels, is_probability(report), height=1.9) if panels else None,
        "cliff_features": [bump["feature"] for bump in drawn],
        "noise": rows(report, Noise)[:MOST_ROWS],
        "blanks": shown(risky_blanks(report)),
        "beyond": shown(wild_steps(report)),
        "scenarios": [row for row in rows(report, Scenario) if row["attribute"] is None],
        "groups": [row for row in rows(report, Scenario) if row["attribute"] is not None],
    }


def _sweeps(figure: Figure, panels: list[tuple[str, str, Bump, list[SweepPoint]]], percent: bool) -> None:
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (label, output, bump, points) in zip(grid, panels, strict=True):
        axes.plot(
            [row["value"] for row in points], [row["estimate"] for row in points], color=BLUE, linewidth=1
        )
        axes.axvspan(bump["start"], bump["end"], color=ORANGE, alpha=0.25, linewidth=2)
        axes.set(xlabel=fit(label, 30), ylabel=fit(f"Mean prediction{output and f': {output}'}", 28))
        number_axis(axes.xaxis, ticks=4)
        number_axis(axes.yaxis, percent=percent, ticks=4)
