"""Whether the outcomes show that drift has cost nothing."""

import numpy as np
from scipy.special import chndtr, chndtrinc

from reportgen.methods.drift import MODERATE_PSI, tables
from reportgen.methods.drift.comparison import Comparison, Sample
from reportgen.methods.drift.decomposition import (
    FEWEST_ROWS,
    Mix,
    Side,
    is_fitted,
    labelled_sides,
    split,
)
from reportgen.methods.drift.levels import lost_share
from reportgen.methods.drift.terms import input_terms
from reportgen.plugin import Audit, Feature, Measured, Metric
from reportgen.stats.clusters import cluster_sums
from reportgen.stats.corrections import Regression
from reportgen.stats.estimates import TAIL, change, mean
from reportgen.stats.intervals import effective_rows
from reportgen.stats.result_builder import ResultBuilder

# Harm matters from this share of the loss.
HARM = 0.05
# The loss of two separate samples is compared far less precisely than two predictions for one sample, so it
# is only asked to rule out this share. In squared error, that is about a tenth of the RMSE.
GROSS_HARM = 0.25
MOST_FEATURES = 20
PARTS = {"total": "loss_change", "mix": "loss_change_from_mix", "relation": "loss_change_from_relation"}
NO_OVERLAP = "the features of the two samples overlap too little"


def by_drift(audit: Audit, features: list[tables.Feature]) -> list[Feature]:
    """The features, the one that has moved most first."""
    ranked = sorted(features, key=lambda row: (not tables.has_shifted(row), -(row["psi"].value or 0)))
    return [audit.data.features[row["feature"]] for row in ranked]


def assess(audit: Audit, features: list[tables.Feature], result: ResultBuilder) -> list[tables.Performance]:
    """The change in loss with its parts, and whether the model holds. The metrics are added to `result`."""
    before, now = labelled_sides(audit)
    parts = dict.fromkeys(PARTS, Metric(None))
    unit = audit.config.unit
    counts = dict.fromkeys(
        PARTS, f"each sample needs {unit.count(FEWEST_ROWS)} with outcomes and predictions"
    )
    fitted = bool(before and now and not _is_held_out(audit) and is_fitted(before, now))
    if before and now:
        parts["total"] = change(before.mean_loss, now.mean_loss)
        counts["total"] = f"{unit.count(len(now.data))} against {len(before.data):,} in the reference data"
        # On its training rows, a model's predictions tell of the outcomes and not only of the inputs.
        link = None if fitted else np.vstack([before.link, now.link])
        mix = Mix((before.data, now.data), by_drift(audit, features), link, audit.rng("mix"))
        counts["mix"] = counts["relation"] = counts["total"] if mix.overlaps else NO_OVERLAP
        if mix.overlaps:
            parts["mix"], parts["relation"] = split(before, now, mix)
    for part, name in PARTS.items() if audit.config.data.target else ():
        result.add(name, parts[part], counts[part])
    if now is None:
        return []
    shifted = by_drift(audit, list(filter(tables.has_shifted, features)))
    correctable = correctable_share(now, shifted) if shifted else None
    row = tables.Performance(
        loss=now.loss_name,
        sampled=any(
            side and data and len(side.data) < len(data.labelled)
            for side, data in ((now, audit.data), (before, audit.reference))
        ),
        reference=before.mean_loss.metric() if before else Metric(None),
        current=now.mean_loss.metric(),
        total=parts["total"],
        mix=parts["mix"],
        relation=parts["relation"],
        held_out=_is_held_out(audit),
        fitted=fitted,
        correctable=Metric(*correctable) if correctable else Metric(None),
        holds=False,
    )
    if shifted and _is_informative(now) and _outcomes_cover(audit, shifted):
        # A flaw that the model has on the reference too is no cost of the drift.
        usual = correctable_share(before, shifted) if before and not fitted else None
        hidden = lost_share(audit.data) * now.losses.max() / (now.mean_loss.value or 1)
        row["holds"] = _holds(row, now, (usual.lower if usual else 0) - hidden, hidden) and not _has_new_flaw(
            None if fitted else before, now, by_drift(audit, features)[:MOST_FEATURES]
        )
    return [row]


def _is_held_out(audit: Audit) -> bool:
    return getattr(audit.config.chosen_methods.get("backtest"), "development", None) == "held_out"


def _has_new_flaw(before: Side | None, now: Side, features: list[Feature]) -> bool:
    """Whether the effects of the features, shifted or not, are surely worse than on the reference."""
    flaw, usual = correctable_share(now, features), before and correctable_share(before, features)
    return flaw is not None and flaw.lower > HARM + (usual.value if usual else 0)


def _holds(row: tables.Performance, now: Side, allowance: float, hidden: float) -> bool:
    """Whether the predictions surely still suit the outcomes, and the loss is no worse than the mix explains.

    `hidden` is the share of the loss that blank outcomes could add.
    """
    corrected = row["correctable"].upper
    # Where the rows show no sign of harm, it is enough that they rule out twice as much.
    most = HARM if (row["correctable"].lower or 0) > max(allowance, 0) else 2 * HARM
    if corrected is not None and corrected > most + allowance:
        return False
    if corrected is not None and row["fitted"]:
        # The loss on training rows is no standard for any others.
        return True
    # Probabilities and counts state their own error, so where they suit the outcomes, so does the loss.
    is_promised = corrected is not None and now.loss.link_name != "identity"
    excess, loss = row["relation"], now.mean_loss.value
    if excess.value is None and is_promised:
        return True
    excess = row["total"] if excess.value is None else excess
    if excess.lower is None or excess.upper is None or excess.lower > HARM * loss:
        return False
    return is_promised or excess.upper <= ((2 * HARM if corrected is None else GROSS_HARM) - hidden) * loss


def correctable_share(side: Side, features: list[Feature]) -> Measured | None:
    """The share of the loss that correcting the level, the slope and these features' effects would remove.

    It comes from the score statistic of that correction, whose non-central χ² law gives the interval. None
    for a model without probabilities, or where there is no loss.
    """
    loss = side.loss
    if side.gives_labels or not side.mean_loss.value > 0:
        return None
    terms = input_terms(side.data.frame, features, len(loss) // 4)
    share, scores = loss.weight / loss.weight.sum(), []
    gradients, curvatures = Regression(loss, side.link, terms[None], np.zeros(0)).derivatives(side.link)
    # Those are the derivatives of half a deviance or squared error.
    halves = 1 if loss.family in ("tweedie", "normal") else 2
    for gradient, curvature, link in zip(gradients.T, curvatures.T, side.link.T, strict=True):
        design = np.column_stack([terms, (link - link.mean()) / (link.std() or 1)])
        sizes, directions = np.linalg.eigh((design.T * (share * curvature)) @ design)
        kept = sizes > 1e-8 * sizes.max()
        scores.append(design @ (directions[:, kept] / np.sqrt(halves * sizes[kept])) * gradient[:, None])
    score = np.column_stack(scores)
    total = share @ score
    spread = cluster_sums(share[:, None] * (score - total), loss.cluster)
    covariance, units = spread.T @ spread, effective_rows(loss.weight, loss.cluster)
    if not np.trace(covariance) > 0 or units < FEWEST_ROWS / 2:
        return None
    # Satterthwaite's scale and degrees of freedom.
    scale = (covariance**2).sum() / np.trace(covariance)
    freedom, statistic = np.trace(covariance) / scale, total @ total / scale

    def limit(seen: float, below: float) -> float:
        if seen > 1e4:
            return float(seen + (0.5 - below) * 8 * np.sqrt(seen))
        return float(chndtrinc(seen, freedom, below)) if chndtr(seen, freedom, 0) > below else 0.0

    # Rows that fit better than chance allows prove no more than rows that fit as well as expected.
    values = max(statistic - freedom, 0), limit(statistic, 1 - TAIL), limit(max(statistic, freedom), TAIL)
    return Measured(*(min(round(value * scale / side.mean_loss.value, 9), 1.0) for value in values))


def _is_informative(now: Side) -> bool:
    """Whether the outcomes surely rise with the predictions, and these beat a constant. A weak model that has
    lost all its skill has only a slightly higher loss."""
    observed, link = (values - values.mean(axis=0) for values in (now.loss.observed, now.link))
    covariance = mean((observed * link).sum(axis=1), now.loss.weight, cluster=now.loss.cluster)
    constant = np.broadcast_to(now.loss.link(now.loss.constant()), link.shape)
    is_better = now.gives_labels or now.mean_loss.value < now.loss.mean(now.loss.rows(constant)).value
    return bool(is_better and covariance.limits()[0] > 0)


def _outcomes_cover(audit: Audit, shifted: list[Feature]) -> bool:
    """Whether the rows without outcomes, such as the newest, are like the others in the shifted features."""
    data = audit.sample(audit.scaled(20_000))
    waiting = np.setdiff1d(np.arange(len(data)), data.labelled)
    if len(waiting) <= len(data) / 100:
        return True
    if not len(data.labelled):
        return False
    parts = data.take(data.labelled), data.take(waiting)
    for feature in shifted:
        known, unknown = (Sample(part.frame[feature.name], part.weight, part.cluster) for part in parts)
        psi = Comparison(feature, known, unknown, 10).psi
        if psi.value is None or (psi.lower or 0) >= MODERATE_PSI / 2:
            return False
    return True
