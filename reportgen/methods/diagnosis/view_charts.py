"""The model's effect of an input beside that which the outcomes show; and a suspect segment's outcomes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.methods.diagnosis.tables import Direction, Effect, Gain, Suspect, SuspectBand
from reportgen.plugin import PERCENT, Axis, Chart, Guide, NumberFormat, Panel, Report, Series, frame, rows
from reportgen.plugin.wording import quoted

MOST_CLASSES = 3
# On the link scale. Anything larger has no exponential.
LARGEST_EFFECT = 700
EFFECTS = ["model", "outcomes", "outcomes_lower", "outcomes_upper", "raw"]


@dataclass(frozen=True)
class EffectFigure:
    feature: str
    chart: Chart
    has_raw_rates: bool
    omits_classes: bool


@dataclass(frozen=True)
class SuspectFigure:
    segment: str
    chart: Chart


def effect_figure(report: Report, name: str) -> EffectFigure:
    effects = frame(report, Effect).loc[lambda table: table["feature"] == name]
    has_raw_rates = any(
        row["feature"] == name and row["opposes"] == "raw_rates" for row in rows(report, Direction)
    )
    gaps = effects["share"] * (effects["model"] - effects["raw" if has_raw_rates else "outcomes"]) ** 2
    by_output = gaps.groupby(effects["output"], sort=False).sum()
    drawn = by_output.index[by_output.index.isin(by_output.nlargest(MOST_CLASSES).index)]
    is_ratio = report.results["diagnosis"].options["link"] != "identity"
    if is_ratio:
        effects = effects.assign(**np.exp(effects[EFFECTS].clip(-LARGEST_EFFECT, LARGEST_EFFECT)))
    # The classes share one scale.
    effects = effects[effects["output"].isin(drawn)]
    reach = effects[EFFECTS if has_raw_rates else EFFECTS[:-1]].stack()
    axis = Axis(
        _effect_title(report),
        NumberFormat(signed=not is_ratio),
        includes=(reach.min(), reach.max()),
        compressed=(0, 1e-3) if is_ratio else None,
    )
    panels = [
        Panel(
            report.class_name(output) if len(by_output) > 1 else "",
            Axis(report.label(name)),
            axis,
            _effect_series(effects[effects["output"] == output], has_raw_rates),
            "rows",
            [Guide(1 if is_ratio else 0)],
        )
        for output in drawn
    ]
    chart = Chart(panels, (f"diagnosis.effects.{name}",))
    return EffectFigure(name, chart, has_raw_rates, omits_classes=len(drawn) < len(by_output))


def _effect_series(bands: pd.DataFrame, has_raw_rates: bool) -> list[Series]:
    names = {"model": "In the model", "outcomes": "In the outcomes"}
    names |= {"raw": "In the raw outcomes"} if has_raw_rates else {}
    return [Series.of(name, bands, "band", field, mark="points") for field, name in names.items()]


def _effect_title(report: Report) -> str:
    link = report.results["diagnosis"].options["link"]
    if link == "identity":
        return f"Difference in {_target(report)} from the average row"
    if link == "log":
        return f"Relativity: {_target(report)} as a multiple of the average row’s"
    if report.model["task"] == "multiclass":
        return "Odds ratio for the class, against the average row"
    return f"Odds ratio for {quoted(report.class_name(report.model['outputs'][0]))}, against the average row"


def _target(report: Report) -> str:
    data = report.config["data"]
    target = report.label(data["target"])
    return f"{target} per unit of exposure" if data["exposure"] else target


def suspect_figure(report: Report) -> SuspectFigure | None:
    bands = frame(report, SuspectBand)
    if bands.empty:
        return None
    if report.model["task"] == "regression":
        style, titles = NumberFormat(), ("Mean prediction", f"Actual {_target(report)}")
    else:
        name = quoted(report.class_name(bands["output"].iloc[0]))
        is_probability = any(row["remedy"] == "level" for row in rows(report, Gain))
        style, titles = PERCENT, (f"Mean prediction for {name}", f"Actual share of {name}")
    is_comparable = report.model["task"] == "regression" or is_probability
    series = [
        Series.of(name, bands[bands["inside"] == inside], "predicted", "observed", mark="connected")
        for name, inside in (("The other rows", False), ("The segment", True))
    ]
    panel = Panel(
        "",
        Axis(titles[0], style if is_comparable else NumberFormat()),
        Axis(titles[1], style),
        series,
        guides=[Guide("diagonal", "Outcome equals prediction")] if is_comparable else [],
    )
    chart = Chart([panel], ("diagnosis.suspect_bands", "diagnosis.suspects"), height=1.6)
    return SuspectFigure(rows(report, Suspect)[0]["segment"], chart)
