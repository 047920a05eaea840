"""How large a miss must be for a finding, and how large for a serious one."""

from collections.abc import Mapping
from typing import Any

from reportgen.methods.backtest import RED
from reportgen.stats.experience import further_off

# The fall in each score that is large enough to matter. Three times it is grave.
MATERIAL_FALL = {"roc_auc": 0.03, "accuracy": 0.03, "balanced_accuracy": 0.03, "gini": 0.06, "ks": 0.06}
MATERIAL_FALL |= {"lorenz_gini": 0.06, "r2": 0.05, "d2_pinball": 0.05}
# The factor by which the A/E ratio must have moved away from 1, and by which a grade must be off.
MATERIAL_MOVE, MATERIAL_EXCESS, GRAVE_EXCESS = 1.15, 1.2, 1.5
# Grades that are each a little too hopeful can all pass alone, so the whole scale has a bar of its own.
SCALE_EXCESS = 1.1
# A well fitted model of a quantile often has 1.3 times the breaches that it should, so it is allowed more.
MATERIAL_BREACHES = 1.5


def is_underestimated(grade: Mapping[str, Any]) -> bool:
    """Whether a row of `backtest.grades` has far more events than predicted, beyond chance."""
    if grade.get("adjusted_p_value") is None or not grade["adjusted_p_value"] < RED:
        return False
    return not grade["expected"] or grade["ratio"].value >= MATERIAL_EXCESS


def material_move(quantile: float | None) -> float:
    return MATERIAL_BREACHES if quantile else MATERIAL_MOVE


def is_decay(row: Mapping[str, Any], quantile: float | None) -> bool:
    """Whether a row of `backtest.trend` is worse beyond chance, and by enough to matter."""
    if not row["worse"]:
        return False
    if row["measure"] == "actual_over_expected":
        return further_off(row["before"], row["after"]) >= material_move(quantile)
    return row["measure"] == "mean_error" or -row["change"].value >= MATERIAL_FALL[row["measure"]]
