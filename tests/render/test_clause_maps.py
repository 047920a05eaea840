"""A clause points only to evidence that the run has."""

import pandas as pd

from reportgen.render.sections import frameworks
from tests.support import audit


def test_evidence_that_did_not_run_or_that_no_installed_method_declares_is_lacking():
    frame = pd.DataFrame({"x": range(40), "y": range(1, 41)})
    report = audit(lambda rows: rows["x"], frame, {"performance": {}}, data={"target": "y"})
    clauses = [
        {"clause": "1", "asks": "Accuracy.", "evidence": ["performance", "challenger", "drift"]},
        {"clause": "2", "asks": "Causes.", "evidence": ["causal_effects"]},
    ]
    report.branding["frameworks"] = [
        {"title": "A map", "scope": "", "as_of": "2026-01-01", "clauses": clauses}
    ]
    (framework,) = frameworks.build(report).clause_maps
    (row,) = framework.covered.rows
    assert [cell.text for cell in row.cells] == [
        "1",
        "Accuracy.",
        "performance",
        "This run lacks a challenger model and a comparison with reference data.",
    ]
    (clause,) = framework.uncovered
    assert (clause.number, clause.lacking) == ("2", "This run lacks causal effects.")
