"""Fit each correction, measure its gain, and name the features and the segment that are at fault."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.methods.diagnosis import Options, tables
from reportgen.methods.diagnosis.inputs import Inputs, is_real
from reportgen.methods.diagnosis.ladder import FOLDS, Correction, Ladder
from reportgen.methods.diagnosis.segments import segment_correction
from reportgen.methods.diagnosis.suspects import suspect_bands, suspect_rows
from reportgen.plugin import Audit, Feature, Metric, NotApplicable, Result, frames
from reportgen.plugin.wording import count
from reportgen.stats.intervals import effective_rows

FEWEST_ROWS, FEWEST_OUTCOMES = 50, 10
# Rows times classes.
MOST_CELLS = 100_000


def compute(audit: Audit, options: Options) -> Result:
    ladder = _sampled_ladder(audit, options)
    inputs = Inputs(ladder, tried_features(audit, options))
    rungs: list[tuple[dict[str, Any], Correction]] = []
    if ladder.has_level:
        rungs += [({"remedy": "level"}, ladder.level), ({"remedy": "recalibration"}, ladder.recalibration)]
    directions = inputs.directions()
    faults = inputs.faults(directions)
    named = list(dict.fromkeys(row["feature"] for row in (*faults, *directions)))
    by_feature = {name: inputs.correction(name) for name in (*inputs.tried, *named)}
    if ladder.over_time is not None:
        by_feature[str(audit.config.data.timestamp)] = ladder.over_time
    for name in sorted(by_feature, key=lambda name: ladder.loss.mean(by_feature[name].losses).value):
        rungs.append(({"remedy": "feature", "feature": name}, by_feature[name]))
    if segment := segment_correction(inputs):
        rungs.append(({"remedy": "segment", **segment[0]}, segment[1]))
    gains = [_gain_row(ladder, names, correction) for names, correction in rungs]
    suspect = suspect_rows(inputs)
    found: dict[type, Any] = {
        tables.Gain: gains,
        tables.Coefficient: [
            row
            for (names, correction), gain in zip(rungs, gains, strict=True)
            if ladder.has_level and is_real(gain["further" if gain["feature"] else "gain"])
            for row in _coefficient_rows(ladder, names, correction)
        ],
        tables.Fault: faults,
        tables.Direction: directions,
        tables.Effect: [row for name in named for row in inputs.effect_rows(name)],
        tables.Suspect: [suspect[0]] if suspect else [],
        tables.SuspectBand: list(suspect_bands(ladder, suspect[1])) if suspect else [],
    }
    best = max((row["gain"] for row in gains), key=lambda gain: gain.value or 0, default=Metric(None))
    return Result({"gain": best}, frames(found), _notes(ladder, inputs), _facts(ladder))


def tried_features(audit: Audit, options: Options) -> list[Feature]:
    """An input that the policy says must go unused is never offered as a remedy. The date has its own."""
    barred = {audit.config.data.timestamp, *(rule.unused for rule in audit.config.policy)}
    return [feature for feature in audit.features(options.features) if feature.name not in barred]


def _sampled_ladder(audit: Audit, options: Options) -> Ladder:
    data, rows = audit.data, audit.labelled_rows(audit.data)
    if audit.model.gives_labels:
        raise NotApplicable("The model gives only the class that it chooses, which cannot be corrected.")
    assert data.target is not None
    values, counts = np.unique(data.target[rows], return_counts=True)
    is_rare = data.target[rows] != values[counts.argmax()]
    units = effective_rows(data.weight[rows], None if data.cluster is None else data.cluster[rows])
    if len(rows) < FEWEST_ROWS or is_rare.sum() < FEWEST_OUTCOMES or units < 2 * FOLDS:
        raise NotApplicable(
            f"It needs {audit.config.unit.count(FEWEST_ROWS)} with an outcome, in {2 * FOLDS} clusters or "
            f"more, of which {FEWEST_OUTCOMES} differ from the commonest outcome."
        )
    most = len(rows) if options.rows == "all" else min(options.rows, MOST_CELLS // len(audit.model.outputs))
    most, weight = max(most, FEWEST_ROWS), data.weight
    if len(rows) > most:
        # A stratified sample, weighted back to the whole.
        rare_rows = min(is_rare.sum(), max(most // 2, round(most * is_rare.mean())))
        rng, weight, drawn = audit.rng("diagnosis rows"), weight.copy(), []
        for stratum, size in ((rows[is_rare], rare_rows), (rows[~is_rare], max(most - rare_rows, 1))):
            drawn.append(rng.permutation(stratum)[:size])
            weight[stratum] *= len(stratum) / len(drawn[-1])
        rows = np.sort(np.concatenate(drawn))
    ladder = Ladder(audit, replace(data.take(rows), weight=weight[rows]), audit.predictions()[rows])
    if ladder.loss.mean(ladder.losses).value <= 1e-10 * ladder.loss.mean(ladder.naive_losses).value:
        raise NotApplicable("The predictions equal the outcomes, so there is no loss to remove.")
    return ladder


def _gain_row(ladder: Ladder, names: dict[str, Any], correction: Correction) -> dict[str, Any]:
    further = ladder.further(correction) if "feature" in names else Metric(None)
    return {"feature": None, **names, "gain": ladder.gain(correction), "further": further}


def _coefficient_rows(
    ladder: Ladder, names: dict[str, Any], correction: Correction
) -> Iterator[dict[str, Any]]:
    shape = correction.form.shape
    terms = [(None, None), *(zip(shape.names, shape.knots, strict=True) if shape else ())]
    for output, shifts, slopes in ladder.terms(correction):
        own = {"remedy": names["remedy"], "feature": names.get("feature")}
        for (value, knot), shift, slope in zip(terms, shifts, slopes, strict=True):
            output_name = ladder.audit.model.outputs[output]
            yield own | {"output": output_name, "value": value, "knot": knot, "shift": shift, "slope": slope}


def _facts(ladder: Ladder) -> dict[str, Any]:
    """What the checks, the remedies and the view need besides the tables."""
    facts = {"loss": ladder.loss.name, "link": ladder.loss.link_name, "rows_used": len(ladder)}
    facts["unexplained"] = (
        ladder.loss.mean(ladder.recalibration.losses).value / ladder.loss.mean(ladder.naive_losses).value
    )
    facts["slope"] = float(ladder.slopes(ladder.recalibration).mean())
    facts |= {
        "floor": ladder.floor,
        "has_skill": ladder.has_skill,
        "informative_rows": ladder.informative_rows,
    }
    if ladder.over_time is not None and (dates := ladder.data.timestamp) is not None:
        known = np.sort(dates[~np.isnat(dates)])
        earliest = dates <= known[len(known) // 5]
        at_first, overall = (
            ladder.loss.mean(ladder.losses - ladder.recalibration.losses, among).value
            for among in (earliest, None)
        )
        # If a recalibration would have helped as much at the start, it is not time that made it necessary.
        facts["calibrated_at_first"] = bool(at_first < max(overall, 0) / 2)
    return facts


def _notes(ladder: Ladder, inputs: Inputs) -> list[str]:
    notes, labelled, unit = [], len(ladder.audit.data.labelled), ladder.audit.config.unit
    if len(ladder) < labelled:
        notes.append(
            f"The corrections use {count(len(ladder))} of the {unit.count(labelled)} that have an outcome."
        )
    if len(inputs.tried) < len(inputs.bands):
        notes.append(
            f"Of {count(len(inputs.bands))} features, corrections were fitted for the {len(inputs.tried)} "
            "along which the errors vary most."
        )
    if not ladder.has_level:
        notes.append("The scores are not probabilities, so they were first calibrated to the outcomes.")
    return notes


def seconds(audit: Audit, options: Options) -> float:
    """Roughly how long the method takes."""
    cells = len(audit.data.labelled) * len(audit.model.outputs)
    if options.rows != "all":
        cells = min(cells, options.rows * len(audit.model.outputs), MOST_CELLS)
    return 0.2 + 2.5e-6 * cells * (3 + min(len(audit.data.explained), 20)) if cells else 0.0
