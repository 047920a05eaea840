"""What each feature does to the prediction: a sentence and a panel for each of the leading ones."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.render.curves import Curve, Effect, Effects
from reportgen.render.figures import effects as figures
from reportgen.render.figures.effect_frames import height
from reportgen.render.picture import picture
from reportgen.render.scale import Scale
from reportgen.render.sentences import describe_levels, describe_numbers
from reportgen.results import Report

# An average effect under this share of the predictions' standard deviation gets no description.
NEGLIGIBLE = 0.02
MOST_TABULATED = 100


def build(report: Report) -> dict[str, Any]:
    effects, scale = Effects(report), Scale.of(report)
    size = effects.size.groupby(level=0, sort=False).max()
    ranked = _ranked(report, size)
    # What is left of a flat curve is rounding error.
    moving = [name for name in ranked if size[name] > 1e-10 * size.max()]
    # Chosen by how far they move predictions, since a feature can do that and still score low in importance.
    leading = size.nlargest(report.config["report"]["panels"]).index
    drawn = {name: effects.of(name) for name in moving if name in leading}
    limits = _common_limits(list(drawn.values()))
    colours = {output: index for index, output in enumerate(report.model["outputs"])}
    panels = [
        _described(report, name, effect, scale)
        | {
            "figure": picture(figures.panel, effect, scale, limits, colours, height=height(effect)),
            "subject": scale.subject(effect.outputs[0] if len(colours) == 1 else None),
            "single_output": effect.outputs[0] if len(colours) > 1 and effect.ice else None,
            "classes_drawn": len(effect.outputs),
            "stretched": effect.crowd is not None,
            "levels_drawn": len(effect.levels),
            "levels_left_out": effect.levels_left_out,
        }
        for name, effect in drawn.items()
    ]
    rest = [name for name in moving if name not in drawn]
    described = [_described(report, name, effects.of(name), scale) for name in rest[:MOST_TABULATED]]
    return {
        "panels": panels,
        "rest": [item for item in described if item["sentence"] or item["remarks"]],
        "slight": [item["feature"] for item in described if not (item["sentence"] or item["remarks"])],
        "untabulated": len(rest[MOST_TABULATED:]),
        "ignored": [name for name in ranked if name not in moving],
        "has_single_curves": any(effect.ice and len(effect.ice.lines) for effect in drawn.values()),
        "change_unit": scale.change_unit,
        "notes": list(
            dict.fromkeys(
                note for name in ("ale", "pdp", "ice") if (of := report.ok(name)) for note in of.notes
            )
        ),
    }


def _ranked(report: Report, size: pd.Series) -> list[str]:
    """By permutation importance where every feature has one, else by how far the curves move."""
    table = report.tables.get("importance.features")
    if table is not None and set(size.index) <= set(table["feature"]):
        return [name for name in table["feature"] if name in size.index]
    return list(size.sort_values(ascending=False, kind="stable").index)


def _described(report: Report, name: str, effect: Effect, scale: Scale) -> dict[str, Any]:
    remarks = [of.subjects[name] for of in report.findings if of.section == "effects" and name in of.subjects]
    curves = {output: effect.described(output) for output in effect.outputs}
    least = NEGLIGIBLE * (report.data.metrics["prediction_sd"].value or 0)
    notable = {output: curve for output, curve in curves.items() if curve and np.ptp(curve.estimate) > least}
    strongest = max(notable, key=lambda output: np.ptp(notable[output].estimate), default=None)
    return {
        "feature": name,
        "sentence": strongest is not None and _sentence(effect, notable[strongest], scale, strongest),
        "source": "ALE" if effect.uses_ale else "PDP",
        "remarks": remarks,
    }


def _sentence(effect: Effect, curve: Curve, scale: Scale, output: str) -> str:
    if effect.numeric:
        return describe_numbers(curve, scale, output, effect.label)
    return describe_levels(curve, scale, output)


def _common_limits(effects: list[Effect]) -> tuple[float, float]:
    """The range of predictions on which every panel's middle chart is drawn."""
    heights = [curve.estimate for effect in effects for curve in effect.pdp.values()]
    for singles in (effect.ice for effect in effects if effect.ice):
        bands = [singles.mean - singles.deviation, singles.mean + singles.deviation]
        heights += [singles.lines.ravel()] if len(singles.lines) else bands
    everything = np.concatenate(heights) if heights else np.zeros(1)
    margin = 0.04 * (np.ptp(everything) or 1)
    return float(everything.min() - margin), float(everything.max() + margin)
