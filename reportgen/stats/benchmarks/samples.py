"""Which columns the benchmarks may use, and the bounded samples on which they are fitted and compared."""

from collections.abc import Iterable

import numpy as np

from reportgen.contract.declaration import Rows
from reportgen.data.dataset import Dataset
from reportgen.stats.context import Context
from reportgen.stats.sensitive_columns import sensitive_name

MOST_INPUTS = 100
# A sample has at most this many rows times inputs, and rows times classes.
MOST_CELLS, MOST_PREDICTIONS = 2_000_000, 150_000


def are_inputs_known(audit: Context) -> bool:
    """Whether the model or the config lists the inputs. If not, any column without a role may be one."""
    return bool(audit.config.data.features or audit.model.expectations.columns)


def is_stated_protected(audit: Context, name: str) -> bool:
    """Whether the column is an attribute of `fairness`, or one that a rule wants unused."""
    groups = getattr(audit.config.chosen_methods.get("fairness"), "groups", ())
    return _folded([name]) <= _folded([*groups, *(rule.unused for rule in audit.config.policy)])


def protected_among(audit: Context, names: Iterable[str]) -> list[str]:
    """Those that the config treats as protected, or that have a sensitive name."""
    return [
        name
        for name in names
        if is_stated_protected(audit, name) or sensitive_name(name) not in (None, "age")
    ]


def _folded(names: Iterable[object]) -> set[str]:
    return {str(name).strip().casefold() for name in names if name}


def permitted_inputs(audit: Context) -> list[str]:
    """The model's own inputs, without those that identify rows or that have a role in the prediction."""
    config, model = audit.config, audit.model
    roles = config.data.id, config.data.cluster, config.data.exposure, config.data.target
    barred = {*roles, model.offset, config.model.column, config.challenger and config.challenger.column}
    protected = set(protected_among(audit, audit.data.features))
    unused = set(model.description.get("unused_columns", ()))
    # A known input that the model makes no use of stays, since that may be the very fault.
    barred |= protected & unused if are_inputs_known(audit) else protected | unused
    folded = _folded(barred)
    return sorted(
        name
        for name, feature in audit.data.features.items()
        if not feature.identifying and name.strip().casefold() not in folded
    )


def sample_size(audit: Context, data: Dataset, rows: Rows) -> int:
    if rows == "all":
        return len(data.labelled)
    inputs = min(max(len(data.features), 1), MOST_INPUTS)
    return min(len(data.labelled), rows, MOST_CELLS // inputs, MOST_PREDICTIONS // len(audit.model.outputs))


def seconds_for_row(audit: Context) -> float:
    """Roughly how long fitting both benchmarks takes for each row. Predicting takes a quarter of that."""
    return 1e-6 * (15 + min(len(audit.data.features), MOST_INPUTS)) * len(audit.model.outputs)


def outcome_kinds(audit: Context, target: np.ndarray) -> np.ndarray:
    """A code for each row's class. For an amount that is mostly zero, whether it is; otherwise always 0."""
    if audit.model.task != "regression":
        return target.astype(np.intp)
    return ((target != 0) & ((target == 0).mean() > 0.5)).astype(np.intp)


def draw(audit: Context, data: Dataset, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The positions of a sample of the labelled rows, and how many rows each of them stands for.

    Up to half of the sample is shared equally among the kinds of outcome, so that a rare one keeps its rows.
    """
    labelled, size = data.labelled, sample_size(audit, data, rows)
    if size == len(labelled):
        return labelled, np.ones(size)
    assert data.target is not None
    _, kind, available = np.unique(
        outcome_kinds(audit, data.target[labelled]), return_inverse=True, return_counts=True
    )
    assured = np.minimum(available, max(size // (2 * len(available)), 1))
    spare = available - assured
    taken = assured + spare * max(size - assured.sum(), 0) // max(spare.sum(), 1)
    shuffled = audit.rng("benchmark rows").permutation(len(labelled))
    by_kind = shuffled[np.argsort(kind[shuffled], kind="stable")]
    starts = available.cumsum() - available
    chosen = np.sort(
        np.concatenate([by_kind[start:][:count] for start, count in zip(starts, taken, strict=True)])
    )
    return labelled[chosen], (available / taken)[kind[chosen]]
