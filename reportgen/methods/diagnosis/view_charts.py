"""The model's effect of a feature beside that which the outcomes show; and a suspect segment's outcomes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.methods.diagnosis.tables import Direction, Effect, Gain, Suspect, SuspectBand
from reportgen.plugin import PERCENT, Axis, Chart, Guide, NumberFormat, Panel, Report, Series, frame, rows
from reportgen.plugin.wording import quoted

MOST_CLASSES = 3
# The characters that fit along the bottom of a figure.
ROOM = 100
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
    # None where all the rows are suspect.
    segment: str | None
    chart: Chart


def effect_figure(report: Report, name: str) -> EffectFigure:
    effects = frame(report, Effect).loc[lambda table: table["feature"] == name]
    has_raw_rates = any(
        row["feature"] == name and row["opposes"] == "raw_rates" for row in rows(report, Direction)
    )
    gaps = effects["share"] * (effects["model"] - effects["raw" if has_raw_rates else "outcomes"]) ** 2
    by_output = gaps.groupby(effects["output"], sort=False).sum()
    drawn = by_output.nlargest(MOST_CLASSES).index
    is_ratio = report.results["diagnosis"].options["link"] != "identity"
    if is_ratio:
        effects = effects.assign(**np.exp(effects[EFFECTS].clip(-LARGEST_EFFECT, LARGEST_EFFECT)))
    effects = effects[effects["output"].isin(drawn)]
    # The classes share one scale.
    reach = effects[EFFECTS if has_raw_rates else EFFECTS[:-1]].stack()
    axis = Axis(
        _effect_title(report),
        NumberFormat(signed=not is_ratio),
        includes=(reach.min(), reach.max()),
        logarithmic=is_ratio,
    )
    described = report.tables["data.features"].set_index("feature").loc[name]
    is_numeric = described["kind"] == "numeric"
    # A number's bands read best from left to right, where their names have room there.
    is_across = is_numeric and len(by_output) == 1 and effects["band"].str.len().max() * len(effects) <= ROOM
    mark: Literal["connected", "points"] = (
        "connected" if is_numeric and not described["missing"] else "points"
    )
    series = {"model": "In the model", "outcomes": "In the outcomes"}
    series |= {"raw": "In the unadjusted outcomes"} if has_raw_rates else {}
    panels = [
        Panel(
            report.class_name(output) if len(by_output) > 1 else "" if is_across else report.label(name),
            Axis(report.label(name)),
            axis,
            [Series.of(title, bands, "band", field, mark=mark) for field, title in series.items()],
            "categories" if is_across else "rows",
            [Guide(1 if is_ratio else 0)],
        )
        for output, bands in effects.groupby("output", sort=False)
    ]
    chart = Chart(panels, (f"diagnosis.effects.{name}",), height=1.5)
    return EffectFigure(name, chart, has_raw_rates, omits_classes=len(drawn) < len(by_output))


def _effect_title(report: Report) -> str:
    if report.model["task"] == "multiclass":
        return "Ratio of relative odds"
    titles = {"identity": f"Difference in {_target(report)}", "log": "Relativity", "logit": "Odds ratio"}
    return titles[report.results["diagnosis"].options["link"]]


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
    segment = rows(report, Suspect)[0]["segment"]
    many = report.unit.many
    names = {True: f"All {many}"} if segment is None else {False: f"The other {many}", True: "The segment"}
    series = [
        Series.of(name, bands[bands["inside"] == inside], "predicted", "observed", mark="connected")
        for inside, name in names.items()
    ]
    panel = Panel(
        "",
        Axis(titles[0], style if is_comparable else NumberFormat()),
        Axis(titles[1], style),
        series,
        guides=[Guide("diagonal", "Outcome equals prediction")] if is_comparable else [],
    )
    chart = Chart([panel], ("diagnosis.suspect_bands", "diagnosis.suspects"), height=1.6)
    return SuspectFigure(segment, chart)
