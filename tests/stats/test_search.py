"""The segment search against a loop over every segment, with a score that no method uses."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from reportgen.stats.bands import cut, levels
from reportgen.stats.search import Objective, Search

FEWEST = 15


def squared_error_removed(count, total):
    return total**2 / count


@pytest.mark.parametrize("seed", range(3))
def test_the_best_condition_and_the_best_pair_are_those_of_a_naive_loop(seed):
    rng = np.random.default_rng(seed)
    age = np.where(rng.random(400) < 0.1, np.nan, rng.integers(20, 70, 400))
    columns = {
        "age": cut(age, [30, 40, 55]),
        "town": levels(pd.Series(rng.choice([*"abcd"], 400))),
        "children": levels(pd.Series(rng.integers(0, 3, 400))),
    }
    residual, rows = rng.normal(size=400), np.arange(0, 400, 2)
    search = Search(columns, {"age", "children"})

    def naive(segment):
        inside = [row for row in rows if all(part.bands[columns[part.column].codes[row]] for part in segment)]
        return residual[inside].sum() ** 2 / len(inside) if FEWEST <= len(inside) < len(rows) else -np.inf

    objective = Objective([residual], squared_error_removed, FEWEST)
    singles = search.best_conditions(rows, objective)
    for match, conditions in zip(singles, search.conditions.values(), strict=True):
        assert match.segment == max(product(conditions), key=naive)
        assert match.score == pytest.approx(naive(match.segment))
    pairs = [pair for two in combinations(search.conditions.values(), 2) for pair in product(*two)]
    best = search.best_pair(rows, objective, singles)
    assert best.segment == max(pairs, key=naive)
    assert best.sums == pytest.approx([residual[rows][search.holds(best.segment, rows)].sum()])


def test_a_column_without_a_large_enough_segment_is_ruled_out():
    search, rows = Search({"town": levels(pd.Series([*"aabb"]))}, set()), np.arange(4)
    objective = Objective([np.ones(4)], squared_error_removed, 3)
    singles = search.best_conditions(rows, objective)
    assert [match.score for match in singles] == [-np.inf]
    assert search.best_pair(rows, objective, singles) is None
