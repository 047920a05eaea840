import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from tests.models.helpers import (
    FEATURES,
    NUMBERS,
    audited,
    findings,
    in_memory,
    loans,
    opened,
    predictions,
    refusal,
)
from tests.support import audit, finding

TABLE = loans()
TERMS = "Q('yearly income') + np.log(age) + C(region, Treatment('west'))"


def saved(results, folder, **options):
    results.save(folder / "model.pkl", **options)
    return folder / "model.pkl"


@pytest.mark.parametrize("remove_data", [False, True])
@pytest.mark.parametrize(
    ("fit", "target", "task"),
    [
        (lambda formula: smf.ols(formula, TABLE).fit(), "amount", "regression"),
        (lambda formula: smf.glm(formula, TABLE, family=sm.families.Poisson()).fit(), "claims", "regression"),
        (lambda formula: smf.glm(formula, TABLE, family=sm.families.Binomial()).fit(), "repaid", "binary"),
        (lambda formula: smf.logit(formula, TABLE).fit(disp=0), "repaid", "binary"),
        (lambda formula: smf.mnlogit(formula, TABLE).fit(disp=0), "band", "multiclass"),
    ],
)
def test_a_formula_gives_its_own_predictions(fit, target, task, remove_data, tmp_path):
    results = fit(f"{target} ~ {TERMS}")
    expected = np.asarray(results.predict(TABLE))
    inputs = opened(saved(results, tmp_path, remove_data=remove_data), TABLE, target)
    assert (inputs.model.task, list(inputs.data.frame)) == (task, FEATURES)
    np.testing.assert_allclose(predictions(inputs), expected)


@pytest.mark.parametrize(("target", "positive"), [("risk", "good"), ("paid", "True")])
def test_a_labelled_outcome_is_not_turned_upside_down(target, positive):
    table = TABLE.assign(paid=TABLE.repaid == 1)
    labelled = smf.glm(f"{target} ~ {TERMS}", table, family=sm.families.Binomial()).fit()
    inputs = in_memory(labelled, table, target)
    assert inputs.model.outputs == (positive,)
    np.testing.assert_allclose(
        predictions(inputs), smf.logit(f"repaid ~ {TERMS}", table).fit(disp=0).predict()
    )


@pytest.mark.parametrize("kind", [sm.OLS, sm.Poisson, sm.NegativeBinomial])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("prepend", [True, False])
@pytest.mark.filterwarnings("ignore:::statsmodels")
def test_a_matrix_gets_its_constant_back(kind, named, prepend, tmp_path):
    matrix = sm.add_constant(TABLE[NUMBERS] if named else TABLE[NUMBERS].to_numpy(), prepend=prepend)
    results = kind(TABLE.claims, matrix).fit(disp=0)
    inputs = opened(saved(results, tmp_path), TABLE, "claims", data=None if named else {"features": NUMBERS})
    np.testing.assert_allclose(predictions(inputs), results.predict(matrix))


def test_numbers_in_c_are_levels_and_a_function_is_no_column():
    table = TABLE.assign(log=1.0, west=2.0, size=pd.Categorical(TABLE.risk, ["good", "bad"], ordered=True))
    results = smf.ols(f"amount ~ {TERMS} + C(band) + size", table).fit()
    inputs = in_memory(results, table, "amount")
    columns = {column.name: column for column in inputs.model.expectations.columns}
    assert list(columns) == [*FEATURES, "band", "size"]
    assert (columns["band"].levels, columns["size"].levels) == ((0, 1, 2), ("good", "bad"))
    np.testing.assert_allclose(predictions(inputs), results.fittedvalues)


def test_a_blank_that_a_formula_would_drop_is_named():
    results = smf.ols(f"amount ~ {TERMS}", TABLE).fit()
    table = TABLE.assign(age=TABLE.age.mask(TABLE.index == 5))
    assert 'a missing value in the column "age"' in refusal(in_memory, results, table)


def test_an_exposure_left_out_is_a_finding():
    plain, exposed = (
        smf.glm(f"claims ~ {TERMS}", TABLE, family=sm.families.Poisson(), exposure=exposure).fit()
        for exposure in (None, TABLE.age)
    )
    assert finding(audit(exposed, TABLE, {}), "offset_left_out").severity == "caution"
    assert finding(audit(plain, TABLE, {}), "offset_left_out") is None


def test_a_model_that_was_never_fitted_is_refused():
    assert "is not fitted" in refusal(in_memory, smf.ols("amount ~ age", TABLE), TABLE)


def test_a_matrix_saved_without_its_data_takes_columns_by_position(tmp_path):
    matrix = sm.add_constant(TABLE[NUMBERS], prepend=False)
    results = sm.GLM(TABLE.repaid, matrix, sm.families.Binomial()).fit()
    expected = results.predict(matrix)
    inputs = opened(saved(results, tmp_path, remove_data=True), TABLE, "repaid", {"features": NUMBERS})
    assert inputs.model.task == "binary"
    np.testing.assert_allclose(predictions(inputs), expected)


def test_a_logged_outcome_is_not_scored_against_the_plain_one():
    table = TABLE.assign(logged=np.log1p(TABLE.claims))
    results = smf.ols("np.log1p(claims) ~ age", table).fit()
    assert "predicts np.log1p(claims)" in refusal(in_memory, results, table, "claims")
    np.testing.assert_allclose(predictions(in_memory(results, table, "logged")), results.predict())


MATRIX = sm.add_constant(TABLE[NUMBERS])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [sm.ZeroInflatedPoisson, sm.ZeroInflatedNegativeBinomialP])
@pytest.mark.parametrize(
    ("main", "inflation"),
    [
        (MATRIX, None),
        (MATRIX, MATRIX),
        (MATRIX[["const", "yearly income"]], MATRIX[["age", "const"]]),
        (MATRIX.to_numpy(), None),
        (MATRIX.to_numpy(), MATRIX.to_numpy()[:, [0, 2]]),
    ],
)
def test_a_zero_inflated_model(kind, main, inflation):
    fitted = kind(TABLE.claims.to_numpy(), main, exog_infl=inflation).fit(method="nm", maxiter=40, disp=0)
    inputs = in_memory(fitted, TABLE[[*NUMBERS, "claims"]], "claims")
    np.testing.assert_allclose(predictions(inputs), fitted.predict())


@pytest.mark.filterwarnings("ignore")
def test_a_zero_inflated_formula_with_a_matrix_for_its_zeros():
    model = sm.ZeroInflatedPoisson.from_formula("claims ~ region", TABLE, exog_infl=MATRIX)
    fitted = model.fit(method="nm", maxiter=40, disp=0)
    np.testing.assert_allclose(predictions(in_memory(fitted, TABLE, "claims")), fitted.predict())


@pytest.mark.filterwarnings("ignore")
def test_random_effects_left_out_are_a_finding():
    fitted = smf.mixedlm("amount ~ age", TABLE, groups=TABLE.region).fit()
    assert findings(audited(fitted, TABLE, "amount"))["random_effects_left_out"].severity == "caution"
