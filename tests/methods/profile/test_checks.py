"""Faults planted in the data reach the findings, and coincidences do not."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from reportgen.methods.profile.row_checks import missing_font
from tests.methods.tasks import reading_every_column
from tests.support import audit, finding


def clean(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "kind": rng.choice(["p", "q"], rows)})
    return frame.assign(y=frame["x"] + rng.normal(size=rows))


def review(frame, model=None, **data):
    model = model or reading_every_column(lambda rows: rows["x"] + 0.01)
    return audit(model, frame, {"performance": {}}, data={"target": "y", **data})


def saved(frame, folder):
    frame.to_csv(folder / "reference.csv", index=False)
    return str(folder / "reference.csv")


def data_codes(report):
    return [found.code for found in report.findings if found.section == "data"]


def test_clean_data_raises_nothing(tmp_path):
    assert data_codes(review(clean(), reference=saved(clean(seed=1), tmp_path))) == []


def test_coarse_rows_that_match_by_chance_raise_nothing(tmp_path):
    current, reference = (clean(seed=seed).round(0) for seed in (0, 1))
    assert current.duplicated().mean() > 0.5
    assert data_codes(review(current, reference=saved(reference, tmp_path))) == []


def test_a_counter_is_an_id_and_a_measurement_is_not():
    frame = clean().assign(n=np.arange(400), price=np.random.default_rng(1).choice(10**6, 400, replace=False))
    assert set(finding(review(frame), "likely_id").subjects) == {"n"}


def test_a_copy_of_the_target_is_a_leak():
    assert set(
        finding(review(clean().assign(billed=lambda rows: 2 * rows["y"])), "target_leak").subjects
    ) == {"billed"}


def test_repeated_rows_are_counted():
    report = review(pd.concat([clean(300), clean(300).head(100)]))
    found = finding(report, "duplicate_rows")
    assert (found.severity, found.message[:21]) == ("caution", "100 of 400 rows (25%)")


def test_rows_shared_with_the_reference_are_counted(tmp_path):
    reference = pd.concat([clean().head(80), clean(seed=1)])
    found = finding(review(clean(), reference=saved(reference, tmp_path)), "shared_rows")
    assert found.message.startswith("80 of 400 rows (20%)")


def test_a_level_that_the_model_never_saw_is_counted():
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder="passthrough"
    )
    frame = clean()
    model = make_pipeline(encode, LinearRegression()).fit(frame[["x", "kind"]], frame["y"])
    frame.loc[:11, "kind"] = "new"
    assert "kind (12 rows, such as “new”)" in finding(review(frame, model), "unseen_levels").message


def test_blank_targets_are_counted():
    frame = clean()
    frame.loc[:39, "y"] = np.nan
    assert "40 of 400 rows (10%)" in finding(review(frame), "blank_targets").message


def test_little_data_and_constant_features_are_pointed_out():
    report = review(clean(99).assign(same=1))
    assert data_codes(report) == ["few_rows", "constant_features"]
    assert data_codes(review(clean(100))) == []


def test_a_missing_font_is_named():
    report = review(clean())
    report.provenance["undrawable"] = "年ก"
    message = missing_font.observe(report).message
    assert "Noto Sans CJK (Debian: fonts-noto-cjk) and Noto Sans Thai" in message
