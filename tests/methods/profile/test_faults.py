"""Leaks, codes, shared ids and sensitive inputs are named, and their honest look-alikes are not."""

import numpy as np
import pandas as pd
import pytest

from reportgen.data.dataset import Feature
from reportgen.methods.profile.column_kinds import like_an_id
from reportgen.methods.profile.suspects import find_suspects
from reportgen.stats.coding import code
from reportgen.stats.sensitive_columns import sensitive_attribute
from tests.methods.backtest import portfolios
from tests.methods.tasks import TASKS, cases, reading_every_column, reviewed
from tests.support import audit, finding


def coded(name, values):
    column = pd.Series(values)
    return code(Feature(name, "numeric" if column.dtype.kind in "if" else "categorical"), column)


def status(report, name):
    return next(check.status for check in report.checks if check.code == name)


@pytest.mark.parametrize("task", TASKS)
def test_one_level_or_the_presence_of_a_value_can_be_the_leak(task):
    frame, rng = cases(task, 0), np.random.default_rng(1)
    event = frame["y"] > frame["y"].quantile(0.9) if task == "regression" else frame["y"] == 1
    sent = event & (rng.random(600) < 0.8)
    frame["letter"] = np.where(sent, "sent", rng.choice(["none", "draft"], 600))
    frame["recovered"] = np.where(sent, rng.gamma(2, 50, 600), np.nan)
    frame["gappy"] = frame["b"].mask(rng.random(600) < 0.3)
    report = reviewed(task, frame, {})
    assert set(finding(report, "target_leak").subjects) == {"letter", "recovered"}
    leak = report.tables["data.leaks"].set_index("feature").loc["letter"]
    assert (leak["part"], leak["count"], leak["inside"]) == ("is “sent”", sent.sum(), 1)
    assert leak["outside"] == pytest.approx(event[~sent].mean())


def test_a_level_in_which_a_rare_event_never_happens_is_no_leak():
    frame = cases("binary", 0, 1000)
    frame["y"] = 1 * ((frame["kind"] != "u") & (frame["a"] > 1.7) & (frame.index % 2 == 0))
    assert status(reviewed("binary", frame, {}), "target_leak") == "not_found"


def test_a_copy_of_a_very_skewed_target_is_a_leak():
    frame = cases("regression", 0).assign(y=lambda rows: np.exp(2 * rows["y"] - 20))
    assert set(
        finding(reviewed("regression", frame.assign(paid=frame["y"]), {}), "target_leak").subjects
    ) == {"paid"}


def test_shared_ids_are_counted_unless_each_file_numbers_its_own_rows():
    before, after = cases("binary", 1, 200), cases("binary", 2, 200)

    def review(ours, theirs, rows=after):
        return reviewed("binary", rows.assign(n=ours), {}, before.assign(n=theirs), data={"id": "n"})

    found = finding(review([f"c{n}" for n in range(150, 350)], [f"c{n}" for n in range(200)]), "shared_ids")
    assert found.message.startswith("For 50 of 200 rows (25%)") and list(found.subjects) == ["n"]
    assert status(review(np.arange(200) + 500, np.arange(200)), "shared_ids") == "not_found"
    assert status(review(np.arange(200), np.arange(200)), "shared_ids") == "not_checked"
    assert (
        status(review(np.arange(200), np.arange(200), after.assign(b=before["b"])), "shared_ids") == "found"
    )


def test_rows_are_shared_though_one_file_has_32_bit_floats():
    before = cases("binary", 1, 200)
    report = reviewed("binary", before.astype({"a": "float32", "b": "float32"}), {}, before)
    assert report.metrics["data.shared_rows"].value == 200


def test_coarse_columns_that_go_together_are_not_taken_for_copies():
    rng = np.random.default_rng(0)
    size = rng.integers(0, 12, 1500)
    frame = pd.DataFrame({name: size + rng.integers(0, 3, 1500) for name in ("a", "b", "c", "d")})
    frame["y"] = rng.integers(0, 2, 1500)
    assert frame.duplicated().mean() > 0.25
    assert finding(reviewed("binary", frame, {}), "duplicate_rows") is None


def ages(seed):
    return np.random.default_rng(seed).integers(18, 80, 1000).astype(float)


@pytest.mark.parametrize(
    ("spoil", "kind", "needs_reference"),
    [
        (lambda part: -999, "code", False),
        (lambda part: -1, "code", False),
        (lambda part: 99999999, "code", False),
        (lambda part: 99, "code", True),
        (lambda part: 0, "code", True),
        (lambda part: 100 * part, "unit", False),
        (lambda part: part / 1000, "unit", False),
        (lambda part: part + 150, "outside", True),
    ],
)
def test_codes_and_other_units_are_found_with_their_rows(spoil, kind, needs_reference):
    values = ages(0)
    values[:30] = spoil(values[:30])
    (found,) = find_suspects("age", values, ages(1) if needs_reference else None)
    assert (found["kind"], found["count"], found["share"], found["clear"]) == (kind, 30, 0.03, True)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(0, 2.5, 500),
        lambda rng: rng.pareto(1, 500).round(),
        lambda rng: rng.standard_cauchy(500),
        lambda rng: rng.normal(2000, 200, 500).round() * (rng.random(500) < 0.1),
        lambda rng: rng.integers(-1, 10, 500),
        lambda rng: np.minimum(rng.normal(70, 20, 500).round(), 99),
        lambda rng: rng.poisson(2, 500),
    ],
)
def test_honest_tails_and_spikes_are_not_suspect(draw):
    rng = np.random.default_rng(0)
    assert [row for _ in range(20) for row in find_suspects("x", 1.0 * draw(rng), 1.0 * draw(rng))] == []


def test_a_code_in_the_target_is_found():
    frame = cases("regression", 0)
    found = finding(
        reviewed("regression", frame.assign(y=frame["y"].mask(frame.index < 6, -999)), {}), "suspect_values"
    )
    assert (found.severity, list(found.subjects)) == ("caution", ["y"])
    assert "-999 for 6 rows (1.0%)" in found.message.replace("−", "-")


DAYS = pd.date_range("2020-01-01", periods=200)
SERIALS = np.random.default_rng(0).choice(800, 200, replace=False)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("when", DAYS, False),
        ("when", DAYS.strftime("%Y-%m-%d"), False),
        ("when", DAYS.strftime("%d/%m/%Y"), False),
        ("when", DAYS.strftime("%Y%m%d").astype(int), False),
        ("days_since_2011", np.arange(200), False),
        ("instant", SERIALS, True),
        ("customer", [f"C{n}" for n in SERIALS], True),
    ],
)
def test_a_serial_number_is_an_id_and_a_daily_date_is_not(name, values, expected):
    assert like_an_id(coded(name, values)) == expected


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("applicantGender", [0, 1], "sex"),
        ("v7", ["Male", "Female"], "sex"),
        ("status", ["Never-married", "Divorced", "Widowed"], "marital status"),
        ("native-country", ["Peru", "India"], "national origin"),
        ("race", [1, 2, 3, 4], "race or ethnicity"),
        ("age", [30, 40], "age"),
        ("race_track", ["Ascot", "Epsom"], None),
        ("MARRIAGE", [1, 2, 3], "marital status"),
        ("race_time", [9.58, 9.69, 9.72, 9.8], None),
        ("colour", ["white", "black", "red"], None),
        ("mileage", [1, 2], None),
        ("essex", [0, 1], None),
    ],
)
def test_a_sensitive_column_is_known_by_its_name_or_levels(name, values, expected):
    assert sensitive_attribute(coded(name, values)) == expected


def test_age_alone_is_a_note_unless_a_framework_protects_it():
    frame = cases("binary", 0, 200).assign(age=ages(0)[:200], sex=np.tile(["f", "m"], 100))
    examined = {"fairness": {"groups": ["sex"]}}
    for methods, frameworks, expected in (
        ({}, [], ("caution", {"age", "sex"})),
        ({"segments": {"columns": ["sex"], "weakest": 0}}, [], ("caution", {"age", "sex"})),
        (examined, [], ("note", {"age"})),
        (examined, ["regulation_b"], ("caution", {"age"})),
    ):
        config = {"data": {"features": ["a", "age", "sex"]}, "report": {"frameworks": frameworks}}
        found = finding(reviewed("binary", frame, methods, **config), "sensitive_input")
        assert (found.severity, set(found.subjects)) == expected


def test_a_protected_column_that_is_neither_an_input_nor_compared_is_a_note():
    sex = np.tile(["f", "m"], 100)
    frame = cases("binary", 0, 200).assign(sex=sex, gender_code=sex == "f", religion="x", loan_age=1)
    for groups, expected in (([], {"sex", "gender_code", "religion"}), (["sex"], {"religion"})):
        methods = {"fairness": {"groups": groups}} if groups else {}
        found = finding(reviewed("binary", frame, methods, data={"features": ["a"]}), "sensitive_column")
        assert (found.severity, set(found.subjects)) == ("note", expected)


def test_what_could_not_be_looked_at_is_not_called_absent():
    report = reviewed("binary", cases("binary", 0, 200).drop(columns="y"), {}, data={"target": None})
    for name in ("target_leak", "blank_targets", "shared_rows", "shared_ids", "unseen_levels"):
        assert status(report, name) == "not_checked"
    assert report.metrics["data.unseen.kind"].value is None


def test_a_few_rows_in_another_unit_are_seen_in_a_column_of_a_few_values():
    years = np.tile([0.5, 2.5, 6, 9, 13], 200)
    (found,) = find_suspects("years", years * np.where(np.arange(1000) < 7, 1000, 1), years)
    assert (found["kind"], found["count"], found["clear"]) == ("outside", 7, True)
    assert find_suspects("years", np.where(np.arange(1000) < 70, 23, years), years) == []


def test_a_code_among_recorded_scores_is_named():
    frame = portfolios.loans(600).assign(p=lambda rows: (600 + 50 * rows["x"]).round())
    assert finding(portfolios.audit(frame), "suspect_values") is None
    frame.loc[:19, "p"] = 9999
    assert "p is 9999 for 20 rows" in finding(portfolios.audit(frame), "suspect_values").message


def test_every_row_that_the_reference_never_reaches_is_counted():
    rng = np.random.default_rng(0)
    reference, incomes = rng.lognormal(10.7, 0.45, (2, 5_000))
    incomes[:400] /= 12
    (found,) = find_suspects("income", incomes, reference)
    assert found["count"] == (incomes < reference.min()).sum() > 0.9 * 400
    assert found["usual"] / found["value"] == pytest.approx(12, rel=0.1)


@pytest.mark.parametrize(("first", "outcome"), [(1_000, "not_found"), (200, "inconclusive")])
def test_ids_settle_whether_coarse_rows_are_shared(tmp_path, first, outcome):
    before, after = (cases("binary", seed, 400)[["a", "y"]].round(0) for seed in (1, 2))
    ours, theirs = ([f"c{n}" for n in range(start, start + 400)] for start in (first, 0))
    report = portfolios.audit(
        after.assign(p=0.5, n=ours),
        data={"features": ["a"], "id": "n", "reference": portfolios.saved(before.assign(n=theirs), tmp_path)},
    )
    assert status(report, "shared_rows") == outcome


def test_a_column_of_mostly_zeros_is_compared_by_its_other_values():
    rng = np.random.default_rng(0)
    reference, claims = rng.lognormal(7, 0.4, (2, 4_000)) * (rng.random((2, 4_000)) < 0.1)
    (found,) = find_suspects("claims", claims / 100, reference)
    assert found["usual"] / found["value"] == pytest.approx(100, rel=0.15)


def test_a_level_that_always_has_a_claim_is_a_leak():
    frame = portfolios.policies(6_000)
    is_open = (frame["y"] > 0) & (frame.index % 3 == 0)
    frame["region"] = frame["region"].mask(is_open, "claim open")
    roles = {"target": "y", "exposure": "years", "features": ["x", "region"]}
    report = audit(reading_every_column(lambda rows: np.exp(-1.5 + 0.6 * rows["x"])), frame, {}, data=roles)
    assert list(finding(report, "target_leak").subjects) == ["region"]


@pytest.mark.parametrize("spoil", [lambda years: 999, lambda years: 365 * years], ids=["code", "days"])
def test_a_bad_exposure_is_named_and_is_no_overfitting(tmp_path, spoil):
    frame, reference = portfolios.policies(), portfolios.saved(portfolios.policies(seed=1), tmp_path)
    assert portfolios.alarms(portfolios.audit(frame, data={"reference": reference})) == set()
    frame.loc[:39, "years"] = spoil(frame.loc[:39, "years"])
    report = portfolios.audit(frame, data={"reference": reference})
    assert list(finding(report, "suspect_values").subjects) == ["years"]
    assert finding(report, "overfit") is None


def test_ids_are_shared_though_one_file_has_lost_its_leading_zeros(tmp_path):
    before, after = (portfolios.loans(300, seed) for seed in (1, 2))
    reference = portfolios.saved(before.assign(n=np.arange(1_000, 1_300)), tmp_path)
    padded = after.assign(n=[f"{n:08}" for n in range(1_200, 1_500)])
    report = portfolios.audit(padded, data={"id": "n", "reference": reference})
    assert finding(report, "shared_ids").message.startswith("For 100 of 300 rows")


def test_copies_within_a_cluster_are_only_a_note():
    frame = portfolios.loans(300).assign(customer=np.arange(300))
    report = portfolios.audit(pd.concat([frame] * 4, ignore_index=True), data={"cluster": "customer"})
    assert finding(report, "duplicate_rows").severity == "note"


def test_beside_a_code_the_usual_value_is_the_median_though_that_is_0():
    rng = np.random.default_rng(0)
    gains = rng.lognormal(8, 0.4, 2_000).round() * (rng.random(2_000) < 0.1)
    gains[:20] = 99_999
    (found,) = find_suspects("gain", gains)
    assert (found["kind"], found["usual"]) == ("code", 0)
