from datetime import date

import numpy as np
import pytest

from tests.data.reading import cells, number, read, read_both, refusal

POLICIES = """a,years,customer,at,y
1,0.5,007,2023-02-28,0
2,1,7,2023-03-01,2
3,0,007,2022-01-15,1
4,2,,2022-06-30,0
5,2,,,1
"""
ROLES = {"target": "y", "exposure": "years", "cluster": "customer", "timestamp": "at"}


def test_exposure_cluster_and_timestamp_follow_their_rows_and_are_no_features(write):
    path = write(POLICIES)
    for data in read_both(path, reference=path, **ROLES):
        assert list(data.frame) == ["a"]
        assert data.cluster.tolist() == [0, 1, 0, 2, 3]
        assert cells(data.column("customer")) == ["007", "7", "007", None, None]
        np.testing.assert_array_equal(data.target, [0, 2, np.nan, 0, 1])
        assert data.source["zero_exposure_rows"] == 1
        assert (data.source["first_date"], data.source["last_date"]) == ("2022-01-15", "2023-03-01")
        some = data.take(np.array([1, 3]))
        assert (some.exposure.tolist(), some.cluster.tolist()) == ([1, 2], [1, 2])
        assert some.timestamp.astype("datetime64[D]").tolist() == [date(2023, 3, 1), date(2022, 6, 30)]
        assert some.cell("a", 1) == 'data.csv, row 5, column "a"'


@pytest.mark.parametrize(("outcome", "rows"), [("1", 1), ("0", 0), ("", 0), ("void", 0)])
def test_an_outcome_without_exposure_is_counted(write, outcome, rows):
    data = read(write(POLICIES.replace("2022-01-15,1", f"2022-01-15,{outcome}")), **ROLES)
    assert data.source["unexposed_outcome_rows"] == rows


def test_a_negative_amount_is_kept_and_its_cell_is_named(write):
    data = read(write(POLICIES.replace("2023-03-01,2", "2023-03-01,-2")), **ROLES)
    assert data.target[1] == -2
    assert 'because of 1 negative value, the first at data.csv, row 3, column "y".' in " ".join(data.tidied)


def test_an_exposure_that_the_model_takes_is_not_explained(write):
    data = read(write(POLICIES), number("a"), number("years"), **ROLES)
    assert (list(data.frame), data.explained) == (["a", "years"], ("a",))


@pytest.mark.parametrize(("cell", "said"), [("-1", "is negative"), ("", "is missing"), ("x", "not a number")])
def test_an_unusable_exposure_is_named(write, cell, said):
    message = refusal(write(POLICIES.replace("2,1,7", f"2,{cell},7")), **ROLES)
    assert 'row 3, column "years"' in message and said in message


@pytest.mark.parametrize(
    ("window", "labelled"),
    [("12 months", [0, 2, 3, 4]), ("1y", [0, 2, 3, 4]), ("365d", [0, 1, 2, 3, 4]), ("9y", [4])],
)
def test_rows_younger_than_the_outcome_window_are_unlabelled(write, window, labelled):
    data = read(write(POLICIES), target="y", timestamp="at", outcome_window=window, as_of=date(2024, 2, 29))
    assert data.labelled.tolist() == labelled
    assert data.source["too_young_rows"] == 5 - len(labelled)


def test_a_reference_may_lack_the_roles(write):
    bare = write("a,at,y\n1,01/02/2020,3\n", "train.csv")
    _, reference = read_both(write(POLICIES), reference=bare, **ROLES)
    assert reference.exposure is reference.cluster is reference.timestamp is reference.target is None
    assert "data.reference.date_format" in " ".join(reference.tidied)


def test_only_a_class_can_be_given_a_name(write):
    said = refusal(write("a,y\n1,0\n"), target="y", classes=("0", "1"), class_names={"2": "default"})
    assert 'data.class_names.2: "2" is not among' in said


def test_a_log_of_scores_needs_no_feature_and_a_score_must_be_a_number(write):
    options = {"target": "y", "config": {"model": {"column": "pd"}, "challenger": {"column": "old"}}}
    data = read(write("pd,old,y\n0.1,5,0\n0.3,7,1\n"), **options)
    assert data.frame.shape == (2, 0)
    assert {whose: s.tolist() for whose, s in data.take(np.array([1])).recorded.items()} == {
        "model": [0.3],
        "challenger": [7],
    }
    assert 'row 3, column "pd"' in refusal(write("pd,old,y\n0.1,5,0\nhigh,7,1\n"), **options)
    assert 'row 3, column "old"' in refusal(write("pd,old,y\n0.1,5,0\n0.3,,1\n"), **options)
    assert "no score in any row" in refusal(write("pd,old,y\n,5,0\n,7,1\n"), **options)


def test_a_timestamp_with_an_offset_stays_in_its_own_day(write):
    data = read(write("a,at\n1,2024-01-01T00:30+01:00\n2,2024-07-01T00:30+02:00\n"), timestamp="at")
    assert (data.source["first_date"], data.source["last_date"]) == ("2024-01-01", "2024-07-01")
