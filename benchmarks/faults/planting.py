"""Each kind of fault, planted at a given strength. KINDS lists the strengths, the weakest first."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn import ensemble, tree

from benchmarks.faults.cases import Case

Plant = Callable[[Case, Any, Generator], Case]
KINDS: dict[str, tuple[Plant, tuple[Any, ...], str]] = {}


def kind(unit: str, *strengths: Any) -> Callable[[Plant], Plant]:
    def register(plant: Plant) -> Plant:
        KINDS[plant.__name__] = (plant, strengths, unit)
        return plant

    return register


def _high(case: Case, rows: pd.DataFrame) -> pd.Series:
    """The rows of the last class, or of the top third of the target."""
    y = case.train["y"]
    return rows["y"] > y.quantile(2 / 3) if case.data_set.task == "regression" else rows["y"] == y.max()


def on_link_scale(case: Case, size: float) -> float:
    """A size in the target's standard deviations, or what it comes to in log-odds."""
    return size if case.data_set.task == "regression" else 2.5 * size


@kind("{}, fully grown", "a forest", "extra trees", "one tree")
def overfit(case: Case, learner: str, rng: Generator) -> Case:
    module, name = {"a forest": (ensemble, "RandomForest"), "extra trees": (ensemble, "ExtraTrees")}.get(
        learner, (tree, "DecisionTree")
    )
    build = getattr(module, name + ("Regressor" if case.data_set.task == "regression" else "Classifier"))
    return case.fitted(build(random_state=0, **({"n_estimators": 40} if module is ensemble else {})))


@kind("{}", "a value's presence", "one level", "a noisy copy")
def target_leak(case: Case, form: str, rng: Generator) -> Case:
    def later(rows: pd.DataFrame) -> Any:
        if form == "a noisy copy":
            return rows["y"] + 0.1 * rows["y"].std() * rng.normal(size=len(rows))
        told = _high(case, rows) & (rng.random(len(rows)) < 0.5)
        if form == "one level":
            return np.where(told, "referred", rng.choice(["open", "closed"], len(rows)))
        return np.where(told, rng.normal(size=len(rows)), np.nan)

    return case.with_column("follow_up", later, is_input=True)


@kind("{:.0%} of the ids", 0.05, 0.2, 0.5)
def shared_ids(case: Case, share: float, rng: Generator) -> Case:
    train = case.train.assign(customer=np.arange(len(case.train)))
    own = np.arange(len(case.test))
    ids = np.where(rng.random(len(own)) < share, own, own + 10**6)
    return replace(case, train=train, test=case.test.assign(customer=ids), data_keys={"id": "customer"})


@kind("odds or level times {}", 1.5, 2, 3)
def miscalibrated(case: Case, times: float, rng: Generator) -> Case:
    if case.data_set.task == "regression":
        return replace(case, model=lambda rows: times * case.predict(rows))
    return case.shifted(lambda rows: np.log(times))


@kind("rate or mean divided by {}", 1.5, 2, 3)
def target_drift(case: Case, times: float, rng: Generator) -> Case:
    if case.data_set.task == "regression":
        return replace(case, test=case.test.assign(y=case.test["y"] / times))
    high = _high(case, case.test)
    kept = (1 - high.mean()) / (times - high.mean())
    return replace(case, test=case.test[~high | (rng.random(len(high)) < kept)])


@kind("off by {} SD in a fifth of the rows", 0.4, 0.7, 1.0)
def biased_segment(case: Case, size: float, rng: Generator) -> Case:
    name = case.data_set.column
    edge = case.train[name].quantile(0.2)
    return case.shifted(lambda rows: on_link_scale(case, size) * (rows[name] <= edge), name)


@kind("{:.0%} of late outcomes unrelated", 0.5, 0.75, 1.0)
def performance_decay(case: Case, share: float, rng: Generator) -> Case:
    days, y = rng.integers(0, 720, len(case.test)), case.test["y"].to_numpy()
    y = np.where((days >= 360) & (rng.random(len(y)) < share), rng.permutation(y), y)
    test = case.test.assign(y=y, scored=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    return replace(case, test=test, data_keys={"timestamp": "scored"})


@kind("a jump of {} SD in 3% of the rows", 0.8, 1.2, 2)
def cliff(case: Case, size: float, rng: Generator) -> Case:
    name = case.data_set.column
    low, high = case.train[name].quantile([0.4, 0.43], interpolation="nearest")
    return case.shifted(lambda rows: on_link_scale(case, size) * rows[name].between(low, high), name)


@kind("ripples of {} SD", 0.4, 0.7, 1.2)
def fragile(case: Case, size: float, rng: Generator) -> Case:
    name = case.data_set.column
    spread = case.train[name].std()
    # The square keeps the ripples from falling in step with a column of whole numbers.
    return case.shifted(
        lambda rows: on_link_scale(case, size) * np.sin((100 + rows[name].fillna(0) / spread * 97) ** 2), name
    )


@kind("a blank adds {} SD", 1.5, 2.5, 4)
def risky_missing(case: Case, size: float, rng: Generator) -> Case:
    name = case.data_set.column
    return case.shifted(lambda rows: on_link_scale(case, size) * rows[name].isna(), name)


@kind("{} SD, a fifth of the range out", 10, 30, 100)
def wild_extrapolation(case: Case, size: float, rng: Generator) -> Case:
    name = case.data_set.column
    low, high = pd.concat([case.train[name], case.test[name]]).agg(["min", "max"])
    return case.shifted(
        lambda rows: size * (5 * (rows[name].fillna(0) - high).clip(lower=0) / (high - low)) ** 2, name
    )


@kind("{:.0%} of a column", 0.01, 0.03, 0.1)
def suspect_values(case: Case, share: float, rng: Generator) -> Case:
    column = case.test[case.data_set.column]
    wrong = [-999, 99999999, column * 1000][rng.integers(3)]
    rows = rng.permutation(len(column)) < round(share * len(column))
    test = case.test.assign(**{case.data_set.column: column.mask(rows, wrong)})
    return replace(case, test=test, blamed=(case.data_set.column,))


@kind("stuck in {:.0%} of the rows", 0.3, 0.6, 1.0)
def feature_drift(case: Case, share: float, rng: Generator) -> Case:
    column = case.test[case.data_set.column]
    stuck = column.mask(rng.random(len(column)) < share, column.quantile(0.5, interpolation="nearest"))
    return replace(
        case, test=case.test.assign(**{case.data_set.column: stuck}), blamed=(case.data_set.column,)
    )


@kind("joined wrongly in {:.0%} of the rows", 0.4, 0.7, 1.0)
def joint_drift(case: Case, share: float, rng: Generator) -> Case:
    values = case.test[case.data_set.partner].to_numpy().copy()
    moved = rng.random(len(values)) < share
    values[moved] = rng.permutation(values[moved])
    return replace(
        case, test=case.test.assign(**{case.data_set.partner: values}), blamed=(case.data_set.partner,)
    )


@kind("two inputs give {:.0%} of the groups", 0.75, 0.85, 0.95)
def proxy_features(case: Case, right: float, rng: Generator) -> Case:
    numbers = case.train[list(case.inputs)].select_dtypes("number")
    numbers = numbers.loc[:, (numbers > numbers.median()).mean().between(0.25, 0.75)]
    first = case.data_set.column
    second = numbers.corrwith(case.train[first]).abs().idxmin()

    def group(rows: pd.DataFrame) -> Any:
        alike = (rows[first] > case.train[first].median()) == (rows[second] > case.train[second].median())
        return np.where(alike == (rng.random(len(rows)) < right), "a", "b")

    return replace(case.with_column("group", group), groups=("group",), blamed=(first, second))


@kind("{}", "levels only", "a name only", "name and levels")
def sensitive_input(case: Case, form: str, rng: Generator) -> Case:
    name, levels = {
        "levels only": ("field_7", ["Male", "Female"]),
        "a name only": ("applicant_ethnicity", ["A", "B", "C"]),
        "name and levels": ("marital_status", ["married", "single", "divorced"]),
    }[form]
    return case.with_column(name, lambda rows: rng.choice(levels, len(rows)), is_input=True)


@kind("{}", "a counter with gaps", "a counter", "a named id")
def likely_id(case: Case, form: str, rng: Generator) -> Case:
    """The file was sorted by the outcome, more or less, before it was numbered."""
    y = pd.concat([case.train["y"], case.test["y"]], ignore_index=True)
    numbers = (y + y.std() * rng.normal(size=len(y))).rank(method="first").astype(int).to_numpy()
    if form == "a counter with gaps":
        numbers = 3 * numbers + rng.integers(0, 3, len(y))
    parts = iter(np.split(numbers, [len(case.train)]))
    return case.with_column(
        "loan_id" if form == "a named id" else "n", lambda rows: next(parts), is_input=True
    )
