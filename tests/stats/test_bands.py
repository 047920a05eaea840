import numpy as np
import pandas as pd
import pytest

from reportgen.stats.bands import cut, levels, round_edges


@pytest.mark.parametrize("seed", range(20))
def test_bands_are_about_even_and_named_apart_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    values = rng.choice([0, 1, -1e6]) + rng.lognormal(size=2000) * 10.0 ** rng.integers(-5, 9)
    bands = cut(values, round_edges(values, 10))
    assert len(set(bands.names)) == 10
    assert np.abs(bands.totals() - 200).max() <= 52


def test_a_dominant_value_has_its_own_band_and_leaves_the_others_theirs():
    values = np.r_[np.zeros(4800), np.arange(1.0, 201)]
    sizes = cut(values, round_edges(values, 5)).totals()
    assert sizes[0] == 4800
    assert sizes[1:] == pytest.approx([50] * 4, abs=12)


def test_names_say_which_side_a_cut_belongs_to():
    whole = cut(np.array([1, 2, 3, 9, np.nan]), [2, 3, 9])
    assert whole.names == ["under 2", "2", "3 to 8", "9 or more", "(missing)"]
    assert whole.codes.tolist() == [0, 1, 2, 3, 4]
    assert cut(np.array([0.5]), [0.25, 12345.678]).names[1] == "0.25 to under 12,345.678"


def test_the_rarest_levels_are_pooled_apart_from_the_missing():
    bands = levels(pd.Series([*"bbbaaacd", None]), most=3)
    assert dict(zip(bands.names, bands.totals(), strict=True)) == {
        "a": 3,
        "b": 3,
        "(other levels)": 2,
        "(missing)": 1,
    }


def test_levels_keep_their_order_and_cannot_pass_for_blanks():
    assert levels(pd.Series([10, 9, 100])).names == ["9", "10", "100"]
    assert levels(pd.Series(["high", "low", "new"]), order=("low", "high")).names == ["low", "high", "new"]
    assert len(levels(pd.Series(["(missing)", None])).members()) == 2


@pytest.mark.parametrize("others", [[0.0] * 50 + [1.0] * 50, [0.0] * 90 + list(range(1, 12))])
def test_no_band_is_one_rows_own(others):
    values = np.array([-7654.0, *others, 9876.0])
    assert cut(values, round_edges(values, 10)).totals().min() >= 5
