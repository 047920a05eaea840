"""The rule that a feature's average effect must run one way.

The reversal is the largest move against the stated direction between any two points of the curve, so a
slow slide over many bins counts in full. The rule passes if no stretch could exceed the tolerance. To fail,
some stretch must exceed it with its interval widened for the number of stretches looked at (Bonferroni),
since among hundreds of them a few always look bad by chance.
"""

from dataclasses import asdict, astuple

import numpy as np
import pandas as pd

from reportgen.config.policy import Rule
from reportgen.contract.registry import Registry
from reportgen.results import Metric, Report
from reportgen.review.comparison.noise import widening
from reportgen.review.findings import why_missing
from reportgen.review.policy.judgement import Judgement, compare, limit_text, measured_text, section_of
from reportgen.wording import decimals_for, distinct_texts, listing, quoted

# The default tolerance is the larger of these two shares.
OF_RANGE = 0.05
OF_PREDICTION_SD = 0.01


def judge_monotonic(report: Report, rule: Rule, registry: Registry) -> Judgement:
    feature, rising = str(rule.monotonic), rule.direction == "increasing"
    output = rule.output or report.model["outputs"][0]
    against = "fall" if rising else "rise"
    label = report.label(feature)

    sources = rule.sources(registry)
    curves = {source: _curve(report, source, feature, output) for source in sources}
    source = next((source for source, curve in curves.items() if len(curve) > 1), None)
    if source is None:
        no_curve = f"There is no curve for {label}: it was not selected, or has a single value."
        return Judgement("not_run", why_missing(report, *sources) or no_curve)
    curve, declared, section = curves[source], registry.evidence[source].policy, section_of(report, source)
    levels = curve["value"].tolist()
    if absent := [quoted(level) for level in rule.order or () if level not in levels]:
        present = listing(map(quoted, levels), 8)
        message = f"The curve has no point for {listing(absent)}; its categories are {present}."
        return Judgement("not_run", message, section)

    order = [levels.index(level) for level in rule.order] if rule.order else list(range(len(levels)))
    heights = curve["estimate"].to_numpy()[order] * (1 if rising else -1)
    independent = declared.independent_steps and not isinstance(levels[0], str)
    reversal, stretch = largest_fall(heights, _margins(curve, independent)[np.ix_(order, order)])
    tolerance = _default_tolerance(report, heights) if rule.tolerance is None else rule.tolerance
    outcome = compare(reversal, None, tolerance, rule)

    texts = distinct_texts(levels)
    start, end = (order[point] for point in stretch)
    measured, allowed = _with_units(report, reversal, tolerance)
    if reversal.value == 0 and outcome == "pass":
        message = f"The {declared.curve} of {label} never {against}s."
    else:
        where = f", as {label} goes from {texts[start]} to {texts[end]}" if reversal.value else ""
        message = f"The largest {against} in the {declared.curve} of {label} is "
        message += f"{measured}{where}; the tolerance is {allowed}."
    check = {"label": f"Largest {against}", "outcome": outcome, **asdict(reversal), "measured": measured}
    detail = {"curve": source, "tolerance": tolerance, "from": levels[start], "to": levels[end]}
    return Judgement(outcome, message, section, [check | detail])


def _with_units(report: Report, reversal: Metric, tolerance: float) -> tuple[str, str]:
    """The reversal and the tolerance as texts, on the scale of the curve."""
    if report.model["task"] == "regression":
        unit = f"in the units of {report.label(report.model['outputs'][0])}"
    elif report.model["scale"] == "probability":
        unit = "percentage points"
        reversal = Metric(*(part and 100 * part for part in astuple(reversal)))
        tolerance = float(f"{100 * tolerance:.15g}")
    else:
        unit = "in log-odds" if report.model["scale"] == "log_odds" else "in the units of the score"
    value, space, interval = measured_text(reversal, tolerance).partition(" ")
    allowed = limit_text(tolerance) + (f" {unit}" if unit == "percentage points" else "")
    return f"{value} {unit}{space}{interval}", allowed


def largest_fall(heights: np.ndarray, margins: np.ndarray) -> tuple[Metric, tuple[int, int]]:
    """The most that `heights` (points,) drops from a point to a later one, and those two points.

    `margins` (points, points) holds the half-width of the 95% interval of each difference.
    """
    first, last = np.triu_indices(len(heights), 1)
    falls, margin = heights[first] - heights[last], margins[first, last]
    widened = widening(len(falls)) * margin
    value, lower, upper = (max(part.max(), 0) for part in (falls, falls - widened, falls + margin))
    # Of equal falls, the shortest stretch says best where the trouble lies.
    worst = np.lexsort((last - first, -falls))[0]
    return Metric(value, lower, upper), (int(first[worst]), int(last[worst]))


def _curve(report: Report, source: str, feature: str, output: str) -> pd.DataFrame:
    table = report.tables.get(f"{source}.curves")
    if table is None or table.empty:
        return pd.DataFrame()
    return table[(table["feature"] == feature) & (table["output"] == output) & table["value"].notna()]


def _margins(curve: pd.DataFrame, independent: bool) -> np.ndarray:
    """The margin of the difference between any two points, from those of the steps between them.

    A numeric ALE's steps come from different rows, so their variances add. Other curves' steps share rows,
    and the margins add at worst; the two ends' own margins bound the difference too.
    """
    steps = curve.iloc[1:]
    # A bin of one row has no interval, so its step is taken to be as uncertain as it is large.
    half_widths = (steps["step_upper"] - steps["step_lower"]) / 2
    margin = half_widths.fillna(steps["step"].abs()).to_numpy(dtype=float)
    running = np.concatenate([[0], np.cumsum(margin**2 if independent else margin)])
    between = np.abs(running[:, None] - running)
    if independent:
        return np.asarray(np.sqrt(between))
    ends = ((curve["upper"] - curve["lower"]) / 2).to_numpy(dtype=float)
    return np.asarray(np.fmin(between, ends[:, None] + ends))


def _default_tolerance(report: Report, heights: np.ndarray) -> float:
    spread = report.metrics.get("data.prediction_sd", Metric(None)).value or 0.0
    tolerance = float(max(OF_RANGE * np.ptp(heights), OF_PREDICTION_SD * spread))
    return round(tolerance, decimals_for(tolerance, 2))
