"""A feature's sentence says what its curve does."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import reportgen
from reportgen.contract.scale import Scale
from reportgen.methods.effects.curves import Curve
from reportgen.methods.effects.view import panels as effects
from reportgen.methods.effects.view import surfaces
from reportgen.methods.effects.view.sentences import describe_levels, describe_numbers
from tests.support import audit

X = np.arange(101)


PREDICTION, PROBABILITY = Scale("prediction", "y"), Scale("probability")


def curve_of(heights, values, share=None):
    share = np.full(len(values), 1 / len(values)) if share is None else np.divide(share, np.sum(share))
    return Curve(list(values), not isinstance(values[0], str), np.asarray(heights, float), share)


def sentence(heights, values=X, label="x", share=None, scale=PREDICTION):
    text = describe_numbers(curve_of(heights, values, share), scale, label)
    return f"The prediction {text}.".replace("\u00a0", " ")


@pytest.mark.parametrize(
    ("heights", "expected"),
    [
        (3 * X, "rises by about 300 from 0 to 100."),
        (-24.37 * X, "falls by about 2,400 from 0 to 100."),
        (10 * (X >= 1), "rises by about 10 from 0 to 1, then changes little."),
        (-10 * (X > 60), "changes little up to 60, falls by about 10 from there to 61, then changes little."),
        (50 - abs(X - 50), "rises by about 50 from 0 to 50, then falls by about 50 from there to 100."),
        (
            X % 20 + X / 100,
            "goes up and down several times: it is lowest at 0 and highest at 99, about 20 apart.",
        ),
    ],
)
def test_shapes(heights, expected):
    assert sentence(heights) == f"The prediction {expected}"


def test_units_come_from_the_label():
    assert sentence([0, 5], [-5, 20], "Temperature (°C)").endswith("from −5 °C to 20 °C.")
    assert sentence([0, 5], [0, 2500], "Income ($)").endswith("from $0 to $2,500.")
    assert sentence([0, 5], [4, 24], "Distance (1,000 km)").endswith("from 4 to 24.")


def test_a_missing_value_is_compared_with_the_rest():
    assert sentence([0, 2, -3], [0, 1, None]).endswith("from 0 to 1. A missing value lowers it by about 4.0.")


def test_a_spike_in_a_thin_tail_does_not_end_a_rise():
    hours = [1, 10, 20, 30, 35, 40, 45, 50, 55, 60, 70, 80, 99]
    heights = [0.15, 0.15, 0.15, 0.155, 0.19, 0.23, 0.27, 0.3, 0.297, 0.295, 0.29, 0.39, 0.22]
    share = [1, 3, 6, 6, 7, 47, 9, 10, 3, 6, 1.5, 0.4, 0.3]
    assert sentence(heights, hours, share=share, scale=PROBABILITY) == (
        "The prediction changes little from 10 to 30, rises by about 14 percentage points from there to "
        "50, then changes little from there to 70. Above 70, where data is sparse, it rises by about 10 "
        "percentage points from 70 to 80, then falls by about 17 points from 80 to 99."
    )


def test_a_thin_tail_that_moves_one_way_has_one_amount():
    text = sentence([0, 5, 10, 10, 14, 16], [0, 10, 20, 30, 60, 90], share=[25, 25, 25, 25, 0.2, 0.2])
    assert text.endswith("Above 30, where data is sparse, it is up to about 6.0 higher than at 30.")


@pytest.mark.parametrize(
    ("heights", "told"),
    [
        (X / 5 + 10 * (X > 50), "from 0 to 100 (with a step of about 10 between 50 and 51)."),
        (10 * (X > 2), "(in one step, between 2 and 3), then changes little."),
        (-(X // 17), "(mostly in 5 steps)."),
    ],
)
def test_a_step_is_not_told_as_a_slope(heights, told):
    assert sentence(heights).endswith(told)


@pytest.mark.parametrize("heights", [np.sqrt(X + 1), np.exp(X / 20), norm.cdf(X, 50, 8), np.log(X + 5)])
def test_a_smooth_curve_has_no_step(heights):
    assert "step" not in sentence(heights)


def test_a_low_probability_that_doubles_does_not_change_little():
    heights = np.r_[np.linspace(0.01, 0.025, 61), np.linspace(0.025, 0.4, 41)[1:]]
    assert sentence(heights, scale=PROBABILITY) == (
        "The prediction rises by about 1.5 percentage points (1.0% to 2.5%) from 0 to 60, "
        "then rises by about 38 points from there to 100."
    )


def test_a_steady_fall_is_not_cut_by_a_short_level_stretch():
    scores = np.arange(540, 781, 6)
    text = sentence(1 / (1 + np.exp((scores - 440) / 57)), scores, scale=PROBABILITY)
    assert "falls" in text
    assert "changes little from there" not in text.rpartition("falls")[0]


def test_a_rise_ends_at_its_peak():
    hourly = [40, 25, 15, 8, 6, 15, 55, 160, 265, 170, 125, 145, 168, 170, 160, 165, 215, 318, 308, 225, 165]
    assert "from there to 17, then falls" in sentence(hourly, range(21))


def test_a_brief_account_names_only_the_main_moves():
    heights = np.interp(X, [0, 30, 40, 80, 100], [0, 0, 10, 10, 2])
    text = describe_numbers(curve_of(heights, X), PREDICTION, "x", brief=True)
    assert text == "rises by about 10 from 30 to 40, then falls by about 8.0 from 80 to 100"


def test_a_jagged_curve_is_said_to_settle_where_it_does():
    text = sentence([1, 8, 0, 7, 0, 6, 0, 9, 10, 9], range(10), share=[91, *[1] * 9])
    assert text.endswith("From 7 up it stays about 8.0 or more above its height at 0, the most common value.")


def test_a_rare_level_leads_no_sentence():
    text = describe_levels(curve_of([1, 4, 90, -70], "abcd", [60, 39, 0.5, 0.5]), PREDICTION)
    assert text == "is highest for “b” and lowest for “a”, about 3.0 apart, leaving rare categories aside"
    text = describe_levels(curve_of([1, 1, 9], "abc", [60, 39.5, 0.5]), PREDICTION)
    assert text == "is about 8.0 lower for “a” than for “c”, which has 0.5% of the data"


def random_curve(rng, scale):
    """A smooth, stepped, spiked or noisy curve at uneven whole numbers, with an uneven density."""
    points = rng.integers(2, 60)
    values = np.cumsum(1 + rng.lognormal(0, rng.choice([0.1, 1.2]), points).astype(int).clip(0, 30))
    steps = rng.normal(size=points) * (rng.random(points) < rng.choice([0.1, 1]))
    heights = [steps, steps.cumsum(), steps.cumsum().cumsum(), np.abs(steps).cumsum() ** 3][rng.integers(4)]
    heights = heights + rng.normal(size=points) * (np.ptp(heights) or 1) * rng.choice([1e-4, 0.02])
    heights = (heights - heights.min()) / np.ptp(heights)
    if scale.is_probability:
        heights = 1 / (1 + np.exp(rng.uniform(-1, 6) - rng.uniform(0.3, 6) * heights))
    else:
        heights = (heights + rng.choice([-0.5, 0.01, 5])) * 10.0 ** rng.integers(-2, 3)
    return values, heights, rng.dirichlet(np.full(points, rng.choice([0.3, 50])))


@pytest.mark.parametrize("scale", [PREDICTION, PROBABILITY])
def test_every_claim_holds_of_the_curve(scale):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(400):
        values, heights, share = random_curve(rng, scale)
        text = sentence(heights, values, share=share, scale=scale)
        seen |= checked_claims(text, values.tolist(), heights, share, scale)
    assert seen == {"rises", "falls", "changes little", "several", "tail", "turning tail", "step"}


def checked_claims(text, values, heights, share, scale):
    """Read the sentence as a stranger would, hold each claim against the curve, and name their kinds."""
    factor, at = 100 if scale.is_probability else 1, lambda place: values.index(int(place))
    text = re.sub(r"(?<=\d),(?=\d)| (percentage )?points| \(\S+% to \S+%\)", "", text)
    kinds, move = set(), lambda start, end: factor * (heights[at(end)] - heights[at(start)])
    for amount, start, end in re.findall(r"of about (\S+) between (\d+) and (\d+)", text):
        assert float(amount) == pytest.approx(abs(move(start, end)), rel=0.05), text
        kinds.add("step")
    text = re.sub(r" \((with|mostly|in one) [^)]+\)", "", text)
    main, *tails = text.removeprefix("The prediction ").removesuffix(".").split(". ")
    if tails and tails[0].startswith("From"):
        start, amount, direction, usual = re.match(
            r"From (\d+) up it stays about (\S+) or more (\w+) \D+(\d+)", tails.pop(0)
        ).groups()
        moves = (heights[at(start) :] - heights[at(usual)]) * (1 if direction == "above" else -1)
        assert float(amount) == pytest.approx(factor * moves.min(), rel=0.05), text
        assert share[at(usual)] >= 0.5, text
    for tail in tails:
        if turns := re.findall(r"(rises|falls) by about (\S+) from (\d+) to (\d+)", tail):
            for verb, amount, start, end in turns:
                signed = float(amount) * (1 if verb == "rises" else -1)
                assert signed == pytest.approx(move(start, end), rel=0.05), text
            kinds.add("turning tail")
            continue
        pattern = (
            r"(Below|Above) (\d+), where data is sparse, it is up to about (\S+) (higher|lower) than at \2"
        )
        side, edge, amount, direction = re.fullmatch(pattern, tail).groups()
        beyond = slice(at(edge)) if side == "Below" else slice(at(edge) + 1, None)
        moves = (heights[beyond] - heights[at(edge)]) * (1 if direction == "higher" else -1)
        assert float(amount) == pytest.approx(factor * moves.max(), rel=0.05), text
        assert share[beyond].sum() < 0.025, text
        kinds.add("tail")
    if found := re.search(r"lowest at (\d+) and highest at (\d+), about (\S+) apart", main):
        low, high = heights[at(found[1])], heights[at(found[2])]
        assert float(found[3]) == pytest.approx(factor * (high - low), rel=0.05), text
        assert share[(heights < low) | (heights > high)].sum() < 0.05, text
        return kinds | {"several"}
    end, covered = 0, np.zeros(len(values), dtype=bool)
    for claim in re.split(r", (?:then )?", main):
        pattern = r"(rises|falls|changes little)(?: by about (\S+))?(?: (?:up|from (\w+)) to (\d+))?"
        verb, amount, since, until = re.fullmatch(pattern, claim).groups()
        start, end = end if since in (None, "there") else at(since), at(until or values[-1])
        part, covered[start : end + 1] = heights[start : end + 1], True
        if verb == "changes little":
            assert max(np.ptp(part) / 0.15, abs(part[-1] - part[0]) / 0.1) <= np.ptp(heights) * (1 + 1e-9), (
                text
            )
            if heights.min() >= 0:
                assert part.max() <= 1.25 * part.min() + 0.001 * heights.max(), text
        else:
            part = part * (1 if verb == "rises" else -1)
            assert float(amount) == pytest.approx(factor * (part[-1] - part[0]), rel=0.05), text
            setback = (np.maximum.accumulate(part) - part).max()
            assert setback <= min(0.15 * np.ptp(heights), (part[-1] - part[0]) / 3) * (1 + 1e-9), text
        kinds.add(verb)
    assert share[covered].sum() > 0.95, text
    return kinds


def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"x": rng.integers(0, 11, 600), "kind": rng.choice(["p", "q", "r"], 600), "idle": rng.random(600)}
    )


@pytest.mark.parametrize("methods", [["pdp"], ["ice"], ["ale"], ["pdp", "ice", "ale"]])
@pytest.mark.parametrize("include_rows", [True, False])
def test_any_choice_of_methods_gives_the_model_s_own_amounts(methods, include_rows):
    def model(rows):
        return 0.1 + 0.05 * rows["x"] + rows["kind"].map({"p": 0.1, "q": 0, "r": 0.2}).astype(float)

    settings = {
        "model": {"task": "binary", "classes": ["bad", "good"]},
        "output": {"include_rows": include_rows},
    }
    view = effects.build(audit(model, frame(), {name: {} for name in methods}, **settings))
    assert [panel.description.sentence.replace("\u00a0", " ") for panel in view.major] == [
        "The probability of “good” rises by about 50 percentage points from 0 to 10.",
        "The probability of “good” is highest for “r” and lowest for “q”, about 20 percentage points apart.",
    ]
    assert view.ignored == ["idle"]


def test_a_pair_s_extremes_are_named_on_the_right_sides():
    pairs = {"pairs": [["x", "kind"]]}
    report = audit(
        lambda rows: rows["x"] * rows["kind"].map({"p": 1, "q": -2, "r": 3}).astype(float),
        frame(),
        {"pdp": pairs, "ale": pairs},
    )
    (pair,) = surfaces.build(report).major
    for end, level, kind in (("lowest", "−20.0", "“q”"), ("highest", "30.0", "“r”")):
        assert getattr(pair, end) == (level, [("x", "10"), ("kind", kind)])


def crossed(values, model, **data):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.random(2000), "n": rng.choice(values, 2000)})
    config = {"methods": {"ale": {"pairs": [["x", "n"]]}}, "data": data, "output": {"formats": []}}
    return surfaces.build(reportgen.run(config, model=model, data=rows)).major[0]


@pytest.mark.parametrize("values", [[0, 1], [0, 1, 2]])
def test_a_number_with_few_values_interacts_as_a_category_does(values, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    number, category = (
        crossed(values, lambda rows: 100 * rows["x"] * (rows["n"] == 1), **data)
        for data in ({}, {"levels": {"n": values}})
    )
    assert number.largest_common == category.largest_common
    # The interaction is 100 (x − ½) ([n = 1] − its share), and the outer cells are centred on 0.05 and 0.95.
    assert float(number.largest_common.removeprefix("about ")) == pytest.approx(
        45 * (1 - 1 / len(values)), rel=0.07
    )


def test_rounding_errors_are_not_painted_as_an_interaction(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pair = crossed([0, 1], lambda rows: np.exp(rows["x"]) / 3 + 0.7 * rows["n"])
    assert not pair.largest_common and not pair.largest
    assert not pair.chart.panels[0].cells.any()


def test_an_interaction_in_few_rows_is_not_denied(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pair = crossed([0] * 99 + [1], lambda rows: rows["x"] * (1 + 0.03 * rows["n"]))
    assert not pair.largest_common
    assert float(pair.largest.removeprefix("about ")) == pytest.approx(0.03 * 0.45, rel=0.2)


def test_cells_with_no_row_are_masked():
    copies = frame().assign(copy=lambda rows: rows["idle"])
    report = audit(lambda rows: rows["idle"] * rows["copy"], copies, {"ale": {"pairs": [["idle", "copy"]]}})
    drawn = surfaces.build(report).major[0].chart.panels[0]
    np.testing.assert_array_equal(np.isfinite(drawn.cells), np.eye(10, dtype=bool))


def test_a_cell_that_holds_nobody_leads_no_sentence():
    rows = frame().assign(kind=lambda rows: rows["kind"].where(rows["x"] < 8, "p"))
    report = audit(lambda rows: rows["x"] * (rows["kind"] == "r"), rows, {"pdp": {"pairs": [["x", "kind"]]}})
    assert surfaces.build(report).major[0].highest[0] == "7.00"


@pytest.mark.parametrize("method", ["pdp", "ice", "ale"])
def test_every_class_is_described_by_its_name(method):
    def model(rows):
        return np.c_[0.1 + 0.05 * rows["x"], 0.7 - 0.05 * rows["x"], np.full(len(rows), 0.2)]

    settings = {"model": {"task": "multiclass", "classes": [1, 2, 3]}, "data": {"class_names": {"3": "rest"}}}
    (panel,) = effects.build(audit(model, frame(), {method: {}}, **settings)).major
    text = panel.description.sentence.replace("\u00a0", " ")
    assert "of “1” rises by about 50 percentage points from 0 to 10." in text
    assert "of “2” falls by about 50 percentage points from 0 to 10." in text
    assert text.endswith("The feature makes almost no difference to “rest”.")


def test_an_ale_beyond_a_probability_s_range_is_explained_and_not_gone_by():
    rng = np.random.default_rng(0)
    a = rng.random(3000)
    rows = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.01, 3000)})

    def model(rows):
        return 0.05 + 0.9 * (rows["a"] > rows["b"])

    settings = {"task": "binary", "classes": [0, 1]}
    report = audit(model, rows, {"pdp": {"pairs": []}, "ale": {"pairs": []}}, model=settings)
    assert report.metrics["ale.range.a"].value > 1
    view = effects.build(report)
    (described,) = (panel.description for panel in view.major if panel.description.feature == "a")
    assert (described.source, view.has_crosses) == ("PDP", True)
    assert re.match("Use the PDP: .* more than a probability can move", described.remarks[0])


@pytest.mark.parametrize("rate", [0.02, 0.03, 0.035, 0.04, 0.05])
@pytest.mark.parametrize("points", [20, 35, 50])
def test_a_smooth_exponential_has_no_plateau(rate, points):
    values = np.linspace(29.5, 70.4, points).round(1)
    heights = 0.37 * np.exp(rate * (values - 50))
    assert "little" not in sentence(heights, values.tolist(), share=norm.pdf(values, 50, 10))
