"""All that is said of one feature's effect: its sentence, its regions, and what limits its curves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.methods.effects.curves import Curve, populated
from reportgen.methods.effects.trust import is_impossible, overstatement
from reportgen.methods.effects.view.effect import Effect
from reportgen.methods.effects.view.sentences import describe_levels, describe_numbers, outline
from reportgen.methods.effects.view.stretches import without_tails
from reportgen.plugin import Report, Scale
from reportgen.plugin.wording import distinct_texts, listing, number, percent, quoted, split_unit, with_unit

# An average effect under this share of the predictions' standard deviation gets no description.
NEGLIGIBLE = 0.02
MOST_DESCRIBED_CLASSES = 6
# A class that moves by under this share of the most affected one is described by its size alone.
MINOR_CLASS = 0.25


@dataclass(frozen=True)
class Description:
    feature: str
    sentence: str
    is_negligible: bool
    # The curve that the sentence describes.
    source: str
    remarks: list[str]
    # What parts the rows into regions, a sentence for each region by its letter, and what these show.
    split: str
    regions: dict[str, str]
    region_evidence: list[str]


def describe(report: Report, feature: str, effect: Effect) -> Description:
    scale, label = Scale.of(report), report.label(feature)
    span = max((curve.span for _, curve in effect.regions.values()), default=0)
    regions: dict[str, str] = {}
    for letter, (region, curve) in effect.regions.items():
        subject = "it" if regions else scale.subject(effect.outputs[0])
        where = f"where {region['rule']} ({percent(region['share'])} of {report.unit.many})"
        regions[letter] = f"{where}, {subject} {outline(curve, scale, label, span)}."
    sentence = " ".join(_sentences(report, effect, scale, label))
    evidence = [f"regions.{name}" for name in ("splits", "curves", "explained", f"explained.{feature}")]
    return Description(
        feature,
        sentence or "On average, this feature makes almost no difference to the prediction.",
        is_negligible=not sentence,
        source="ALE" if effect.uses_ale else "PDP",
        remarks=_remarks(report, feature, effect),
        split=f"Its effect depends on {report.label(region['first_split'])}." if regions else "",
        regions=regions,
        region_evidence=evidence if regions else [],
    )


def _sentences(report: Report, effect: Effect, scale: Scale, label: str) -> Iterator[str]:
    least = NEGLIGIBLE * (report.data.metrics["prediction_sd"].value or 0)
    curves = effect.described
    spans = {output: curves[output].span for output in effect.outputs if output in curves}
    notable = sorted((output for output in spans if spans[output] > least), key=lambda output: -spans[output])
    if not notable:
        return
    major = [output for output in notable if spans[output] >= MINOR_CLASS * spans[notable[0]]]
    for output in major[:MOST_DESCRIBED_CLASSES]:
        subject, curve = scale.subject(output), curves[output]
        if curve.is_numeric:
            predicate = describe_numbers(curve, scale, label, brief=len(effect.outputs) > 1)
        else:
            predicate = describe_levels(curve, scale)
        yield f"{subject[0].upper()}{subject[1:]} {predicate}."
    if further := notable[min(len(major), MOST_DESCRIBED_CLASSES) :]:
        names = listing(map(scale.quoted, further), 8)
        yield f"The {scale.noun} of {names} changes by at most about {scale.change(spans[further[0]])}."
    if still := [scale.quoted(output) for output in spans if output not in notable]:
        yield f"The feature makes almost no difference to {listing(still, 8, 'or')}."
    # They come from the PDP.
    if effect.relativities and not effect.uses_ale:
        yield _relativity_sentence(*effect.relativities, label)


def _relativity_sentence(curve: Curve, base: Any, label: str) -> str:
    """Their range, without rare levels and a number's thin tails."""
    name = distinct_texts(curve.values)[curve.values.index(base)]
    name = with_unit(name, split_unit(label)[1]) if curve.is_numeric else quoted(name)
    present, heights = curve.present(), curve.estimate
    if curve.is_numeric and len(present.values) > 1:
        heights = heights[without_tails(np.array(present.values, dtype=float), present.share)]
    elif len(heights) > 2:
        heights = heights[populated(curve.share)]
    where = " over most of the data" * bool(np.ptp(heights) < curve.span)
    extent = f"{number(heights.min())} to {number(heights.max())}"
    return f"With {name} as the base, its relativities run from {extent}{where}."


def _remarks(report: Report, feature: str, effect: Effect) -> list[str]:
    """What limits this feature's curves, starting with which of them to believe."""
    span = max((curve.span for curve in effect.ale.values()), default=0)
    opening, repeated = [], []
    if effect.choice:
        opening = [effect.choice.reason]
        repeated = ["pdp_ale_disagree", *["correlated_features"] * effect.choice.prefers_ale]
    elif is_impossible(report, span):
        opening = [f"The ALE {overstatement(report, span)}; use only its shape."]
    return opening + [
        finding.subjects[feature]
        for finding in report.findings
        if finding.section == "effects" and feature in finding.subjects and finding.code not in repeated
    ]
