"""Inputs of a kind that the model has not met: a blank, and a value past a feature's range."""

import numpy as np
import pandas as pd
from scipy.special import logit

from reportgen.methods.robustness import FAR_LOG_ODDS, chances_differ, log_odds_apart
from reportgen.methods.robustness.cliffs import FEWEST_POINTS, SWEPT_ROWS, Sweep
from reportgen.methods.robustness.probing import answers, predicted, prediction_spread, typed
from reportgen.methods.robustness.tables import Beyond, Blank, Probe
from reportgen.plugin import Audit, Request
from reportgen.stats.estimates import mean

STEPS = (0.1, 0.2)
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
        if after is None or spread == 0:
            continue
        curve, estimates = sweeps[name].curve, np.average(after, axis=0, weights=data.weight)
        excesses = _excess(estimates, curve.min(axis=0), curve.max(axis=0))
        output = int(np.abs(excesses).argmax())
        nearest = np.abs(curve[:, output] - estimates[output]).argmin()
        blank, real = after[:, output], sweeps[name].predictions[:, nearest, output]
        lower, upper = mean(blank - real, data.weight).limits()
        size = abs(excesses[output]) / spread
        # Near 0 or 1 a mean has no points left to move by, though the blank overrides every other input.
        if audit.model.gives_probabilities and any(map(chances_differ, blank, real)):
            odds = log_odds_apart(estimates[output], estimates[output] - excesses[output])
            size = max(size, odds / (2 * FAR_LOG_ODDS))
        table.append(
            Blank(
                feature=name,
                output=audit.model.outputs[output],
                estimate=estimates[output],
                lowest=curve[:, output].min(),
                highest=curve[:, output].max(),
                excess=excesses[output],
                size=size,
                beyond_chance=bool(excesses[output] and (lower > 0 or upper < 0)),
            )
        )
    return table, probes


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
    width = max(np.ptp(_targets(audit)), 1e-300)
    # A curve that is exponential, as with a log link, may honestly double past its end.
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
