"""Corrections of one input's effect, and what they show: an ignored input, a wrong sign or a wrong shape."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from reportgen.methods.diagnosis import GRAVE_GAIN, MATERIAL_GAIN, MATERIAL_SHARE_OF_SKILL
from reportgen.methods.diagnosis.ladder import Correction, Form, Ladder
from reportgen.methods.diagnosis.shapes import column_bands, column_shape
from reportgen.methods.diagnosis.tables import Direction, Fault, FaultCode
from reportgen.plugin import ANONYMOUS_ROWS, Feature, Metric
from reportgen.stats.clusters import group_sums
from reportgen.stats.corrections import FREE, Regression, standardised
from reportgen.stats.intervals import Z

# Of many inputs, this many are corrected: those along which the residuals vary most. Several classes allow
# fewer. As many again, those along which the predictions vary most, are allowed for.
MOST_INPUTS, MOST_INPUTS_TIMES_CLASSES, FEWEST_INPUTS = 20, 60, 5
MOST_FAULTS = 3
SHUFFLED_ROWS = 2_000
# The chance that some input of a true model seems to have the wrong sign.
FALSE_ALARMS = 0.001
# An effect runs against the raw rates where their correlation is under minus this. Against the outcomes,
# whose slope on it has been tested too, half of that is enough.
OPPOSED = 0.6
# An effect whose standard deviation is under this share of the predictions' has no sign worth judging.
SLIGHT = 0.05
# Raw rates count against the model where their effect is this share of the predictions' spread.
STRONG = 0.25
# Recorded predictions ignore an input whose effect on them is under this share of that on the outcomes.
IGNORED = 0.15
# A correction suffices if it keeps this share of its gain with no change of slope.
SUFFICIENT = 2 / 3


class Inputs:
    """The inputs' bands and shapes, and the model's effect of each."""

    def __init__(self, ladder: Ladder, features: Sequence[Feature], needed: Sequence[str] = ()) -> None:
        self.ladder, self.weight = ladder, ladder.loss.weight / ladder.loss.weight.sum()
        frame, self.features = ladder.data.frame, {feature.name: feature for feature in features}
        bands = {
            name: column_bands(frame[name], feature, ladder.bands) for name, feature in self.features.items()
        }
        self.bands = {
            name: found for name, found in bands.items() if (found.totals() >= ANONYMOUS_ROWS).sum() > 1
        }
        most = max(min(MOST_INPUTS, MOST_INPUTS_TIMES_CLASSES // ladder.link.shape[1]), FEWEST_INPUTS)
        self.tried = self._leading(*ladder.residuals, most)
        weights = np.broadcast_to(self.weight[:, None], ladder.link.shape)
        driving = self._leading(weights * self.centred(ladder.link), weights, MOST_INPUTS)
        self.shapes = {
            name: column_shape(frame[name], self.features[name], found)
            for name, found in bands.items()
            if name in (*self.tried, *driving, *needed)
        }
        self._corrections: dict[str, Correction] = {}
        self._changes: dict[str, np.ndarray | None] = {}

    def _leading(self, slopes: np.ndarray, curvature: np.ndarray, most: int) -> list[str]:
        """The inputs with the highest score statistics, less what chance gives to each of their bands."""
        by_chance = (slopes**2).sum() / curvature.sum() * slopes.shape[1]

        def statistic(name: str) -> float:
            codes, size = self.bands[name].codes, len(self.bands[name].names)
            totals, information = group_sums(slopes, codes, size), group_sums(curvature, codes, size)
            return float((totals**2 / np.maximum(information, 1e-300)).sum() - size * by_chance)

        return sorted(self.bands, key=statistic, reverse=True)[:most]

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Values (rows, outputs) less their mean. Only differences between several classes mean anything."""
        values = values - self.weight @ values
        return values - values.mean(axis=1, keepdims=True) if values.shape[1] > 1 else values

    def size(self, values: np.ndarray) -> float:
        return float(np.sqrt((self.weight @ self.centred(values) ** 2).sum()))

    def correlation(self, first: np.ndarray, second: np.ndarray) -> float:
        product = (self.weight @ (self.centred(first) * self.centred(second))).sum()
        return float(product / (self.size(first) * self.size(second) or np.inf))

    @cached_property
    def additive(self) -> dict[str, np.ndarray]:
        """The additive model nearest to the predictions, as each shape's coefficients (terms, outputs)."""
        root = np.sqrt(self.weight)[:, None]
        basis = np.concatenate([shape.basis for shape in self.shapes.values()], axis=1)
        coefficients = _least_squares(
            root * (basis - self.weight @ basis), root * self.centred(self.ladder.link)
        )
        ends = np.cumsum([shape.basis.shape[1] for shape in self.shapes.values()])
        return dict(zip(self.shapes, np.split(coefficients, ends[:-1]), strict=True))

    def additive_effect(self, name: str) -> np.ndarray:
        return self.centred(self.shapes[name].basis @ self.additive[name])

    def model_effect(self, name: str) -> np.ndarray:
        """The input's effect (rows, outputs): from the model itself, where it can be asked."""
        if (change := self._change_when_shuffled(name)) is None:
            return self.additive_effect(name)
        (rows, donors), basis = self._shuffle, self.shapes[name].basis
        return self.centred(basis @ _least_squares(basis[donors] - basis[rows], change))

    @cached_property
    def _shuffle(self) -> tuple[np.ndarray, np.ndarray]:
        """Some rows, and the rows whose values they are given."""
        audit = self.ladder.audit
        rng, size = audit.rng("diagnosis shuffle"), audit.scaled(SHUFFLED_ROWS)
        return rng.permutation(len(self.ladder))[:size], rng.permutation(len(self.ladder))[:size]

    def _change_when_shuffled(self, name: str) -> np.ndarray | None:
        """The change in those rows' predictions, on the link scale. None if the model cannot be asked."""
        ladder, (rows, donors) = self.ladder, self._shuffle
        if name not in self._changes and not ladder.audit.model.recorded and ladder.data.corrected is None:
            frame = ladder.data.frame.take(rows).reset_index(drop=True)
            frame[name] = ladder.data.frame[name].take(donors).reset_index(drop=True)
            self._changes[name] = None
            # A model may refuse rows that combine values in new ways.
            with suppress(Exception):
                after = ladder.audit.engine.predict(frame, cached=False)
                # Single precision rounds differently from one batch to another.
                slack = np.minimum(1e-6 * np.abs(after), 1e-3 * ladder.predictions.std(axis=0))
                is_same = np.abs(after - ladder.predictions[rows]) <= slack
                self._changes[name] = np.where(is_same, 0, ladder.link_of(after) - ladder.link[rows])
        return self._changes.get(name)

    def form(self, name: str, slope: bool = True) -> Form:
        # A slight effect is mostly noise, and a free multiple of it would run wild on a rare value.
        is_slight = self.size(self.additive_effect(name)) <= SLIGHT * self.size(self.ladder.link)
        return Form(slope, self.shapes[name], effect=None if is_slight else self.additive[name])

    def correction(self, name: str) -> Correction:
        if name not in self._corrections:
            self._corrections[name] = self.ladder.correct(self.form(name))
        return self._corrections[name]

    def shift(self, name: str) -> np.ndarray:
        """What the input's own terms add (rows, outputs), without the change of level and slope."""
        correction = self.correction(name)
        design, coefficients = correction.regression.design[:, :, 2:], correction.coefficients[:, 2:, None]
        return self.centred((design @ coefficients)[:, :, 0].T)

    def outcome_effect(self, name: str, model_effect: np.ndarray) -> np.ndarray:
        """The input's effect in the corrected model."""
        return self.centred(self.ladder.slopes(self.correction(name)) * model_effect + self.shift(name))

    def raw_effect(self, name: str) -> np.ndarray:
        """The outcome in each row's band, on the link scale, with nothing allowed for."""
        loss, bands = self.ladder.loss, self.bands[name]
        effect, overall = np.zeros_like(self.ladder.link), loss.constant()
        for rows in bands.members().values():
            # One average row is added, so that a band with no event has a logarithm.
            effect[rows] = loss.link((len(rows) * loss.take(rows).constant() + overall) / (len(rows) + 1))
        return self.centred(effect)

    def directions(self) -> list[Direction]:
        """The inputs whose effects run against the outcomes or their raw rates, the largest effect first."""
        spread, effects = (
            self.size(self.ladder.link),
            {name: self.additive_effect(name) for name in self.shapes},
        )
        effects = {name: effect for name, effect in effects.items() if self.size(effect) > SLIGHT * spread}
        if not effects:
            return []
        rest = self.centred(self.ladder.link) - sum(effects.values())
        rests = [rest] if self.size(rest) > 0.01 * spread else []
        multiples = slopes_on(self.ladder, [*effects.values(), *rests])
        margin, found = -ndtri(FALSE_ALARMS / len(effects)), []
        for (name, effect), (multiple, error) in zip(effects.items(), multiples, strict=False):
            row = {"feature": name, "multiple": Metric(multiple, multiple - Z * error, multiple + Z * error)}
            if self._is_negative(name, multiple, error, margin) and self._opposes_outcomes(name):
                found.append((self.size(effect), row | {"opposes": "outcomes"}))
            elif self._opposes_raw_rates(name, spread, margin):
                found.append((self.size(effect), row | {"opposes": "raw_rates"}))
        rows: list[Any] = [row for _, row in sorted(found, key=lambda item: -item[0])]
        backwards = [row for row in rows if row["opposes"] == "outcomes"]
        if len(backwards) <= max(sum(multiple - Z * error > 0 for multiple, error in multiples), 1):
            return rows
        # Most of the model runs backwards. An input is to blame only if correcting it turns the rest round.
        return [row for row in backwards if self.ladder.slopes(self.correction(row["feature"])).mean() > 0]

    def _is_negative(self, name: str, multiple: float, error: float, margin: float) -> bool:
        """Whether the outcomes' multiple of an effect is surely under 0. `margin` allows for the search, in
        standard errors. A correction that gains is evidence too, and then less is asked of the multiple."""
        if multiple + Z * error >= 0:
            return False
        if multiple + margin * error < 0 or self._gains(name):
            return True
        return multiple + margin * error < 1 and helps(self.ladder.further(self.correction(name)))

    def _gains(self, name: str) -> bool:
        """Whether its correction surely beats both the model and the recalibrated model."""
        if name not in self.tried:
            return False
        return is_real(self.ladder.further(self.correction(name))) and is_real(
            self.ladder.gain(self.correction(name))
        )

    def _opposes_outcomes(self, name: str) -> bool:
        effect = self.model_effect(name)
        return self.correlation(effect, self.outcome_effect(name, effect)) < -OPPOSED / 2

    def _opposes_raw_rates(self, name: str, spread: float, margin: float) -> bool:
        effect, raw = self.additive_effect(name), self.raw_effect(name)
        if self.correlation(effect, raw) > -OPPOSED or self.size(raw) < STRONG * spread:
            return False
        ((multiple, error),) = slopes_on(self.ladder, [effect])
        if multiple + margin * error >= 0:
            return False
        own = self.model_effect(name)
        return self.correlation(own, raw) < -OPPOSED and self.size(own) > SLIGHT * spread

    def faults(self, directions: list[Direction]) -> list[Fault]:
        """The inputs whose corrections gain beyond chance, by forward selection.

        An input that only stands in for one already chosen gains nothing more, and is passed over.
        """
        ladder, found = self.ladder, list[Fault]()
        backwards = [row["feature"] for row in directions if row["opposes"] == "outcomes"]
        gains = {
            name: ladder.further(self.correction(name)) for name in dict.fromkeys([*self.tried, *backwards])
        }
        latest = None
        # Of two inputs that stand in for each other, the one with the wrong sign is the likelier culprit.
        sizes = {
            name: (gain.value or 0) / (SUFFICIENT if name in backwards else 1) for name, gain in gains.items()
        }
        for name in sorted(gains, key=lambda name: -sizes[name]):
            correction, gain = self.correction(name), gains[name]
            # Few inputs are wholly ignored, so there is less of a search to allow for.
            is_ignored = name not in backwards and helps(gain) and self._is_ignored(name)
            is_proven = is_ignored and self._change_when_shuffled(name) is not None
            is_sure = self._gains(name) or (is_proven and helps(ladder.gain(correction)))
            if name not in backwards and (
                not is_sure or sum(fault["code"] != "wrong_sign" for fault in found) >= MOST_FAULTS
            ):
                continue
            if latest is not None:
                correction = ladder.correct(self.form(name), latest.link)
                gain = ladder.loss.gain(latest.losses, correction.losses)
            is_sure = helps(gain) if is_proven else is_real(gain)
            is_large = is_sure and is_material(ladder, gain, correction)
            if not is_ignored and name not in backwards:
                # On few rows, every fitted model has some effect that chance has made to look wrong.
                is_large &= (gain.lower or 0) >= min(MATERIAL_GAIN, gain.value or 0) / 3
            is_notable = is_ignored and is_real(gain) and (gain.value or 0) >= MATERIAL_GAIN / 3
            code: FaultCode = "input_ignored" if is_ignored else "misspecified_effect"
            code = "wrong_sign" if name in backwards else code
            if is_large or is_notable or name in backwards:
                found.append(
                    Fault(feature=name, code=code, large=is_large, sufficient=self._suffices(name, code))
                )
                latest = correction
        # A model that ignores several inputs was more likely stopped early than served a constant for each.
        if sum(fault["code"] == "input_ignored" and fault["large"] for fault in found) == MOST_FAULTS:
            return [fault | {"sufficient": False} for fault in found]
        return found

    def _is_ignored(self, name: str) -> bool:
        if (change := self._change_when_shuffled(name)) is not None:
            return not change.any()
        if not self.ladder.audit.model.recorded and self.ladder.data.corrected is None:
            # The model refused to show whether it uses the input.
            return False
        effect = self.additive_effect(name)
        return self.size(effect) < IGNORED * self.size(self.outcome_effect(name, effect))

    def _suffices(self, name: str, code: FaultCode) -> bool:
        """Whether the rest of the model is right as it stands. An undertrained model ignores inputs too, but
        its slope is wrong as well. A wrong shape must also be grave, and account for a slope that is wrong
        overall."""
        ladder = self.ladder
        forms = self.correction(name), ladder.correct(self.form(name, slope=False)), ladder.recalibration
        free, fixed, slope = (ladder.loss.gain(ladder.level.losses, each.losses).value or 0 for each in forms)
        if code != "misspecified_effect":
            return fixed >= SUFFICIENT * free or free - slope >= slope
        left, before = (np.abs(ladder.slopes(each) - 1).mean() for each in (forms[0], forms[2]))
        is_grave = (ladder.further(forms[0]).value or 0) >= GRAVE_GAIN
        return bool(is_grave and fixed > slope > MATERIAL_GAIN and left < (1 - SUFFICIENT) * before)

    def effect_rows(self, name: str) -> Iterator[dict[str, Any]]:
        """The rows of the table `effects`."""
        ladder, correction = self.ladder, self.correction(name)
        model = self.model_effect(name)
        outcomes, raw = self.outcome_effect(name, model), self.raw_effect(name)
        design, covariance = (
            correction.regression.design,
            correction.regression.covariance(correction.coefficients),
        )
        outputs, terms = correction.coefficients.shape
        # How each row's effect in the corrected model moves with each coefficient.
        gradient = design - (self.weight @ design)[:, None]
        gradient[:, :, 1] = (model / standardised(ladder.link)[2]).T
        mixing = np.eye(outputs) - (outputs > 1) / outputs
        for band, rows in self.bands[name].members().items():
            if len(rows) < ANONYMOUS_ROWS:
                continue
            share = self.weight[rows] / self.weight[rows].sum()
            contrasts = (mixing[:, :, None] * (share @ gradient[:, rows])).reshape(outputs, outputs * terms)
            margins = Z * np.sqrt(np.maximum(((contrasts @ covariance) * contrasts).sum(axis=1), 0))
            centres, observed = share @ outcomes[rows], ladder.loss.take(rows).constant()[0]
            for at, output in enumerate(ladder.audit.model.outputs):
                yield {
                    "feature": name,
                    "output": output,
                    "band": band,
                    "count": len(rows),
                    "share": self.weight[rows].sum(),
                    "model": share @ model[rows, at],
                    "outcomes": Metric(centres[at], centres[at] - margins[at], centres[at] + margins[at]),
                    "raw": raw[rows[0], at],
                    "observed": observed[at],
                    "predicted": share @ ladder.predictions[rows, at] if ladder.has_level else None,
                }


def is_real(gain: Metric) -> bool:
    """Whether a cross-fitted gain is beyond chance.

    A correction of a true model only adds noise, so its gain is negative on average. Its 95% interval lies
    above 0 in one or two cases in a thousand, which allows for a search over `MOST_INPUTS`.
    """
    return (gain.lower or 0) > 0


def helps(gain: Metric) -> bool:
    """Whether a gain is about a standard error above 0, as it is for a true model in about one case in a
    hundred. That is enough where there is other evidence of the fault. The report quotes the interval."""
    return gain.value is not None and gain.lower is not None and gain.value > max(-gain.lower, 0)


def is_material(ladder: Ladder, gain: Metric, correction: Correction) -> bool:
    left = ladder.loss.mean(correction.losses).value
    skill = ladder.loss.mean(ladder.naive_losses).value - left
    share = gain.value or 0
    return share >= MATERIAL_GAIN or left * share / (1 - share) >= MATERIAL_SHARE_OF_SKILL * skill


def slopes_on(
    ladder: Ladder, effects: list[np.ndarray], rows: np.ndarray | None = None
) -> list[tuple[float, float]]:
    """The slope of the outcomes on each of some effects (rows, outputs) together, with its standard error."""
    rows = np.arange(len(ladder)) if rows is None else rows
    loss, outputs = ladder.loss.take(rows), ladder.link.shape[1]
    columns = np.stack([effect[rows] - effect[rows].mean(axis=0) for effect in effects], axis=2)
    scales = np.sqrt((columns**2).mean(axis=(0, 1)))
    scales[scales == 0] = 1
    levels = np.broadcast_to(np.eye(outputs), (len(rows), outputs, outputs))
    design = np.concatenate([columns / scales, levels], axis=2).transpose(1, 0, 2)
    offset = np.broadcast_to(loss.link(loss.constant()), (len(rows), outputs))
    regression = Regression(loss, offset, design, np.full(design.shape[2], FREE), shared=True)
    coefficients = regression.solve()
    errors = np.sqrt(np.maximum(np.diag(regression.covariance(coefficients)), 0))
    return [(coefficients[0, at] / scale, errors[at] / scale) for at, scale in enumerate(scales)]


def _least_squares(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    """With the slightest ridge, as the terms of a shape add up to a constant."""
    gram = basis.T @ basis
    ridge = 1e-7 * np.diag(gram) + 1e-12 * gram.max(initial=0) + np.finfo(float).tiny
    return np.linalg.solve(gram + np.diag(ridge), basis.T @ values)
