"""Losing evidence never improves a verdict: a failing audit, damaged at random, is never a clean pass."""

import os
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import reportgen
from tests.damage.audits import FAILING, TODAY

# More seeds search further: DAMAGE_SEEDS=20.
SEEDS = range(int(os.environ.get("DAMAGE_SEEDS", 1)))


def worst_rows(failing, rng, least=0.3):
    """Between `least` and all of the tenth or more of the rows that tell most against the model, and a few
    others."""
    bad = (failing.harm >= np.quantile(failing.harm, 0.9)) & (failing.harm > failing.harm.min())
    return np.where(bad, rng.random(len(bad)) < rng.uniform(least, 1), rng.random(len(bad)) < 0.005)


def blank(failing, rng):
    columns = [name for name in failing.evidence if rng.random() < 0.5] or [rng.choice(failing.evidence)]
    rows = worst_rows(failing, rng)
    return replace(
        failing, frame=failing.frame.assign(**{name: failing.frame[name].mask(rows) for name in columns})
    )


def zero_the_weights(failing, rng):
    frame = failing.frame.assign(weight=1.0 - worst_rows(failing, rng))
    return replace(failing, frame=frame, data=failing.data | {"weight": "weight"})


def misdate(failing, rng):
    later = rng.choice(
        [TODAY + pd.Timedelta(days=3), TODAY + pd.Timedelta(days=400), pd.Timestamp("2199-12-31")]
    )
    frame = failing.frame.assign(day=failing.frame["day"].mask(worst_rows(failing, rng), later))
    return replace(
        failing, frame=frame, data=failing.data | ({"outcome_window": "1d"} if rng.random() < 0.5 else {})
    )


def drop(failing, rng):
    """Rows that are gone show only in the size of the file, beside the night before."""
    lost = worst_rows(failing, rng) | (rng.random(len(failing.frame)) < rng.uniform(0.55, 0.8))
    return replace(failing, frame=failing.frame[~lost])


def duplicate(failing, rng):
    harmless = failing.frame[failing.harm <= np.quantile(failing.harm, 0.5)]
    copies = harmless.sample(frac=rng.uniform(0.2, 3), replace=True, random_state=rng)
    return replace(failing, frame=pd.concat([failing.frame, copies], ignore_index=True))


def swap_class_names(failing, rng):
    """The good class now sorts last, and nothing says which is which."""
    if failing.model.get("task") != "binary":
        return None
    model = {"task": "binary", "classes": ["Bad", "Good"]}
    if "threshold" in failing.model:
        model["threshold"] = 1 - failing.model["threshold"]
    frame = failing.frame.assign(y=failing.frame["y"].map({"default": "Bad", "current": "Good"}))
    if str(failing.rule.get("metric")).endswith(("actual_over_expected", "period_ratio")):
        # Such a rule is written for one class, which the config must then name.
        model["positive_class"] = "Bad"
    return replace(failing, frame=frame, model=model, predict=lambda rows: 1 - failing.predict(rows))


def cut_the_budget(failing, rng):
    return replace(failing, compute={"budget": "0.01s"})


def repeat(failing, rng):
    return failing


DAMAGES = (blank, blank, zero_the_weights, misdate, drop, duplicate, swap_class_names, cut_the_budget, repeat)
# Copied and vanished rows cannot be undone, so a rule may pass on what is left, beside a caution.
BEYOND_REPAIR = (drop, duplicate)


def run(failing, folder, day):
    as_of = (TODAY + pd.Timedelta(days=day)).date()
    return reportgen.run(failing.config(), model=failing.predict, data=failing.frame, out=folder, as_of=as_of)


def warnings(report):
    """The cautions and serious findings, but for those that only say that the results have changed."""
    alarming = {found.code for found in report.findings if found.severity != "note"}
    return alarming - {"verdict_changed", "metrics_worsened", "effect_changed", "importance_moved"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("make", FAILING)
def test_a_failing_audit_never_becomes_a_clean_pass(make, seed, tmp_path, subtests):
    rng = np.random.default_rng([seed, zlib.crc32(make.__name__.encode())])
    failing = make(rng)
    whole = run(failing, tmp_path / "whole", 0)
    assert whole.verdicts[0].outcome == "fail", whole.verdicts[0].message
    for number, damage in enumerate(DAMAGES):
        if (damaged := damage(failing, rng)) is None:
            continue
        folder = tmp_path / ("whole" if damage in (drop, repeat) else str(number))
        report = run(damaged, folder, 1 if damage is drop else 0)
        with subtests.test(damage.__name__):
            assert not report.crashed
            assert report.verdict != "pass" or damage in BEYOND_REPAIR, report.verdicts[0].message
            assert report.exit_status != 0 or warnings(report) - warnings(whole), report.verdicts[0].message
