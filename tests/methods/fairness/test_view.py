"""The tables and charts of groups hold plain rates, in the groups' own order."""

import numpy as np
import pandas as pd
import pytest

from reportgen.methods.fairness.view import build
from reportgen.render.table_html import sort_orders
from tests.support import audit

# Of each band's 400 rows, this many are approved.
APPROVED = {"under 25": 100, "25 to 59": 300, "60 or more": 200}


@pytest.fixture(scope="module")
def view():
    approved = np.concatenate([np.arange(400) < rows for rows in APPROVED.values()])
    frame = pd.DataFrame(
        {"age": np.repeat([20, 40, 70], 400), "approved": approved, "y": np.arange(1200) % 2}
    )
    methods = {"fairness": {"groups": ["age"], "bands": {"age": [25, 60]}, "favourable": "1"}}
    return build(audit(lambda rows: 0.1 + 0.8 * rows["approved"], frame, methods, data={"target": "y"}))


def test_bands_sort_in_their_own_order(view):
    table = view.attributes[0].table
    assert [table.rows[int(row)].cells[0].text for row in sort_orders(table)[0].split()] == list(APPROVED)


def test_a_gap_is_held_as_a_fraction_and_is_bold_only_beyond_chance(view):
    ((table, _),) = view.gaps
    cells = {row.cells[0].text: row.cells[1] for row in table.rows}
    gap = cells["Demographic parity gap"]
    assert gap.number.value == pytest.approx(300 / 400 - 100 / 400)
    assert gap.strong and not cells["Accuracy gap"].strong


def test_the_dashed_line_is_at_four_fifths_of_the_highest_selection_rate(view):
    panel = view.attributes[0].chart.panels[0]
    assert list(panel.series[0].values) == pytest.approx([rows / 400 for rows in APPROVED.values()])
    assert [guide.at for guide in panel.guides if guide.limit] == pytest.approx([0.8 * 300 / 400])


def test_error_rates_that_differ_significantly_are_named_even_without_a_finding():
    # Of 5,000 in each group who deserve approval, 80% and 76% get it: z is 4.8, and the gap 4 points.
    approved = np.concatenate([np.arange(5000) < selected for selected in (4000, 3800, 500, 500)])
    frame = pd.DataFrame(
        {"group": np.repeat(list("abab"), 5000), "approved": approved, "y": np.repeat([1, 0], 10_000)}
    )
    frame["hand"] = np.resize(["left", "right"], len(frame))
    methods = {"fairness": {"groups": ["group", "hand"], "favourable": "1"}}
    report = audit(lambda rows: 0.1 + 0.8 * rows["approved"], frame, methods, data={"target": "y"})
    assert "unequal_errors" not in [found.code for found in report.findings]
    assert build(report).errors_differ_by == ["group"]
