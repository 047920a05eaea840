"""Each kind of rule, and the finding on decay, lead to the numbers that they quote."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportgen
from tests.render.browser import opened
from tests.render.rule_links import rule_link_faults, shows
from tests.support import finding

METRICS = [
    "data.rows",
    "performance.roc_auc",
    "performance.gini",
    "performance.accuracy",
    "performance.actual_over_expected",
    "backtest.highest_ratio.income",
    "backtest.highest_period_ratio",
    "segments.worst_roc_auc.income",
    "importance.share.debt",
    "drift.psi.*",
    "fairness.impact_ratio.team",
    "fairness.impact_ratio.sex",
    "fairness.proxy_strength.sex",
]
COLUMNS = {"blind": "sex", "no-debt": "debt", "no-date": "day"}


def model(rows):
    return expit(rows["income"] - rows["debt"])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A model whose outcomes rise, and stop following its scores, in the second year."""
    rng, size = np.random.default_rng(0), 4000
    frame = pd.DataFrame({"income": rng.normal(size=size), "debt": rng.normal(size=size)})
    frame["day"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 730, size), "D")
    frame["sex"] = np.where(frame["debt"] + rng.normal(size=size) > 0, "f", "m")
    frame["team"] = pd.cut(
        frame["income"] + rng.normal(size=size), [-9, -1, 1, 9], labels=list("ABC")
    ).astype(str)
    frame["y"] = (rng.random(size) < np.where(frame["day"].dt.year > 2023, 0.7, model(frame))).astype(int)
    config = {
        "model": {"task": "binary"},
        "data": {"target": "y", "timestamp": "day", "features": ["income", "debt"]},
        "methods": {
            "performance": {},
            "backtest": {},
            "segments": {"columns": ["income"]},
            "importance": {},
            "ale": {"pairs": []},
            "drift": {},
            "fairness": {"groups": ["team", "sex"], "favourable": 1},
        },
        "policy": [
            *({"id": f"rule-{at}", "metric": name, "min": 0} for at, name in enumerate(METRICS)),
            *({"id": name, "unused": column} for name, column in COLUMNS.items()),
            {"id": "debt-hurts", "monotonic": "debt", "direction": "decreasing"},
            {"id": "steady", "no_finding": "performance_decay"},
        ],
        "output": {"formats": ["html"]},
        "compute": {"jobs": 1},
    }
    out = tmp_path_factory.mktemp("rules")
    frame[3000:].to_csv(out / "reference.csv", index=False)
    config["data"]["reference"] = str(out / "reference.csv")
    return reportgen.run(config, out=out / "reports", model=model, data=frame[:3000])


def test_every_rule_marks_a_row_or_figure_with_its_own_value_and_interval(report):
    assert [verdict.message for verdict in report.verdicts if verdict.outcome == "not_run"] == []
    assert rule_link_faults(report) == []


def test_a_rule_on_a_column_or_a_group_leads_to_its_name(report):
    ratio = f"rule-{METRICS.index('fairness.impact_ratio.team')}"
    with opened(report.html_path, 1280) as (page, _):
        for name, said in (*COLUMNS.items(), (ratio, "A")):
            rule = page.locator("#policy tr", has=page.get_by_text(f"{name}:", exact=True))
            rule.locator("a").last.press("Enter")
            assert re.search(rf"\b{said}\b", page.inner_text(":target"))
        assert "A against C" in rule.inner_text()
        assert "wider" not in page.inner_text("#fairness")


def test_the_decay_finding_leads_to_its_values_and_its_windows_are_drawn(report):
    message = finding(report, "performance_decay").message
    dates = set(re.findall(r"\d{4}-\d\d-\d\d", message))
    values = [float(value) for value in re.findall(r"\d\.\d+", message)]
    assert (len(dates), len(values) >= 4) == (2, True), message
    with opened(report.html_path, 1280) as (page, _):
        page.locator("#finding-performance_decay a.reference").press("Enter")
        table = page.inner_text(":target")
        assert [value for value in values if not shows(table, value)] == []
        series = page.locator("#backtest figure th", has_text="window").all_text_contents()
        assert dates <= set(re.findall(r"\d{4}-\d\d-\d\d", " ".join(series)))
