import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.methods.backtest.portfolios import audit, loans


@pytest.mark.parametrize("fault", ["ranking", "level"])
def test_a_recent_collapse_is_dated_and_sized(fault):
    frame = loans(12_000, base=-1).assign(day=pd.date_range("2022-01-01", periods=60).repeat(200))
    recent, rng = frame["day"] >= "2022-02-27", np.random.default_rng(1)
    if fault == "ranking":
        frame.loc[recent, "y"] = rng.permutation(frame["y"][recent])
        size = f"{roc_auc_score(frame['y'][recent], frame['p'][recent]):.3f}"
    else:
        frame.loc[recent, "p"] /= 2
        size = f"{frame['y'][recent].sum() / frame['p'][recent].sum():.2f}"
    decay = next(found for found in audit(frame).findings if found.code == "performance_decay")
    assert f"to {size} (from 2022-02-27)" in decay.message
