"""How far predictions move when numbers change by too little to mean anything."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.methods.robustness import Options
from reportgen.methods.robustness.probing import answers, prediction_spread, typed
from reportgen.methods.robustness.recalibration import recalibration
from reportgen.methods.robustness.tables import Noise, Probe
from reportgen.plugin import Audit, Dataset, Metric, Request
from reportgen.stats.coding import coded
from reportgen.stats.estimates import mean, ratio, share
from reportgen.stats.scores import Scored, row_losses

# A whole number with no more values than this is a scale or a code, on which any step means something.
FEW_VALUES = 12
# So is a value that this share of the rows hold among many others, such as a balance of 0.
COMMON = 0.2
SMALLEST_UNITS = 0.2
ALL = ""


def probe_noise(
    audit: Audit, options: Options, names: list[str]
) -> tuple[dict[str, Metric], list[Noise], list[Probe]]:
    """The movement and flips with noise on all the numbers at once, and each number's movement alone."""
    data, spread, rng = audit.sample(options.rows), prediction_spread(audit), audit.rng("robustness")
    columns = {name: _noisy(audit, data, name, options.noise, rng) for name in names}
    noisy = {name: column for name, column in columns.items() if column is not None}
    own_row = np.arange(len(data))[:, None]
    alone = answers(
        audit, data, {name: Request(column.to_frame(), own_row) for name, column in noisy.items()}
    )
    probes = [Probe(probe="noise", feature=name, refused=name not in alone) for name in noisy]
    together = {ALL: Request(pd.DataFrame({name: noisy[name] for name in alone}), own_row)}
    if not alone or spread == 0 or not (moved := answers(audit, data, together)):
        return {}, [], probes
    before = audit.predictions(data)

    def movement(after: np.ndarray) -> Metric:
        squared = mean(((after[:, 0] - before) ** 2).mean(axis=1), data.weight, "positive", data.cluster)
        return Metric(*(np.sqrt(np.maximum([squared.value, *squared.limits()], 0)) / spread))

    metrics = {"noise_movement": movement(moved[ALL])}
    if len(data.labelled) and (audit.model.gives_probabilities or not audit.model.classes):
        metrics["noise_supported"] = _supported(audit, data, before, moved[ALL][:, 0])
    if audit.model.task != "regression":
        flipped = audit.model.decide(moved[ALL][:, 0]) != audit.model.decide(before)
        metrics["noise_flips"] = share(flipped, data.weight, data.cluster).metric()
    table = []
    for name, after in alone.items():
        numbers = noisy[name].to_numpy(float, na_value=np.nan)
        changed = (numbers != data.numbers(name)) & ~np.isnan(numbers)
        moves = np.sqrt(((after[changed, 0] - before[changed]) ** 2).mean(axis=1))
        typical = float(np.median(moves)) / spread if len(moves) else 0.0
        table.append(Noise(feature=name, movement=movement(after).value or 0.0, typical=typical))
    return metrics, sorted(table, key=lambda row: -row["movement"]), probes


def _supported(audit: Audit, data: Dataset, before: np.ndarray, after: np.ndarray) -> Metric:
    """The squared error that noise adds, over its squared movement: 1 for a true model, 0 for ripples.

    It is measured after recalibration, since real detail that is merely overstated is not fragility.
    """
    recalibrate = recalibration(audit, audit.data, audit.data.labelled)
    then, now = (
        Scored.of(audit.model, data, recalibrate(predictions)).take(data.labelled)
        for predictions in (before, after)
    )
    if audit.model.quantile is not None:
        return _supported_quantile(then, now)
    added = ((now.predictions - now.observed) ** 2 - (then.predictions - then.observed) ** 2).mean(axis=1)
    moved = then.mean(((now.predictions - then.predictions) ** 2).mean(axis=1)).value
    loss = then.mean(added)
    # A movement that is only rounding would give any figure at all.
    if not moved > 1e-12 * then.predictions.var():
        return Metric(None)
    return Metric(*(np.array([loss.value, *loss.limits()]) / moved))


def _supported_quantile(then: Scored, now: Scored) -> Metric:
    """The pinball loss that noise adds, over the mean of that and what the opposite movement would add.

    In squared error that mean is the squared movement, so this is the same measure.
    """
    opposite = replace(then, predictions=2 * then.predictions - now.predictions)
    loss, forward, backward = (row_losses(scored, "pinball_loss") for scored in (then, now, opposite))
    either = then.mean((forward + backward) / 2 - loss)
    if not either.value > 1e-12 * loss.mean():
        return Metric(None)
    return replace(ratio(then.mean(forward - loss), either), range="real").metric()


def _noisy(audit: Audit, data: Dataset, name: str, size: float, rng: np.random.Generator) -> pd.Series | None:
    """The column with noise, in its own type and range; None where that would change nothing."""
    column = coded(audit, audit.sample("all"), name)
    counts, few = column.counts[: column.present], column.present <= FEW_VALUES
    if few and (column.present <= 2 or (column.numbers % 1 == 0).all()):
        return None
    ordinary = column.numbers != 0 if few else counts < COMMON * counts.sum()
    if not (ordinary := ordinary & column.finite).any():
        return None
    numbers = column.numbers[ordinary].repeat(counts[ordinary])
    # The quartiles' spread, since a few outliers would make the standard deviation no measure of "small".
    low, high = np.quantile(numbers, [0.25, 0.75])
    values = data.numbers(name)
    deviation = size * min(numbers.std(), (high - low) / 1.349)
    noise = deviation * rng.normal(size=len(values))
    # Some trees split exactly at a value, and the least fall would put a row in the band below.
    moved = values + (np.abs(noise) if few else noise)
    if (numbers % 1 == 0).all():
        # Rounded up or down by lot, or noise under half a unit would be lost. But one unit must be small too.
        moved = np.floor(moved + rng.random(len(values))) if deviation >= SMALLEST_UNITS else values
    kept = np.isin(values, column.numbers[~ordinary]) | ~np.isfinite(values)
    moved = typed(np.clip(np.nan_to_num(moved), numbers[0], numbers[-1]), data.frame[name])
    noisy = data.frame[name].where(kept, moved)
    return None if noisy.equals(data.frame[name]) else noisy
