"""Inputs of a kind that the model has not met: a blank, and a value past a feature's range."""

import numpy as np
import pandas as pd
from scipy.special import logit

from reportgen.methods.robustness import FAR_LOG_ODDS, RISKY_BLANK, chances_differ, log_odds_apart
from reportgen.methods.robustness.cliffs import FEWEST_POINTS, SWEPT_ROWS, Sweep
from reportgen.methods.robustness.probing import answers, predicted, prediction_spread, typed
from reportgen.methods.robustness.tables import Beyond, Blank, Probe
from reportgen.plugin import Audit, Request
from reportgen.stats.estimates import mean
from reportgen.stats.quantiles import weighted_quantile

STEPS = (0.1, 0.2)
# In the predictions' spreads: how far a blank must lie outside what the middle 90% of the values give.
FAR, FAR_AS_A_VALUE = 0.25, 1.0
# A call costs in step with the columns, so one for each would make wide data slow.
BLANKS_AT_ONCE = 32
# Past the range, odds are followed out to a million to one. Within it, a forest's 0 must not count as that.
SURE_WITHIN = 1e-3


def probe_blanks(audit: Audit, sweeps: dict[str, Sweep]) -> tuple[list[Blank], list[Probe]]:
    """Blank each feature that has no blank in the reference or, without one, in the data."""
    data, known, spread = audit.sample(SWEPT_ROWS), audit.reference or audit.data, prediction_spread(audit)
    table, probes = [], []
    names = [name for name in sweeps if known.frame[name].notna().all()]
    answered = _with_each_blank(audit, data.frame, names)
    for name in names:
        after = answered[name]
        probes.append(Probe(probe="blank", feature=name, refused=after is None))
        if after is not None and spread > 0:
            blanks = (_blank(audit, name, sweeps[name], after, at, spread) for at in range(after.shape[1]))
            table.append(max(blanks, key=lambda row: (row["beyond_chance"], row["size"], abs(row["shift"]))))
    return table, probes


def _blank(audit: Audit, name: str, sweep: Sweep, after: np.ndarray, output: int, spread: float) -> Blank:
    """What a blank does to one output. `after` is the swept rows' predictions with the feature blank."""
    data, is_probability = audit.sample(SWEPT_ROWS), audit.model.gives_probabilities
    blank, real, curve = after[:, output], sweep.predictions[..., output], sweep.curve[:, output]
    estimate = float(np.average(blank, weights=data.weight))
    typical = weighted_quantile(curve, sweep.counts, 0.5)

    def outside(tail: float) -> float:
        """How far the blank lies outside the curve, without this share of the rows at each end."""
        low, high = (weighted_quantile(curve, sweep.counts, share) for share in (tail, 1 - tail))
        return max(low - estimate, estimate - high, 0.0)

    excess = estimate - float(np.clip(estimate, curve.min(), curve.max()))
    shift = (estimate - typical) / spread if outside(0.25) else 0.0
    size = abs(excess) / spread
    if not is_probability or chances_differ(estimate, typical):
        # A tree takes a blank for one of the real values, often an extreme one, which must be further out.
        is_a_value = np.isclose(real, blank[:, None], rtol=0, atol=1e-9 * spread).all(axis=0).any()
        if outside(0.05) >= (FAR_AS_A_VALUE if is_a_value else FAR) * spread:
            size = max(size, min(abs(shift), 1))
    # Near 0 or 1 a mean has no points left to move by, and the rarest real values may come as near.
    if is_probability and shift:
        own = float(np.average(audit.predictions(data)[:, output], weights=data.weight))
        odds = log_odds_apart(estimate, float(np.clip(estimate, min(own, typical), max(own, typical))))
        if odds >= FAR_LOG_ODDS:
            size = max(size, RISKY_BLANK, log_odds_apart(estimate, estimate - excess) / (2 * FAR_LOG_ODDS))
    # In log-odds, since the few riskiest rows would otherwise carry all of the change.
    pair = np.stack([blank, real[:, np.abs(curve - typical).argmin()]])
    pair = logit(pair.clip(1e-12, 1 - 1e-12)) if is_probability else pair
    lower, upper = mean(pair[0] - pair[1], data.weight).limits()
    return Blank(
        feature=name,
        output=audit.model.outputs[output],
        estimate=estimate,
        lowest=curve.min(),
        highest=curve.max(),
        excess=excess,
        size=size,
        beyond_chance=bool(shift and (lower > 0 or upper < 0)),
        typical=typical,
        shift=shift,
    )


def _with_each_blank(audit: Audit, frame: pd.DataFrame, names: list[str]) -> dict[str, np.ndarray | None]:
    """The predictions with each column blank in turn; None where the model refuses them."""

    def ask(group: list[str]) -> dict[str, np.ndarray | None]:
        copies = frame.take(np.tile(np.arange(len(frame)), len(group))).reset_index(drop=True)
        turn = np.arange(len(group)).repeat(len(frame))
        for at, name in enumerate(group):
            copies[name] = copies[name].where(turn != at)
        if (after := predicted(audit, copies, cached=False)) is not None:
            return dict(zip(group, np.split(after, len(group)), strict=True))
        return {name: ask([name])[name] if group[1:] else None for name in group}

    # A blank turns whole numbers into floats, as pandas would read them, which other copies must not see.
    floats = [name for name in names if frame[name].dtype.kind == "f"]
    groups = [floats[start : start + BLANKS_AT_ONCE] for start in range(0, len(floats), BLANKS_AT_ONCE)]
    groups += [[name] for name in names if name not in floats]
    return {name: after for group in groups for name, after in ask(group).items()}


def probe_ranges(audit: Audit, sweeps: dict[str, Sweep]) -> tuple[list[Beyond], list[Probe]]:
    """Step past each end of each number's range, and keep the step that goes furthest astray.

    A regression is held against all that the target has been, and a probability against the feature's own
    curve. What leaves those is sized by its move from the range's end, over the curve's whole height.
    """
    swept = [name for name in sweeps if len(sweeps[name].points) >= FEWEST_POINTS]
    steps = {
        name: found
        for name in swept
        if audit.data.features[name].is_numeric and (found := _steps(audit, name))
    }
    requests = {
        name: Request(
            typed(np.array([*_range(audit, name), *found.values()]), audit.data.frame[name]).to_frame()
        )
        for name, found in steps.items()
    }
    got = answers(audit, audit.sample(SWEPT_ROWS), requests)
    table = []
    for name, after in got.items():
        # The sweep is of the audited rows' values, and the reference may reach much further.
        first, last, estimates = np.split(np.median(after, axis=0), [1, 2])
        curve = np.vstack([first, np.median(sweeps[name].predictions, axis=0), last])
        usual = _targets(audit) if audit.model.task == "regression" else curve
        lowest, highest = usual.min(axis=0), usual.max(axis=0)
        excesses = _excess(estimates, lowest, highest)
        ends = curve[[0 if side == "below" else -1 for side, _ in steps[name]]]
        sizes = _wildness(audit, estimates, excesses, ends, curve)
        if audit.model.task == "regression" and min(curve.min(), lowest[0]) >= 0 and curve.all():
            low, high = _range(audit, name)
            places = np.r_[0, (sweeps[name].points.to_numpy(dtype=float) - low) / (high - low), 1]
            steady = np.array([_steady_growth(places, curve[:, 0], *step) for step in steps[name]])
            sizes[(estimates > ends) & (estimates <= steady[:, None])] = 0
        at, output = np.unravel_index(sizes.argmax(), sizes.shape)
        side, step = list(steps[name])[at]
        table.append(
            Beyond(
                feature=name,
                output=audit.model.outputs[output],
                side=side,
                step=step,
                estimate=float(estimates[at, output]),
                lowest=lowest[output],
                highest=highest[output],
                excess=float(excesses[at, output]),
                size=sizes[at, output],
            )
        )
    return table, [Probe(probe="range", feature=name, refused=name not in got) for name in steps]


def _steady_growth(places: np.ndarray, curve: np.ndarray, side: str, step: float) -> float:
    """The most that an amount can honestly reach a step past the range, as with a log link.

    It may grow by half as much again, on the log scale, as over the whole range and over the last fifth of
    it. `places` are those of the curve's points, as shares of the range.
    """
    logs = np.interp([0, 0.8, 1] if side == "above" else [1, 0.2, 0], places, np.log(curve))
    rate = min(logs[2] - logs[0], 5 * (logs[2] - logs[1]))
    return float(np.exp(logs[2] + 1.5 * step * rate))


def _wildness(
    audit: Audit, estimates: np.ndarray, excesses: np.ndarray, ends: np.ndarray, curve: np.ndarray
) -> np.ndarray:
    """(steps, outputs): over 1 is wild. A straight line, in log-odds for a probability, has 0.2 at most."""
    if audit.model.gives_probabilities:
        moves = np.vectorize(log_odds_apart)(estimates, ends)
        height = np.maximum(np.ptp(logit(curve.clip(SURE_WITHIN, 1 - SURE_WITHIN)), axis=0), FAR_LOG_ODDS)
        return np.asarray(moves / height * np.vectorize(chances_differ)(estimates, estimates - excesses))
    if audit.model.classes:
        return np.asarray(np.abs(excesses) / np.maximum(np.ptp(curve, axis=0), 1))
    # Predictions that lie outside the target's range on ordinary rows are miscalibrated, and not wild.
    usual = np.r_[_targets(audit)[:, 0], np.quantile(audit.predictions(), [0.05, 0.95])]
    width, excesses = max(np.ptp(usual), 1e-300), _excess(estimates, usual.min(), usual.max())
    # A curve that bends upwards may honestly double past its end.
    height = np.maximum(3 * np.ptp(curve, axis=0), width / 2)
    return np.asarray(
        np.maximum(np.abs(excesses) / width, np.abs(estimates - ends) / height * (excesses != 0))
    )


def _range(audit: Audit, name: str) -> tuple[float, float]:
    numbers = np.concatenate([data.numbers(name) for data in (audit.data, audit.reference) if data])
    finite = numbers[np.isfinite(numbers)]
    return finite.min(), finite.max()


def _steps(audit: Audit, name: str) -> dict[tuple[str, float], float]:
    """The values past the range of both samples. A number that has kept its sign is taken to have to."""
    low, high = _range(audit, name)
    below = {("below", step): low - step * (high - low) for step in STEPS}
    above = {("above", step): high + step * (high - low) for step in STEPS}
    return {key: value for key, value in below.items() if low < 0 or value > 0} | {
        key: value for key, value in above.items() if high > 0 or value < 0
    }


def _targets(audit: Audit) -> np.ndarray:
    """The lowest and highest target, per unit of exposure; with no target, those of the predictions."""

    def extremes() -> np.ndarray:
        rates = [
            data.target[data.labelled] / (1 if data.exposure is None else data.exposure[data.labelled])
            for data in (audit.data, audit.reference)
            if data and data.target is not None and len(data.labelled)
        ]
        ends = np.quantile(np.concatenate(rates or [audit.predictions()[:, 0]]), [0, 1])
        if not audit.config.output.include_rows:
            # Each is one row's own value, so only its first digit is kept, rounded outwards.
            unit = 10.0 ** np.floor(np.log10(np.abs(ends).max() or 1))
            ends = np.array([np.floor(ends[0] / unit), np.ceil(ends[1] / unit)]) * unit
        return ends[:, None]

    return audit.shared("target extremes", extremes)


def _excess(values: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    return np.asarray(values - np.clip(values, lowest, highest))
