"""The ladder of corrections. Each is cross-fitted: a row is corrected by a fit that did not see it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.methods.diagnosis.shapes import Shape, date_shape, period_bands
from reportgen.plugin import Audit, Dataset, Metric
from reportgen.stats.clusters import shuffled_units
from reportgen.stats.corrections import (
    FREE,
    SHRUNK,
    Regression,
    as_predictions,
    calibrated_link,
    standardised,
)
from reportgen.stats.losses import Loss, per_exposure
from reportgen.stats.scores import Scored

FOLDS = 5
# A number is cut into the larger number of bands where there are this many rows, or rows of a rare outcome.
BANDS, FEW_BANDS, ROWS_FOR_BANDS = 8, 4, 300


@dataclass(frozen=True, eq=False)
class Form:
    """The terms of a correction. It always has a level."""

    slope: bool = True
    # A shift along one column; with `varying_slope`, the slope follows that column too.
    shape: Shape | None = None
    varying_slope: bool = False
    # The model's own effect of that column, as coefficients (terms, outputs) of the shape. A multiple of it
    # is not shrunk, so an effect that is many times too large can be cancelled.
    effect: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Correction:
    form: Form
    # The fit to all the rows.
    regression: Regression
    coefficients: np.ndarray
    # The cross-fitted predictions on the link scale, and each row's loss under them.
    link: np.ndarray
    losses: np.ndarray


class Ladder:
    """Labelled rows with the model's predictions on the link scale, as the offset of every correction."""

    def __init__(
        self, audit: Audit, data: Dataset, predictions: np.ndarray, like: Loss | None = None
    ) -> None:
        self.audit, self.data, self.predictions = audit, data, predictions
        self.scored = Scored.of(audit.model, data, predictions)
        self.loss = loss = Loss.of(self.scored, like)
        self.folds = shuffled_units(len(data), data.cluster, audit.rng("diagnosis")) % FOLDS
        # Scores that are no probabilities are calibrated first, and are judged as they then are.
        self.has_level = audit.model.task == "regression" or audit.model.gives_probabilities
        rates = per_exposure(self.scored)
        self.link = loss.link(rates) if self.has_level else calibrated_link(loss, rates)
        self.losses = loss.rows(self.link)
        self.naive_losses = loss.rows(np.broadcast_to(loss.link(loss.constant()), self.link.shape))
        # A prediction of exactly 0 lies far from the rest on the link scale, and would set the slope alone.
        # So every correction first raises it to half of the next lowest.
        self.floor = loss.floor
        if self.has_level and loss.link_name != "identity":
            margins = np.minimum(rates, 1 - rates) if loss.family == "binomial" else rates
            if margins.min() <= loss.floor < margins.max():
                self.floor = max(loss.floor, float(margins[margins > loss.floor].min()) / 2)
                self.link = self.link_of(rates)

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def informative_rows(self) -> int:
        """The rows, or else the clusters, that have another outcome than the commonest."""
        values, counts = np.unique(self.scored.target, return_counts=True)
        is_other, cluster = self.scored.target != values[counts.argmax()], self.data.cluster
        return int(is_other.sum()) if cluster is None else len(np.unique(cluster[is_other]))

    @property
    def bands(self) -> int:
        return BANDS if self.informative_rows >= ROWS_FOR_BANDS else FEW_BANDS

    @cached_property
    def level(self) -> Correction:
        return self.correct(Form(slope=False))

    @cached_property
    def recalibration(self) -> Correction:
        return self.correct(Form())

    @property
    def has_skill(self) -> bool:
        """Whether the model, once recalibrated, surely beats the best constant."""
        return (self.loss.gain(self.naive_losses, self.recalibration.losses).lower or 0) > 0

    @cached_property
    def over_time(self) -> Correction | None:
        """A level and a slope that both follow the date."""
        dates = self.data.timestamp
        if dates is None or len(np.unique(dates[~np.isnat(dates)].astype("datetime64[D]"))) < 2:
            return None
        return self.correct(Form(shape=date_shape(dates, period_bands(dates, FEW_BANDS)), varying_slope=True))

    @cached_property
    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """After a recalibration, the weighted first and second derivatives (rows, outputs) of the loss."""
        regression, weight = self.recalibration.regression, self.loss.weight / self.loss.weight.mean()
        slopes, curvature = regression.derivatives(regression.link(self.recalibration.coefficients))
        if self.loss.family == "multinomial":
            curvature = curvature * (1 - curvature)
        elif self.loss.family == "quantile":
            curvature = np.full_like(curvature, curvature.mean())
        return weight[:, None] * slopes, weight[:, None] * curvature

    def correct(
        self, form: Form, link: np.ndarray | None = None, refit: Callable[[np.ndarray], Form] | None = None
    ) -> Correction:
        """Correct the model, or other predictions `link`.

        Where the form was itself chosen on the outcomes, `refit` chooses it again from a mask of training
        rows.
        """
        offset = self.link if link is None else link
        whole = self.regression(form, offset)
        coefficients, held_out = whole.solve(), offset.copy()
        for fold in np.unique(self.folds):
            training = self.folds != fold
            own = whole if refit is None else self.regression(refit(training), offset)
            fitted = own.solve(training, coefficients if refit is None else None)
            held_out[~training] = own.link(fitted)[~training]
        return Correction(form, whole, coefficients, held_out, self.loss.rows(held_out))

    def regression(self, form: Form, offset: np.ndarray) -> Regression:
        """The terms are in the order: level, slope, shape, varying slope, multiple of the model's effect."""
        scaled = standardised(offset)[0].T[:, :, None]
        terms = [(np.ones_like(scaled), FREE), (scaled * form.slope, FREE)]
        if form.shape is not None:
            terms.append((np.broadcast_to(form.shape.basis, (len(scaled), *form.shape.basis.shape)), SHRUNK))
            if form.varying_slope:
                terms.append((form.shape.basis * scaled, SHRUNK))
            if form.effect is not None:
                terms.append((standardised(form.shape.basis @ form.effect)[0].T[:, :, None], FREE))
        penalty = np.concatenate([np.full(columns.shape[2], size) for columns, size in terms])
        return Regression(
            self.loss, offset, np.concatenate([columns for columns, _ in terms], axis=2), penalty
        )

    def terms(self, correction: Correction) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each output, the shifts and the slopes of the model's own link: overall, then for each term."""
        form = correction.form
        _, centres, scales = standardised(self.link)
        size = 0 if form.shape is None else form.shape.basis.shape[1]
        for output, coefficients in enumerate(correction.coefficients):
            shifts = np.r_[coefficients[0], coefficients[2 : 2 + size]]
            varying = coefficients[2 + size : 2 + 2 * size] if form.varying_slope else np.zeros(size)
            slopes = np.r_[coefficients[1], varying] / scales[output]
            shifts -= slopes * centres[output]
            if form.shape is not None and form.effect is not None:
                _, centre, scale = standardised(form.shape.basis @ form.effect[:, [output]])
                shifts += coefficients[-1] / scale * np.r_[-centre, form.effect[:, output]]
            slopes[0] += 1
            yield output, shifts, slopes

    def slopes(self, correction: Correction) -> np.ndarray:
        """For each output, the overall slope that a correction gives to the model's own link."""
        return np.array([slopes[0] for _, _, slopes in self.terms(correction)])

    def gain(self, correction: Correction) -> Metric:
        """The share of the model's loss that it removes."""
        return self.loss.gain(self.losses, correction.losses)

    def further(self, correction: Correction) -> Metric:
        """The share that it removes of the loss which a recalibration leaves."""
        return self.loss.gain(self.recalibration.losses, correction.losses)

    def link_of(self, predictions: np.ndarray) -> np.ndarray:
        """Other predictions of the model, on the link scale."""
        if self.has_level:
            return replace(self.loss, floor=self.floor).link(predictions)
        order = np.argsort(self.predictions, axis=0)
        own, links = (np.take_along_axis(part, order, axis=0).T for part in (self.predictions, self.link))
        return np.stack([np.interp(*parts) for parts in zip(predictions.T, own, links, strict=True)], axis=1)

    def applied(self, link: np.ndarray) -> Audit:
        """The audit of these same rows, with these predictions in place of the model's."""
        return self.audit.with_predictions(as_predictions(self.loss, link, self.scored))
