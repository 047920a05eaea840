"""Seeded simulations of the intervals' coverage and of false alarms.

Samples are drawn with replacement from a large fixed population, whose true figures come from other
libraries. `python -m tests.methods.simulations` prints the figures of docs/evidence.md.
"""

import sys
from collections import Counter
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax
from scipy.stats.contingency import association
from sklearn import metrics as sk

from tests.methods.direct import alarms, column_model, compute, people

POPULATION = 200_000
BINARY = column_model("p")
REGRESSION = column_model("p", task="regression")


def _coverage(population, truth, measure, rows, runs):
    """For each true figure, the share of runs whose interval holds it."""
    rng, covered = np.random.default_rng(rows), Counter()

    def draw(part):
        return part.take(rng.integers(len(part), size=rows))

    for _ in range(runs):
        found = measure(*map(draw, population))
        covered.update(
            name for name, value in truth.items() if found[name].lower <= value <= found[name].upper
        )
    return {name: covered[name] / runs for name in truth}


@cache
def binary(weighted=False):
    rng = np.random.default_rng(1)
    frame = people(rng, POPULATION)
    # An overconfident model, and a rival that sees the same thing through noise.
    frame["p"] = expit(1.4 * logit(frame["p"]) + 0.6)
    frame["q"] = expit(logit(frame["p"]) + rng.normal(size=POPULATION))
    frame["w"] = rng.uniform(0.2, 2, POPULATION) * (1 + frame["y"]) if weighted else 1.0
    y, p, chosen, w = frame["y"], frame["p"], frame["p"] > 0.5, {"sample_weight": frame["w"]}
    false_rate, true_rate, _ = sk.roc_curve(y, p, **w)
    gaps = ((p - y) * frame["w"]).groupby(pd.qcut(p, 10)).sum()
    truth = {
        "roc_auc": sk.roc_auc_score(y, p, **w),
        "average_precision": sk.average_precision_score(y, p, **w),
        "ks": (true_rate - false_rate).max(),
        "log_loss": sk.log_loss(y, p, **w),
        "brier": sk.brier_score_loss(y, p, **w),
        "calibration_error": gaps.abs().sum() / frame["w"].sum(),
        "accuracy": sk.accuracy_score(y, chosen, **w),
        "balanced_accuracy": sk.balanced_accuracy_score(y, chosen, **w),
        "precision": sk.precision_score(y, chosen, **w),
        "recall": sk.recall_score(y, chosen, **w),
        "f1": sk.f1_score(y, chosen, **w),
        "over_challenger.roc_auc": sk.roc_auc_score(y, p, **w) - sk.roc_auc_score(y, frame["q"], **w),
        "over_baseline.brier": np.cov(y, aweights=frame["w"], ddof=0) - sk.brier_score_loss(y, p, **w),
    }
    return (
        [frame],
        truth,
        lambda rows: compute("performance", BINARY, rows, challenger=column_model("q")).metrics,
    )


def weighted():
    return binary(weighted=True)


@cache
def multiclass():
    rng = np.random.default_rng(2)
    p = softmax(1.5 * rng.normal(size=(POPULATION, 4)) + [1, 0, 0, -1], axis=1)
    y = (rng.random((POPULATION, 1)) > p.cumsum(axis=1)).sum(axis=1)
    truth = {
        "roc_auc": sk.roc_auc_score(y, p, multi_class="ovr"),
        "log_loss": sk.log_loss(y, p),
        "balanced_accuracy": sk.balanced_accuracy_score(y, p.argmax(axis=1)),
        "f1": sk.f1_score(y, p.argmax(axis=1), average="macro"),
        "calibration_error": 0,
    }
    model = column_model(*"abcd", task="multiclass")
    frame = pd.DataFrame(p, columns=list("abcd")).assign(y=y)
    return [frame], truth, lambda rows: compute("performance", model, rows).metrics


@cache
def regression():
    rng = np.random.default_rng(3)
    p = rng.gamma(4, 5, POPULATION) + 10
    # Skewed errors that grow with the prediction, as those of prices and claims do.
    y = p * rng.lognormal(0, 0.3, POPULATION)
    truth = {
        "rmse": sk.root_mean_squared_error(y, p),
        "mae": sk.mean_absolute_error(y, p),
        "r2": sk.r2_score(y, p),
        "mape": sk.mean_absolute_percentage_error(y, p),
        "mean_error": np.mean(p - y),
        "over_baseline.rmse": y.std() - sk.root_mean_squared_error(y, p),
    }
    return (
        [pd.DataFrame({"p": p, "y": y})],
        truth,
        lambda rows: compute("performance", REGRESSION, rows).metrics,
    )


def _grouped_people(rng, rows, tilt):
    frame = people(rng, rows, base=-0.3)
    frame["two"] = rng.choice(["a", "b"], rows, p=[0.35, 0.65])
    frame["four"] = rng.choice(list("abcd"), rows, p=[0.15, 0.2, 0.25, 0.4])
    shift = (frame["two"] == "a") + frame["four"].map({"a": 1.5, "b": 0.8, "c": 0.5, "d": 0})
    frame["p"] = expit(logit(frame["p"]) + tilt * (0.8 - shift))
    frame["x"] = np.digitize(rng.normal(size=rows) + tilt * (frame["two"] == "a"), [-1, 0, 1])
    return frame


def _fairness(tilt):
    frame = _grouped_people(np.random.default_rng(4), POPULATION, tilt)
    chosen, truth = frame["p"] > 0.5, {}
    for name in ("two", "four"):
        rates = chosen.groupby(frame[name]).mean()
        hits, slips = (np.ptp(chosen[frame["y"] == y].groupby(frame[name]).mean()) for y in (1, 0))
        truth |= {
            f"impact_ratio.{name}": rates.min() / rates.max() if tilt else 1,
            f"selection_gap.{name}": np.ptp(rates) if tilt else 0,
            f"equalized_odds_gap.{name}": max(hits, slips) if tilt else 0,
            f"calibration_gap.{name}": np.ptp((frame["p"] - frame["y"]).groupby(frame[name]).mean())
            if tilt
            else 0,
        }
    truth["proxy_strength.two"] = association(pd.crosstab(frame["two"], frame["x"])) if tilt else 0
    options = {"groups": ["two", "four"], "others": ["two", "four"], "intersections": False}
    return [frame], truth, lambda rows: compute("fairness", BINARY, rows, **options).metrics


@cache
def unequal_groups():
    return _fairness(tilt=1.0)


@cache
def equal_groups():
    return _fairness(tilt=0.0)


@cache
def segments():
    frame = _grouped_people(np.random.default_rng(5), POPULATION, 1.0)
    groups = [part for _, part in frame.groupby("four")]
    truth = {
        "worst_roc_auc.four": min(sk.roc_auc_score(part["y"], part["p"]) for part in groups),
        "worst_accuracy.four": min(sk.accuracy_score(part["y"], part["p"] > 0.5) for part in groups),
        "worst_brier.four": max(sk.brier_score_loss(part["y"], part["p"]) for part in groups),
    }
    return [frame], truth, lambda rows: compute("segments", BINARY, rows, columns=["four"], weakest=0).metrics


@cache
def search():
    """Errors that have nothing to do with the inputs, so that every segment's true ratio is 1."""
    rng = np.random.default_rng(7)
    frame = unchanged(rng, POPULATION, 3)
    frame["y"] = frame["p"] + rng.standard_t(5, POPULATION)
    return [frame], {"weakest_ratio": 1}, lambda rows: compute("segments", REGRESSION, rows).metrics


@cache
def drift():
    rng = np.random.default_rng(6)

    def side(moved):
        z = rng.normal(size=(3, POPULATION))
        cuts = [-1.2, -0.6, 0, 0.6, 1.2]
        return pd.DataFrame(
            {
                "p": expit(z[0]),
                "moderate": np.digitize(z[1] + 0.4 * moved, cuts).astype(str),
                "large": np.digitize(z[2] + 0.9 * moved, cuts),
                "gappy": np.where(rng.random(POPULATION) < 0.1 + 0.1 * moved, np.nan, 1.0),
            }
        )

    def psi(name):
        p, q = (part[name].value_counts(normalize=True, dropna=False) for part in (before, after))
        return ((p - q) * np.log(p / q)).sum()

    before, after = side(0), side(1)
    truth = {f"psi.{name}": psi(name) for name in ("moderate", "large", "gappy")} | {"psi.p": 0}
    truth["missing_change.gappy"] = after["gappy"].isna().mean() - before["gappy"].isna().mean()
    return [before, after], truth, lambda old, new: compute("drift", BINARY, new, reference=old).metrics


SCENARIOS = (binary, weighted, multiclass, regression, unequal_groups, equal_groups, segments, search, drift)


def coverage(scenario, rows, runs):
    return _coverage(*scenario(), rows, runs)


def unchanged(rng, rows, features):
    """Columns of the kinds that make tests misfire: skewed, mostly zero, gappy, and with rare levels."""
    kinds = (
        lambda: rng.normal(size=rows),
        lambda: rng.lognormal(size=rows) * (rng.random(rows) < 0.1),
        lambda: np.where(rng.random(rows) < 0.05, np.nan, rng.integers(18, 80, rows)),
        lambda: pd.Series(np.minimum(rng.zipf(1.7, rows), 60)).astype(str),
        lambda: rng.random(rows) < 0.03,
    )
    columns = {f"f{at}": kinds[at % len(kinds)]() for at in range(features)}
    return pd.concat([people(rng, rows), pd.DataFrame(columns)], axis=1)


def drift_false_alarms(rows, runs, features=15):
    """The shares of random splits, of `rows` rows a side, that fail a wildcard rule or raise a finding."""
    rng, seen = np.random.default_rng(rows), Counter()
    for _ in range(runs):
        frame = unchanged(rng, 2 * rows, features)
        result = compute("drift", BINARY, frame[rows:], reference=frame[:rows])
        highest = max(metric.lower for name, metric in result.metrics.items() if "psi" in name)
        seen.update(
            {
                "`drift.psi.*` at most 0.1": int(highest > 0.1),
                "`drift.psi.*` at most 0.25": int(highest > 0.25),
            }
        )
        seen["any drift finding"] += bool(alarms("drift", BINARY, result))
    return {name: times / runs for name, times in seen.items()}


def parity_false_alarms(rows, runs):
    """Likewise for groups dealt at random: 2, 5 and 8 of them, some tiny, and their intersections."""
    rng, seen = np.random.default_rng(rows), Counter()
    groups = ["sex", "race", "region"]
    for _ in range(runs):
        frame = unchanged(rng, rows, 5).assign(
            sex=rng.choice(list("fm"), rows),
            race=rng.choice(list("abcde"), rows, p=[0.8, 0.12, 0.05, 0.02, 0.01]),
            region=rng.choice(list("stuvwxyz"), rows),
        )
        result = compute("fairness", BINARY, frame, groups=groups, others=groups, favourable="1")
        found = result.metrics.items()
        seen["`fairness.impact_ratio.*` at least 0.8"] += any(
            m.upper < 0.8 for n, m in found if "impact" in n
        )
        seen["`fairness.equalized_odds_gap.*` at most 0.1"] += any(
            m.lower > 0.1 for n, m in found if "odds" in n
        )
        seen["any fairness finding"] += bool(alarms("fairness", BINARY, result))
    return {name: times / runs for name, times in seen.items()}


def segment_false_alarms(rows, runs, features=15):
    """The share of searches that confirm a weak segment, where errors have nothing to do with the inputs."""
    rng, confirmed = np.random.default_rng(rows), 0
    for _ in range(runs):
        frame = unchanged(rng, rows, features)
        frame["y"] = frame["p"] + rng.standard_t(5, rows)
        confirmed += compute("segments", REGRESSION, frame).tables["weakest"]["beyond_chance"].any()
    return {"a weak segment confirmed": confirmed / runs}


def applicants(rng, rows, *, shift=0.0, income_gap=0.0, proxy=0.0):
    female = rng.random(rows) < 0.5
    frame = pd.DataFrame(
        {
            "income": rng.normal(size=rows) - income_gap * female,
            "debt": rng.normal(size=rows) + shift,
            "hobby": np.where(rng.random(rows) < proxy, female, rng.random(rows) < 0.5).astype(int),
            "sex": np.where(female, "female", "male"),
        }
    )
    frame["p"] = expit(2 * frame["income"] - frame["debt"])
    return frame.assign(y=(rng.random(rows) < frame["p"]).astype(int))


def planted_faults(rows, runs):
    """The shares of runs in which each fault fails its rule."""
    rng, seen = np.random.default_rng(rows), Counter()
    options = {"groups": ["sex"], "others": ["sex"], "favourable": "1"}
    for _ in range(runs):
        before, after = applicants(rng, rows), applicants(rng, rows, shift=0.8)
        moved = compute("drift", BINARY, after, reference=before, features=["debt"]).metrics
        biased = compute("fairness", BINARY, applicants(rng, rows, income_gap=0.6), **options).metrics
        leaky = compute("fairness", BINARY, applicants(rng, rows, proxy=0.6), **options).metrics
        seen["shift"] += moved["psi.debt"].lower > 0.25
        seen["bias"] += biased["impact_ratio.sex"].upper < 0.8
        seen["proxy"] += leaky["proxy_strength.sex"].lower > 0.3
    return {name: times / runs for name, times in seen.items()}


def main(names):
    """Print the named simulations, or all, at 300 and at 3,000 rows."""
    simulations = {of.__name__: partial(coverage, of, runs=500) for of in SCENARIOS} | {
        of.__name__: partial(of, runs=200)
        for of in (drift_false_alarms, parity_false_alarms, segment_false_alarms, planted_faults)
    }
    for title in names or simulations:
        small, large = map(simulations[title], (300, 3_000))
        for name in small:
            print(f"| {title} | {name} | {small[name]:.1%} | {large[name]:.1%} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
