"""What each feature does to the prediction: a sentence and a panel for each of the leading ones."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.effects.trust import overstatement
from reportgen.methods.effects.view import panel_figures as figures
from reportgen.methods.effects.view.axes import height
from reportgen.methods.effects.view.curves import Curve, Effect, Effects
from reportgen.methods.effects.view.sentences import describe_levels, describe_numbers, outline, sentence
from reportgen.plugin import Report, Scale
from reportgen.plugin.wording import distinct_texts, listing, number, quoted, split_unit, with_unit
from reportgen.render.picture import picture

# An average effect under this share of the predictions' standard deviation gets no description.
NEGLIGIBLE = 0.02
MOST_TABULATED = 100
# The body has the panels of this many features at most, each with this share of the largest effect at least.
MOST_IN_BODY = 8
MINOR = 0.1
MOST_DESCRIBED_CLASSES = 6
# A class that moves by under this share of the most affected one is described by its size alone.
MINOR_CLASS = 0.25
RELATIVITY_POINTS = 7


def build(report: Report) -> dict[str, Any]:
    effects, scale = Effects(report), Scale.of(report)
    size = effects.size.groupby(level=0, sort=False).max()
    ranked = _ranked(report, size)
    # What is left of a flat curve is rounding error.
    moving = [name for name in ranked if size[name] > 1e-10 * size.max()]
    # Chosen by how far they move predictions, since a feature can do that and still score low in importance.
    leading = size.nlargest(report.config["report"]["panels"]).index
    major = size[size >= MINOR * size.max()].nlargest(MOST_IN_BODY).index
    whole = {name: effects.of(name) for name in moving if name in leading}
    drawn = {name: effects.drawn(name, effect) for name, effect in whole.items()}
    limits = _common_limits(list(drawn.values()))
    colours = {output: index for index, output in enumerate(report.model["outputs"])}
    panels = [
        _described(effects, name, whole[name], scale)
        | {
            "minor": name not in major,
            "marks_unrealistic": bool(figures.unrealistic_values(effect)),
            "relative": figures.is_relative(effect),
            "has_centred_chart": figures.has_centred_chart(effect),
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
    described = [_described(effects, name, effects.of(name), scale) for name in rest[:MOST_TABULATED]]
    return {
        "panels": panels,
        "rest": [item for item in described if item["sentence"] or item["remarks"] or item["regions"]],
        "slight": [
            item["feature"]
            for item in described
            if not (item["sentence"] or item["remarks"] or item["regions"])
        ],
        "untabulated": len(rest[MOST_TABULATED:]),
        "ignored": [name for name in ranked if name not in moving],
        "has_single_curves": any(effect.ice and len(effect.ice.lines) for effect in drawn.values()),
        "relativities": [_relativities(name, of) for name, of in drawn.items() if figures.is_relative(of)],
        "change_unit": scale.change_unit,
        "notes": list(
            dict.fromkeys(
                note
                for name in ("ale", "pdp", "ice", "regions")
                if (of := report.ok(name))
                for note in of.notes
            )
        ),
    }


def _ranked(report: Report, size: pd.Series) -> list[str]:
    """By permutation importance where every feature has one, else by how far the curves move."""
    table = report.tables.get("importance.features")
    if table is not None and set(size.index) <= set(table["feature"]):
        return [name for name in table["feature"] if name in size.index]
    return list(size.sort_values(ascending=False, kind="stable").index)


def _described(effects: Effects, name: str, effect: Effect, scale: Scale) -> dict[str, Any]:
    least = NEGLIGIBLE * (effects.report.data.metrics["prediction_sd"].value or 0)
    curves = {output: curve for output in effect.outputs if (curve := effect.described(output))}
    notable = [output for output, curve in curves.items() if np.ptp(curve.estimate) > least]
    notable.sort(key=lambda output: -np.ptp(curves[output].estimate))
    spans = {output: np.ptp(curves[output].estimate) for output in notable}
    in_full = [output for output in notable if spans[output] >= MINOR_CLASS * spans[notable[0]]][
        :MOST_DESCRIBED_CLASSES
    ]
    sentences = [
        sentence(
            f"that of {scale.quoted(output)}" if at else scale.subject(output),
            _predicate(effect, curves[output], scale),
        )
        for at, output in enumerate(in_full)
    ]
    if further := notable[len(in_full) :]:
        names = listing(map(scale.quoted, further), 8)
        sentences.append(f"That of {names} moves by at most about {scale.change(spans[further[0]])}.")
    if notable and (still := [scale.quoted(output) for output in curves if output not in notable]):
        sentences.append(f"It makes almost no difference to {listing(still, 8, 'or')}.")
    # They come from the PDP.
    if notable and effect.base and not effect.uses_ale:
        sentences.append(_relativity_sentence(effect))
    span = max((np.ptp(curve.estimate) for _, curve in effect.regions), default=0)
    return {
        "feature": name,
        "sentence": " ".join(sentences),
        "source": "ALE" if effect.uses_ale else "PDP",
        "remarks": _remarks(effects, name, effect),
        "regions": [
            {**region, "letter": letter, "course": outline(curve, scale, effect.label, effect.numeric, span)}
            for letter, (region, curve) in zip(figures.LETTERS, effect.regions, strict=False)
        ],
        "regions_subject": scale.subject(effect.outputs[0]),
    }


def _predicate(effect: Effect, curve: Curve, scale: Scale) -> str:
    if not effect.numeric:
        return describe_levels(curve, scale)
    return describe_numbers(curve, scale, effect.label, brief=len(effect.outputs) > 1)


def _remarks(effects: Effects, name: str, effect: Effect) -> list[str]:
    """What limits this feature's curves, starting with which of them to believe."""
    report, choice = effects.report, effects.choices.get(name)
    remarks = {
        of.code: of.subjects[name]
        for of in report.findings
        if of.section == "effects" and name in of.subjects
    }
    span = max((np.ptp(curve.estimate) for curve in effect.ale.values()), default=0)
    if choice is None:
        impossible = report.model["scale"] == "probability" and span > 1
        return [f"The ALE {overstatement(report, span)}; read only its shape."] * bool(impossible) + list(
            remarks.values()
        )
    repeated = {"pdp_ale_disagree", *["correlated_features"] * choice.prefers_ale}
    return [choice.reason, *(text for code, text in remarks.items() if code not in repeated)]


def _relativity_sentence(effect: Effect) -> str:
    curve = effect.relativities()
    base = distinct_texts(curve.values)[curve.values.index(effect.base[0])]
    base = with_unit(base, split_unit(effect.label)[1]) if effect.numeric else quoted(base)
    heights = curve.estimate[curve.where_rows_are(effect.numeric)]
    where = " where most rows lie" * bool(np.ptp(heights) < np.ptp(curve.estimate))
    extent = f"{number(heights.min())} to {number(heights.max())}"
    return f"Against {base}, its relativities run from {extent}{where}."


def _relativities(name: str, effect: Effect) -> dict[str, Any]:
    """For the table: every level drawn, or a few of a number's points with its base among them."""
    curve = effect.relativities()
    spread = np.linspace(0, len(curve.values) - 1, RELATIVITY_POINTS if effect.numeric else len(curve.values))
    shown = curve.take(sorted({*spread.round().astype(int), curve.values.index(effect.base[0])}))
    return {"feature": name, "points": list(zip(distinct_texts(shown.values), shown.estimate, strict=True))}


def _common_limits(effects: list[Effect]) -> tuple[float, float]:
    """The range of predictions on which every panel's second chart is drawn."""
    heights = [curve.estimate for effect in effects for curve in effect.pdp.values()]
    for singles in (effect.ice for effect in effects if effect.ice):
        bands = [singles.mean - singles.deviation, singles.mean + singles.deviation]
        heights += [singles.lines.ravel()] if len(singles.lines) else bands
    everything = np.concatenate(heights) if heights else np.zeros(1)
    margin = 0.04 * (np.ptp(everything) or 1)
    return float(everything.min() - margin), float(everything.max() + margin)
