"""A shift in the outcomes that the predictions follow is only a note."""

import numpy as np
import pytest
from scipy.stats import norm

from tests.methods.tasks import TASKS, cases, outcomes, reviewed
from tests.support import audit, finding

DRIFT = {"drift": {}}


def cohort(task, seed=2, rows=1500, shift=1.0):
    """Rows with a higher `a`, on which the model is still true."""
    after = cases(task, seed, rows)
    after[["a", "b"]] += shift
    return after.assign(y=outcomes(task, after["a"], np.random.default_rng(seed + 1000)))


@pytest.mark.parametrize("task", TASKS)
def test_outcomes_that_the_predictions_follow_are_a_note_unless_blanks_could_hide_a_gap(task):
    def severity(after):
        return finding(reviewed(task, after, DRIFT, cases(task, 1, 1500)), "target_drift").severity

    after = cohort(task)
    assert severity(after) == "note"
    assert severity(after.assign(a=after["a"] - 1, b=after["b"] - 1)) == "caution"
    assert severity(after.assign(y=after["y"].mask(after.index % 3 == 0))) == "caution"


@pytest.mark.parametrize(("unseen", "severity"), [(0, "note"), (1, "caution")])
def test_a_quantile_follows_the_outcomes_by_its_coverage(unseen, severity, tmp_path):
    cases("regression", 1, 1500).to_csv(tmp_path / "before.csv", index=False)
    after = cohort("regression")
    report = audit(
        lambda rows: 10 + rows["a"] + norm.ppf(0.9),
        after.assign(a=after["a"] - unseen),
        DRIFT,
        model={"task": "regression", "quantile": 0.9},
        data={"target": "y", "reference": tmp_path / "before.csv"},
    )
    assert finding(report, "target_drift").severity == severity
