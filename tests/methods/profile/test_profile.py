"""The description of the data, against plain arithmetic."""

import numpy as np
import pandas as pd
import pytest

from reportgen.methods.profile.view import build
from reportgen.render.table_html import sort_orders
from tests.methods.tables import mixed_frame
from tests.support import audit


def test_outcomes_and_spread_are_those_of_each_class():
    frame = mixed_frame(80).assign(w=np.arange(1, 81))
    frame["y"] = np.where(frame["flag"], "yes", "no")
    report = audit(
        lambda rows: rows["count"] / 16,
        frame,
        {},
        data={"target": "y", "weight": "w"},
        model={"classes": ["no", "yes"]},
    )
    observed, chosen = (np.average(hits, weights=frame["w"]) for hits in (frame["flag"], frame["count"] > 8))
    outcomes = report.tables["data.outcomes"].set_index("output")
    np.testing.assert_allclose(outcomes.loc[["no", "yes"]], [[1 - observed, 1 - chosen], [observed, chosen]])
    variance = np.cov(frame["count"] / 16, aweights=frame["w"], ddof=0)
    assert report.metrics["data.prediction_sd"].value == pytest.approx(np.sqrt(variance))


def test_a_feature_with_no_missing_values_sorts_before_those_with_some():
    frame = pd.DataFrame({name: np.arange(100.0) % 7 for name in ("some", "complete", "many")})
    frame.loc[:5, "some"], frame.loc[:19, "many"] = np.nan, np.nan
    table = build(audit(lambda rows: rows["complete"] * 2, frame, {})).table
    ascending = [table.rows[int(position)].cells for position in sort_orders(table)[-1].split()]
    shown = [(cells[0].text, cells[-1].number_texts(table.columns[-1])[0]) for cells in ascending]
    assert shown == [("complete", "none"), ("some", "6%"), ("many", "20%")]
