"""`no_finding` can fail wherever it can pass: for every code and task, some planted fault raises it."""

from collections import defaultdict
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from reportgen.config.loading import load_config
from reportgen.contract.registry import built_in
from reportgen.review.policy import judge
from tests.support import ROOT, audit

TASKS = ("regression", "binary", "multiclass")
CHECKS = built_in().checks
HOMES = {"run_checks": "tests.review", "reading_checks": "tests.data", "doubt_checks": "tests.audit"}


def home(check):
    """The package of tests whose `planted.py` has this check's faults."""
    parts = check.observe.__module__.split(".")
    return f"tests.methods.{parts[2]}" if parts[1] == "methods" else HOMES.get(parts[-1], "tests.review")


CODES = defaultdict(list)
for code, check in CHECKS.items():
    CODES[home(check)].append(code)


def outcomes(report):
    policy = [{"id": code, "no_finding": code} for code in CHECKS]
    return {verdict.id: verdict.outcome for verdict in judge(report, load_config({"policy": policy}))}


def found_within_limits(report):
    """The checks that raised a finding although none of the statistics that they state reaches its limit."""
    stating = (check for check in report.checks if check.status == "found" and check.statistics)
    return [check.code for check in stating if not any(each.reaches_limit for each in check.statistics)]


def true_model(task):
    def predict(rows):
        score = rows["a"] - 0.5 * rows["b"] + 0.5 * (rows["kind"] == "u")
        scores = np.c_[score, -score, 0 * score]
        return {"regression": 10 + score, "binary": expit(score), "multiclass": softmax(scores, axis=1)}[task]

    return predict


def sound_rows(task, seed, rows=1200):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows)})
    frame["kind"], frame["group"] = rng.choice(["u", "v"], rows), rng.choice(["p", "q"], rows)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D")
    truth = np.asarray(true_model(task)(frame))
    if task == "regression":
        y = truth + rng.normal(size=rows)
    elif task == "binary":
        y = 1 * (rng.random(rows) < truth)
    else:
        y = (rng.random(rows)[:, None] > truth.cumsum(axis=1)).sum(axis=1)
    return frame.assign(y=y, case=np.arange(rows) + seed * rows)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    @cache
    def report(task):
        reference = tmp_path_factory.mktemp(task) / "train.csv"
        sound_rows(task, 1).to_csv(reference, index=False)
        classes = {"binary": [0, 1], "multiclass": [0, 1, 2]}.get(task)
        fairness = {"groups": ["group"], "favourable": "1" if classes else "high"}
        data = {"target": "y", "features": ["a", "b", "kind"], "id": "case", "timestamp": "day"}
        return audit(
            true_model(task),
            sound_rows(task, 2),
            {"others": True, "fairness": fairness, "shapley": {"rows": 10}, "interaction": {"rows": 40}},
            model={"task": task, "classes": classes},
            data=data | {"reference": str(reference)},
        )

    return report


@pytest.mark.parametrize("task", TASKS)
def test_a_true_model_raises_nothing_above_a_note(sound, task):
    assert [found.message for found in sound(task).findings if found.severity != "note"] == []


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("package", CODES, ids=lambda package: package.rpartition(".")[2])
def test_no_finding_can_fail_wherever_it_can_pass(sound, package, task):
    assert (ROOT / package.replace(".", "/") / "planted.py").exists()
    reports = [sound(task), *import_module(f"{package}.planted").faulty(task)]
    assert [code for report in reports for code in found_within_limits(report)] == []
    judged = list(map(outcomes, reports))
    seen = {code: {outcome[code] for outcome in judged} for code in CODES[package]}
    assert [code for code, found in seen.items() if "pass" in found and "fail" not in found] == []
    # Nor is a check declared for a task that none of these reports lets it judge.
    unjudged = [code for code, found in seen.items() if not found & {"pass", "fail"}]
    assert [code for code in unjudged if task in CHECKS[code].tasks] == []
