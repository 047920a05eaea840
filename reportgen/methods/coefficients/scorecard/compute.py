"""From a card to its tables: the bins, the characteristic analysis, and the points."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.card import Card, Characteristic
from reportgen.methods.coefficients.scorecard import Points
from reportgen.methods.coefficients.scorecard.bands import shown_names, standard_bands
from reportgen.methods.coefficients.scorecard.example import typical_case
from reportgen.methods.coefficients.scorecard.order import Binned, reversals
from reportgen.methods.coefficients.scorecard.points import Scale, chosen_scale, conversion, own_scale
from reportgen.methods.coefficients.scorecard.tables import Bin, Contribution, Example, Reversal, Summary
from reportgen.methods.coefficients.scorecard.tallies import Sample, Tally
from reportgen.plugin import Audit, Dataset, Metric, Result, frames
from reportgen.plugin.wording import value_text
from reportgen.stats.bands import fewest_rows_shown
from reportgen.stats.estimates import mean
from reportgen.stats.intervals import metric_change
from reportgen.stats.result_builder import weighting_note

Cells = dict[str, Any]
PREFIXES = ("", "reference_")


@dataclass(frozen=True, eq=False)
class Side:
    """The audited rows, or development. Counts that the model stores come with no `sample` and no rows."""

    sample: Sample | None
    tallies: dict[str, Tally]
    codes: dict[str, np.ndarray]
    other_effects: dict[str, np.ndarray]

    def parts(self, scale: Scale) -> dict[str, np.ndarray]:
        """Each input's part in each row's score."""
        binned = {name: scale.points[name][codes] for name, codes in self.codes.items()}
        return binned | {name: scale.slope * values for name, values in self.other_effects.items()}

    def means(self, scale: Scale) -> dict[str | None, Metric]:
        """The mean of each part and, under None, of the score."""
        if (sample := self.sample) is None:
            stored = {name: tally.shares @ scale.points[name] for name, tally in self.tallies.items()}
            values = [*stored.items(), (None, scale.base + sum(stored.values()))]
            return {name: Metric(value, value, value) for name, value in values}
        parts = self.parts(scale)
        columns = [*parts.items(), (None, sum(parts.values(), np.full(len(sample.data), scale.base)))]
        return {
            name: mean(values, sample.volume, cluster=sample.data.cluster).metric()
            for name, values in columns
        }


def with_scorecard(result: Result, audit: Audit, stated: Points | None, card: Card) -> Result:
    if not (sides := _sides(audit, card)):
        return replace(
            result, notes=[*result.notes, "The bins are not shown, as some values fall in none of them."]
        )
    today, features = sides[0], audit.data.features
    listed = [each for each in card.characteristics if each.feature in features]
    listed = [each for each in listed if not features[each.feature].identifying]
    has_others = bool(today.other_effects) or audit.model.offset is not None
    complete = not has_others and 0 < len(listed) == len(card.characteristics)
    scale = own_scale(audit, card, today.codes) or chosen_scale(audit, card, stated, complete)
    names = {each.feature: _names(audit, each, sides) for each in listed}
    binned = [
        Binned(name, names[name], each.effects, today.codes[name], today.tallies[name])
        for each in listed
        for name in [each.feature]
    ]
    tested, reversed_pairs = reversals(audit, card.link, binned, today.parts(scale))
    means = [side.means(scale) for side in sides]
    contributions = _contributions(audit, sides, means)
    example, prediction = _example(audit, card, scale, today, names) if complete else ([], None)
    event = audit.model.outputs[0] if audit.model.task == "binary" else None
    favourable = audit.model.favourable(audit.config).value
    summary = {
        "link": card.link,
        "event": event,
        "event_is_favourable": None if None in (event, favourable) else event == favourable,
        "count": int((audit.data.weight > 0).sum()),
        "labelled": len(audit.data.labelled),
        "complete": complete,
        "development": None if len(sides) == 1 else "reference" if sides[1].sample else "model",
        "points": scale.source,
        "base": scale.base,
        "offset": scale.offset,
        "slope": scale.slope,
        "example_prediction": prediction,
        "tested_pairs": tested,
    } | _movement(means, None)
    if scale.source:
        summary |= conversion(audit, card.link, scale, scale.score(today.codes) if complete else None)
    tables: dict[Any, Any] = {
        Bin: [row for each in listed for row in _bins(audit, card, each, names[each.feature], scale, sides)],
        Contribution: contributions,
        Summary: [summary],
        Example: example,
        Reversal: reversed_pairs,
    }
    metrics = {
        f"{stem}information_value.{row['feature']}": row[field]
        for stem, field in (("", "information_value"), ("reference.", "reference_information_value"))
        for row in contributions
        if field in row
    }
    return replace(
        result,
        metrics=result.metrics | metrics,
        tables=result.tables | frames(tables),
        options=result.options | {"scaling": (stated or Points()).model_dump()},
        notes=[
            *result.notes,
            *_notes(card, scale, stated),
            *weighting_note(audit.data.weight) * bool(listed),
        ],
    )


def _sides(audit: Audit, card: Card) -> list[Side]:
    """Development is the labelled reference, or else the model's own counts, or else any reference."""
    if (today := _side(audit, card, audit.data)) is None:
        return []
    reference = audit.reference
    stored = {
        each.feature: Tally.stored(audit.model.task == "binary", *each.development)
        for each in card.characteristics
        if each.development
    }
    if stored and (reference is None or not len(reference.labelled)):
        return [today, Side(None, stored, {}, {})]
    before = None if reference is None else _side(audit, card, reference)
    return [today] if before is None else [today, before]


def _side(audit: Audit, card: Card, data: Dataset) -> Side | None:
    """None where a value falls in no bin, as one that the model refuses does."""

    def read() -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        codes = {each.feature: each.assign(data.frame) for each in card.characteristics}
        return codes, {str(name): part.to_numpy() for name, part in card.other_effects(data.frame).items()}

    key = "bins of the audited rows" if data is audit.data else ("bins", data)
    codes, other_effects = audit.shared(key, read, inputs_only=data is audit.data)
    if any(own.min() < 0 for own in codes.values()):
        return None
    if data is audit.data and len(data.labelled):
        audit.labelled_rows(data)
    sample = Sample.of(audit.model, data)
    tallies = {
        each.feature: Tally.of(sample, codes[each.feature], len(each.bands)) for each in card.characteristics
    }
    return Side(sample, tallies, codes, other_effects)


def _names(audit: Audit, characteristic: Characteristic, sides: list[Side]) -> list[str]:
    samples = [(side.sample.data, side.codes[characteristic.feature]) for side in sides if side.sample]
    return shown_names(characteristic, samples, fewest_rows_shown(audit))


def _bins(
    audit: Audit,
    card: Card,
    characteristic: Characteristic,
    bands: list[str],
    scale: Scale,
    sides: list[Side],
) -> list[Cells]:
    name, implied, found = characteristic.feature, scale.implied(characteristic), []
    for position, (band, effect) in enumerate(zip(bands, characteristic.effects, strict=True)):
        row = {"feature": name, "band": band, "effect": effect}
        if card.link == "log":
            row["relativity"] = np.exp(effect)
        if scale.source:
            row["points"] = scale.points[name][position]
        if not np.isnan(implied[position]):
            row["implied_points"] = implied[position]
        for prefix, side in zip(PREFIXES, sides, strict=False):
            row |= side.tallies[name].cells(position, fewest_rows_shown(audit), prefix)
        found.append(row)
    return found


def _contributions(audit: Audit, sides: list[Side], means: list[dict[str | None, Metric]]) -> list[Cells]:
    """A row for each part of the score, and for each feature that acts only together with others."""
    tallies = {name: [side.tallies[name] for side in sides] for name in sides[0].tallies}
    samples = [side.sample for side in sides if side.sample]
    if audit.model.task == "binary" and any(len(sample.data.labelled) for sample in samples):
        for feature in audit.features(None):
            if feature.name not in tallies:
                bands = standard_bands(feature, [sample.data for sample in samples])
                codes = np.split(bands.codes, [len(audit.data)])
                tallies[feature.name] = [
                    Tally.of(sample, own, len(bands.names))
                    for sample, own in zip(samples, codes, strict=False)
                ]
    found = []
    for name in dict.fromkeys([*filter(None, means[0]), *tallies]):
        row = {"feature": name, "own_bins": name in sides[0].tallies} | _movement(means, name)
        for prefix, tally in zip(PREFIXES, tallies.get(name, ()), strict=False):
            if tally.left_out is not None:
                row[f"{prefix}information_value"] = tally.information_value
                row[f"{prefix}left_out"] = tally.left_out
        found.append(row)
    return found


def _movement(means: list[dict[str | None, Metric]], name: str | None) -> Cells:
    own = [side[name] for side in means if name in side]
    cells: Cells = {f"{prefix}mean": metric.value for prefix, metric in zip(PREFIXES, own, strict=False)}
    return cells | ({"change": metric_change(own[1], own[0])} if len(own) == 2 else {})


def _example(
    audit: Audit, card: Card, scale: Scale, today: Side, names: dict[str, list[str]]
) -> tuple[list[Example], float | None]:
    if not scale.source:
        return [], None
    found = audit.shared(
        "typical case", lambda: typical_case(audit, card.characteristics, today.codes), inputs_only=True
    )
    if found is None:
        return [], None
    case, prediction = found
    return [
        Example(
            feature=each.feature,
            value=_value_text(audit, case[each.feature]),
            band=names[each.feature][position],
            points=scale.points[each.feature][position],
        )
        for each in card.characteristics
        for position in each.assign(case)
    ], prediction


def _value_text(audit: Audit, column: pd.Series) -> str:
    value = audit.data.features[str(column.name)].reported(column.iloc[0])
    return value_text(value, 7)


def _notes(card: Card, scale: Scale, stated: Points | None) -> list[str]:
    notes = []
    if scale.source != "model" and any(each.development for each in card.characteristics):
        notes.append("The model’s own points are not shown, as they could not be matched with its own score.")
    if stated and scale.source != "stated":
        why = "the model has points of its own" if scale.source else "it is for a binary logit with bins"
        notes.append(f"methods.coefficients.points is not used, as {why}.")
    return notes
