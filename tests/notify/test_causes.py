"""A message names a cause only where the report bears it out."""

from dataclasses import replace
from datetime import date

import pytest

from reportgen.errors import ExitStatus
from reportgen.notify.causes import cause_line
from reportgen.notify.problems import Night, Problem
from reportgen.results import Finding, Metric
from reportgen.results.breach import Breach
from tests.archive.nights import table
from tests.support import audit

LEVEL = Finding("level", "serious", "Too low", "", "performance", remedy="level", gain=Metric(0.5))
UNITS = Finding("units", "serious", "Rescaled", "", "drift", {"a": ""}, remedy="data", gain=Metric(0.2))
DRIFT = Finding("drifts", "caution", "Drift", "", "drift", {"b": ""})


@pytest.fixture(scope="module")
def report():
    return audit(lambda rows: rows.a, table(), [], data={"target": "y"})


@pytest.mark.parametrize(
    ("metric", "findings", "said"),
    [
        ("performance.rmse", [DRIFT, LEVEL], "Possible cause: Too low. The remedy is to recalibrate"),
        ("performance.roc_auc", [LEVEL], None),
        ("performance.roc_auc", [LEVEL, UNITS], "Possible cause: Rescaled (a). The remedy is to correct"),
        ("drift.psi.a", [LEVEL, UNITS], "Possible cause: Rescaled (a)."),
        ("drift.psi.b", [LEVEL, UNITS, DRIFT], None),
        ("drift.psi.b", [UNITS, replace(DRIFT, cause="units")], "Possible cause: Rescaled (a)."),
        ("data.rows", [LEVEL, UNITS], None),
    ],
)
def test_a_cause_belongs_to_the_rules_evidence(report, metric, findings, said):
    day, section = date(2024, 1, 1), metric.partition(".")[0]
    breach = Breach("r", "", "", "", terms={"metric": metric})
    problem = Problem("rule", "r", "", day, "", "", section=section, breach=breach)
    line = cause_line(problem, Night(day, ExitStatus.FAILED, replace(report, findings=findings)))
    assert line.startswith(said) if said else line == ""
