"""A model that is miscalibrated everywhere has no local fault on that account."""

import numpy as np
import pytest
from scipy.special import expit, logit, softmax

from tests.methods.robustness.planted import CLASSES, FAULTS, model_of, rows_of, true_score
from tests.support import audit, finding


def probed_after(distort, score, task, truth, **model):
    def predict(rows):
        return distort(model_of(score, task)(rows))

    frame, model = rows_of(task, truth, 4000), {"task": task, "classes": CLASSES[task], **model}
    return audit(predict, frame, {"robustness": {"rows": 2000}}, model=model, data={"target": "y"})


def rare(score):
    return lambda rows: 0.6 * score(rows) - 3


def codes(report):
    return {found.code for found in report.findings if found.section == "robustness"}


DISTORTIONS = {
    "regression": lambda amounts: 3 * amounts + 2,
    "binary": lambda chances: expit(logit(chances) + 2.5),
    "multiclass": lambda chances: softmax(np.log(chances) + np.array([4, 2, 0]), axis=1),
}


@pytest.mark.parametrize("task", CLASSES)
def test_a_real_spike_is_no_cliff_under_class_weights_and_a_false_one_still_is(task):
    spiked = rare(FAULTS["cliff"])
    report = probed_after(DISTORTIONS[task], spiked, task, spiked)
    assert len(report.tables["robustness.bumps"]) and "cliff" not in codes(report)
    found = finding(probed_after(DISTORTIONS[task], spiked, task, rare(true_score)), "cliff")
    assert list(found.subjects) == ["a"] and "after allowing for the overall miscalibration" in found.message


def test_the_recalibrated_prediction_is_the_true_chance():
    spiked = rare(FAULTS["cliff"])
    bump = probed_after(DISTORTIONS["binary"], spiked, "binary", spiked).tables["robustness.bumps"].iloc[0]
    inside = rows_of("binary", spiked, 4000).query("-0.6 <= a <= -0.5")
    assert bump["recalibrated"] == pytest.approx(expit(spiked(inside)).mean(), abs=0.06)


def test_a_quantile_that_is_too_high_everywhere_has_no_cliff():
    spiked = FAULTS["cliff"]
    report = probed_after(lambda amounts: amounts + 5, spiked, "regression", spiked, quantile=0.9)
    assert len(report.tables["robustness.bumps"]) and codes(report) == set()


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_real_detail_that_is_overstated_is_not_fragility_and_ripples_still_are(task):
    rippled = rare(FAULTS["fragile"])
    report = probed_after(DISTORTIONS[task], rippled, task, rippled)
    assert report.metrics["robustness.noise_supported"].value == pytest.approx(1, abs=0.4)
    assert "fragile" not in codes(report)
    assert "fragile" in codes(probed_after(DISTORTIONS[task], rippled, task, rare(true_score)))


def test_predictions_in_the_wrong_unit_do_not_run_wild():
    assert codes(probed_after(lambda amounts: 100 * amounts, true_score, "regression", true_score)) == set()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("leap", [0, 20])
def test_an_amount_that_grows_at_a_steady_rate_is_not_wild_and_a_leap_on_top_is(sign, leap):
    frame = rows_of("regression")[["a"]]
    end = (sign * frame["a"]).max()

    def price(rows):
        size = sign * rows["a"].fillna(0)
        return np.exp(1.2 * size) * (1 + leap * (size - end).clip(lower=0))

    report = audit(price, frame.assign(y=price(frame)), {"robustness": {}}, data={"target": "y"})
    assert ("wild_extrapolation" in codes(report)) == bool(leap)
