"""Pairs of bins that the model puts in one order, and the outcomes in the other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from reportgen.methods.coefficients.scorecard import MATERIAL_REVERSAL
from reportgen.methods.coefficients.scorecard.tables import Reversal
from reportgen.methods.coefficients.scorecard.tallies import Tally
from reportgen.plugin import Audit, Metric
from reportgen.stats.corrections import FREE, Regression, standardised
from reportgen.stats.intervals import Z, newcombe
from reportgen.stats.losses import Loss
from reportgen.stats.scores import Scored

# The most that the chance can be of marking any pair of a sound model.
FALSE_ALARMS = 0.01
# Only a characteristic's fullest bins are compared, and only those with this many outcomes.
MOST_BINS, FEWEST_ROWS = 30, 20
# The effects of this many other inputs, those that vary most, are refitted. The rest stay as they are.
MOST_REFITTED = 20
# The ridge penalty that draws each bin towards the model's own effect, so that a bin with no events has one.
PENALTY = 1.0


@dataclass(frozen=True, eq=False)
class Binned:
    """A characteristic on the audited rows."""

    feature: str
    bands: list[str]
    effects: np.ndarray
    codes: np.ndarray
    tally: Tally

    @property
    def compared(self) -> np.ndarray:
        fullest = np.argsort(-self.tally.labelled, kind="stable")[:MOST_BINS]
        return np.sort(fullest[self.tally.labelled[fullest] >= FEWEST_ROWS])

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """As positions in `compared`: the bin with the higher effect, and that with the lower."""
        effects = self.effects[self.compared]
        higher, lower = np.nonzero(effects[:, None] > effects + 1e-9 * np.abs(effects).max(initial=0))
        return higher, lower


def reversals(
    audit: Audit, link: str, binned: list[Binned], parts: dict[str, np.ndarray]
) -> tuple[int, list[Reversal]]:
    """The number of pairs tested, and the reversed ones, the worst first. `parts` has each input's part in
    each row's score."""
    pairs = sum(len(each.pairs[0]) for each in binned)
    if not pairs or audit.model.quantile is not None:
        return 0, []
    rows, predictions = audit.labelled_rows(audit.data), audit.predictions()
    loss = Loss.of(Scored.of(audit.model, audit.data, predictions).take(rows))
    if loss.link_name != link or not np.ptp(loss.observed):
        return 0, []
    largest = sorted(parts, key=lambda name: -parts[name].std())[:MOST_REFITTED]
    found: list[Reversal] = []
    for each in binned:
        if (suspect := _against_raw_rates(each)).any():
            others = [parts[name][rows] for name in largest if name != each.feature]
            regression = _regression(loss, loss.link(predictions[rows]), each, rows, others)
            found += _confirmed(regression, each, suspect, -ndtri(FALSE_ALARMS / pairs))
    return pairs, sorted(found, key=lambda row: -row["misfit"])


def _against_raw_rates(binned: Binned) -> np.ndarray:
    """For each pair, whether the plain rates differ significantly, and the wrong way."""
    rates = [binned.tally.rates[position] for position in binned.compared]
    limits = np.array([(rate.value, rate.lower, rate.upper) for rate in rates], dtype=float).reshape(-1, 3)
    higher, lower = binned.pairs
    return np.asarray(newcombe(tuple(limits[lower].T), tuple(limits[higher].T))[2] < 0)


def _regression(
    loss: Loss, link: np.ndarray, binned: Binned, rows: np.ndarray, others: list[np.ndarray]
) -> Regression:
    """A correction for each bin, beside a new intercept and a new multiple of each other input's effect."""
    dummies = binned.codes[rows, None] == binned.compared
    design = np.column_stack([dummies, np.ones(len(rows)), *(standardised(part)[0] for part in others)])
    penalty = np.r_[np.full(dummies.shape[1], PENALTY), np.full(len(others) + 1, FREE)]
    return Regression(loss, link, design[None], penalty)


def _confirmed(
    regression: Regression, binned: Binned, suspect: np.ndarray, margin: float
) -> Iterator[Reversal]:
    """The suspect pairs that are still reversed, by `margin` standard errors, after the correction."""
    corrections, loss = regression.solve(), regression.loss
    covariance, positions = regression.covariance(corrections), binned.compared
    spread = np.sqrt(np.average((loss.observed - loss.constant())[:, 0] ** 2, weights=loss.weight))
    for higher, lower in np.transpose(binned.pairs)[suspect]:
        modelled = binned.effects[positions[higher]] - binned.effects[positions[lower]]
        observed = modelled + corrections[0, higher] - corrections[0, lower]
        error = np.sqrt(covariance[higher, higher] + covariance[lower, lower] - 2 * covariance[higher, lower])
        misfit = (modelled - observed) / (spread if loss.link_name == "identity" else 1)
        if observed + margin * error < 0 and misfit >= MATERIAL_REVERSAL:
            yield Reversal(
                feature=binned.feature,
                higher=binned.bands[positions[higher]],
                lower=binned.bands[positions[lower]],
                modelled=modelled,
                observed=Metric(observed, observed - Z * error, observed + Z * error),
                misfit=misfit,
            )
