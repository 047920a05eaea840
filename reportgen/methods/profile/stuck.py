"""Whether a column with one value in every row may be a stuck feed, where no measure of drift can tell."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.profile.column_kinds import is_part_of_a_date
from reportgen.plugin import Audit, Dataset, ExpectedColumn

# Fewer rows may share a value by chance.
FEWEST_ROWS = 30
ROWS_TRIED, MOST_LEVELS_TRIED = 50, 10
# The amounts by which a number is moved, as nothing says what its scale is.
STEPS = (1, 10, 1000, 1_000_000)
# An exposure or a weight is stuck if one value has the first share of its rows, and under the second share
# of the reference's.
NEARLY_ALL, FAR_FEWER = 0.95, 0.75
INTERCEPTS = ("const", "constant", "intercept", "(intercept)", "bias")


def is_stuck(audit: Audit, data: Dataset, name: str, expected: ExpectedColumn | None) -> bool:
    """Whether the model responds to a constant input that has no ordinary reason to be constant."""
    if (
        audit.model.recorded
        or len(data) < FEWEST_ROWS
        or name in audit.model.description.get("unused_columns", ())
    ):
        return False
    if (reference := audit.reference) is not None and (
        "drift" in audit.config.chosen_methods or reference.frame[name].nunique(dropna=False) == 1
    ):
        return False
    roles = audit.config.data.exposure, audit.config.model.offset
    if name in roles or name.lower() in INTERCEPTS or is_part_of_a_date(name) or _is_a_dummy(data, name):
        return False
    others = other_values(data.frame[name], data.features[name].is_numeric, expected)
    return others is None or _responds(audit, data.frame.head(ROWS_TRIED), name, others)


def stuck_roles(audit: Audit) -> dict[str, dict[str, float | None]]:
    """For an "exposure" or a "weight" that may be stuck: its commonest value's share, here and in the
    reference. With no reference only an exposure counts, as equal weights are ordinary."""
    found: dict[str, dict[str, float | None]] = {}
    for role in ("exposure", "weight"):
        if not getattr(audit.config.data, role) or len(audit.data) < FEWEST_ROWS:
            continue
        values, counts = np.unique(getattr(audit.data, role), return_counts=True)
        share, earlier = float(counts.max() / counts.sum()), getattr(audit.reference, role, None)
        before = None if earlier is None else float(np.mean(earlier == values[counts.argmax()]))
        has_changed = before is not None and share >= NEARLY_ALL and before < FAR_FEWER
        if has_changed or (before is None and share == 1 and role == "exposure"):
            found[role] = {"share": share, "reference_share": before}
    return found


def _is_a_dummy(data: Dataset, name: str) -> bool:
    """Whether it is the 0/1 column of a level that does not occur, beside that of a level that does."""
    stem = name.rpartition("_")[0]
    siblings = (data.frame[other] for other in data.features if other.startswith(f"{stem}_"))
    if not stem or not data.frame[name].isin([0, False]).all():
        return False
    return any(column.isin([0, 1, False, True]).all() and column.astype(bool).any() for column in siblings)


def other_values(column: pd.Series, is_numeric: bool, expected: ExpectedColumn | None) -> list[Any] | None:
    """Values to try in place of the column's own. None where it is not known what else it could hold."""
    if expected is not None and expected.levels:
        return list(expected.levels[:MOST_LEVELS_TRIED])
    if column.dtype.kind == "b":
        return [False, True]
    if not is_numeric:
        return None
    own = np.nan_to_num(column.to_numpy(dtype=float, na_value=0)[0], posinf=0, neginf=0)
    return [0.0, *(own + sign * step for step in STEPS for sign in (1, -1))]


def _responds(audit: Audit, rows: pd.DataFrame, name: str, values: list[Any]) -> bool:
    """A model that fails on another value reads the column too."""
    usual = audit.model.predict(rows)
    for value in values:
        try:
            with np.errstate(all="ignore"):
                column = pd.Series(value, index=rows.index).astype(rows[name].dtype)
                moved = audit.model.predict(rows.assign(**{name: column}))
        except Exception:
            return True
        if not np.allclose(moved, usual, rtol=1e-9, atol=1e-12):
            return True
    return False
