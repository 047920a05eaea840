"""Inputs on which other tools have been reported to go wrong."""

import numpy as np
import pandas as pd
import pytest

from reportgen.stats.grids import spread
from tests.methods.tables import curve, mixed_frame
from tests.support import audit

CURVES = {"pdp": {"pairs": []}, "ice": {}, "ale": {"pairs": []}}


def values(report, method, feature="x"):
    return curve(report, method, feature)["value"].drop_duplicates().tolist()


@pytest.mark.parametrize("dtype", ["int64", "Int64"])
def test_whole_numbers_stay_whole(dtype):
    def model(rows):
        assert rows["x"].dtype.kind == "i"
        return rows["x"].to_numpy(dtype=float)

    report = audit(model, pd.DataFrame({"x": pd.array(np.arange(300) ** 2 // 50, dtype=dtype)}), CURVES)
    for method in CURVES:
        grid = values(report, method)
        assert all(isinstance(value, int) for value in grid)
        assert (np.diff(grid) > 0).all()


def test_missing_is_a_point_of_its_own():
    frame = pd.DataFrame({"x": [*np.arange(180.0), *[np.nan] * 20], "level": ["A", "B", None, "A"] * 50})
    report = audit(lambda rows: rows["x"].fillna(-50) + 9 * rows["level"].isna(), frame, CURVES)
    for method in CURVES:
        grid = values(report, method)
        assert (grid[0], grid[-2], grid[-1]) == (0, 179, None)
        assert set(values(report, method, "level")) == {"A", "B", None}
    assert curve(report, "pdp", "x")["estimate"].iloc[-1] == pytest.approx(-50 + 9 / 4)


def test_a_dominant_value_leaves_room_for_the_others():
    report = audit(lambda rows: rows["x"], pd.DataFrame({"x": [*[0] * 4800, *range(1, 201)]}), CURVES)
    assert len(values(report, "pdp")) == 50
    assert np.diff(values(report, "pdp")).max() <= 5
    assert np.diff(values(report, "ale")).max() <= 11
    assert "spread over the other values" in report.results["ale"].notes[0]

    report = audit(lambda rows: rows["x"], pd.DataFrame({"x": [*[999] * 96, 1, 3, 6, 9]}), CURVES)
    assert values(report, "pdp") == values(report, "ale") == [1, 3, 6, 9, 999]


@pytest.mark.parametrize("seed", range(30))
def test_a_grid_is_full_spans_the_data_and_has_every_dominant_value(seed):
    rng = np.random.default_rng(seed)
    counts, size = np.ceil(rng.pareto(0.7, 80) + 1e-9).astype(int), int(rng.integers(2, 60))
    positions = spread(counts, size)
    assert (len(positions), positions[0], positions[-1]) == (size, 0, 79)
    # The last step belongs to the maximum, whatever else lies in it.
    assert set(np.flatnonzero(counts > counts.sum() / (size - 1))) <= set(positions)


def test_values_that_differ_in_the_fifth_decimal_stay_apart():
    frame = pd.DataFrame({"x": 1 + np.arange(40) % 5 * 1e-5})
    assert values(audit(lambda rows: rows["x"], frame, CURVES), "pdp") == sorted(set(frame["x"]))


def test_a_boolean_has_two_named_levels():
    report = audit(lambda rows: 2.0 * rows["flag"], mixed_frame(50), CURVES)
    assert values(report, "pdp", "flag") == values(report, "ale", "flag") == ["False", "True"]
    assert curve(report, "pdp", "flag")["estimate"].tolist() == [0, 2]


def test_a_constant_feature_gets_a_note_and_the_run_goes_on():
    report = audit(lambda rows: rows["x"], mixed_frame(50).assign(count=3, colour="red"), CURVES)
    for method in CURVES:
        note = "count and colour are constant in this data, so they have no curve."
        assert note in report.results[method].notes
        assert set(report.tables[f"{method}.curves"]["feature"]) == {"x", "flag"}


def test_many_levels_stay_categorical():
    frame = pd.DataFrame({"x": [f"C{number % 120}" for number in range(600)]})
    report = audit(lambda rows: rows["x"].str[1:].astype(float), frame, CURVES)
    pdp = curve(report, "pdp", "x")
    assert dict(zip(pdp["value"], pdp["estimate"], strict=True)) == {f"C{n}": n for n in range(120)}


def test_equal_features_leave_empty_cells():
    frame = pd.DataFrame({"x": np.arange(100.0), "twin": np.arange(100.0)})
    report = audit(lambda rows: rows["x"] * rows["twin"], frame, {"ale": {"pairs": [["x", "twin"]]}})
    counts = report.tables["ale.surfaces"]["count"].to_numpy().reshape(11, 11)[1:, 1:]
    np.testing.assert_array_equal(counts, 10 * np.eye(10))


@pytest.mark.parametrize("rows", ["all", 600])
def test_weights_follow_their_rows(rows):
    sign = np.tile([1, -1], 1000)
    frame = pd.DataFrame({"x": np.arange(2000) // 2 % 10, "sign": sign, "w": np.where(sign > 0, 100, 1)})
    methods = {name: {"rows": rows, "pairs": []} for name in ("pdp", "ale")}
    report = audit(lambda rows: rows["x"] * rows["sign"], frame, methods, data={"weight": "w"})
    for method in methods:
        slope = np.polyfit(values(report, method), curve(report, method, "x")["estimate"], 1)[0]
        assert slope == pytest.approx(99 / 101, abs=1e-9 if rows == "all" else 0.005)


def test_column_order_index_and_unit_weights_change_nothing():
    def model(rows):
        return rows["x"] * rows["count"] + (rows["colour"] == "red") * rows["flag"]

    frame = mixed_frame(80).assign(y=np.arange(80.0))
    methods = {
        "pdp": {"pairs": [["x", "colour"]]},
        "ice": {},
        "ale": {"pairs": []},
        "importance": {},
        "surrogate": {},
    }
    plain = audit(model, frame, methods, data={"target": "y"})
    altered = frame[frame.columns[::-1]].set_axis(np.arange(80)[::-1] * 7 + 3).assign(w=1)
    other = audit(model, altered, methods, data={"target": "y", "weight": "w"})
    for name in (name for name in plain.tables if not name.startswith("data.")):
        keys = [column for column in ("feature",) if column in plain.tables[name]]
        tables = (r.tables[name].sort_values(keys, kind="stable", ignore_index=True) for r in (plain, other))
        pd.testing.assert_frame_equal(*tables, atol=1e-9, obj=name)


def test_wide_data_is_explained_in_bounded_memory():
    # Stacking every copy at once would take 500 × 120 × 41 × 120 × 8 bytes, or 2.4 GB.
    frame = pd.DataFrame(np.random.default_rng(0).random((500, 120))).add_prefix("x")
    batches = []

    def model(rows):
        batches.append(rows.size * 8)
        return rows["x0"]

    report = audit(model, frame, {"pdp": {"grid": 41, "pairs": []}})
    assert len(report.tables["pdp.curves"]) == 120 * 41
    assert max(batches) < 100e6


def test_without_rows_no_rare_value_is_named():
    frame = mixed_frame(200).assign(y=np.arange(200.0))
    frame.loc[0, ["x", "colour"]] = 987654.321, "vermilion"
    methods = CURVES | {"surrogate": {}, "importance": {}}
    config = {"data": {"target": "y"}, "output": {"include_rows": False}}
    report = audit(
        lambda rows: np.tanh(rows["x"]) + (rows["colour"] == "vermilion"), frame, methods, **config
    )
    text = report.to_json()
    assert "ice.curves" not in report.tables
    assert "vermilion" not in text
    assert not [value for value in frame["x"] if repr(value) in text]
    assert len(values(report, "ale")) > 10
