"""LightGBM: text files, boosters and the scikit-learn wrappers."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.model import ModelSource, Task
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.errors import ModelError
from reportgen.extras import import_extra
from reportgen.limits import MAX_LEVELS
from reportgen.models.links import AddOffset, add_to_log_odds
from reportgen.models.predictor import Link, Predictor, Quantile, classifier_task

_MEAN_OBJECTIVES = ("regression", "poisson", "gamma", "tweedie")


def read(path: Path, source: ModelSource) -> Predictor:
    lightgbm = import_extra("lightgbm", "lightgbm", f"Loading {path.name}")
    text = path.read_text(encoding="utf-8-sig")
    # LightGBM aborts the process on a file that is cut short, and without the last line it loses the levels.
    whole = re.search(
        r"\nend of parameters\s+pandas_categorical:(null|\[.*\])\s*$", text[text.rfind("\nend of") :]
    )
    from_command_line = text.endswith("\nend of parameters\n")
    if not text.startswith("tree\n") or not (whole or from_command_line):
        raise ValueError("It does not begin and end as a file from Booster.save_model does")
    return adapt(lightgbm.Booster(model_str=text))


def adapt(model: Any) -> Predictor:
    objective = _objective(model)
    inputs = expectations(model)
    return Predictor(
        function=_Call(model, inputs.named),
        kind="LightGBM booster",
        estimator=model,
        expectations=inputs,
        task=_task(objective, model.num_model_per_iteration()),
        gives_probabilities=objective != "multiclassova",
        link=link(model),
        parameters={
            "objective": objective,
            "rounds": max(model.best_iteration, 0) or model.current_iteration(),
        },
        libraries=saved_with(model),
        quantile=quantile(model),
        omits_offset=fitted_with_offset(model),
        add_offset=add_offset(model),
    )


@dataclass(frozen=True)
class _Call:
    booster: Any
    named: bool

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        takes_frame = self.named or self.booster.pandas_categorical
        rows = frame if takes_frame else frame.to_numpy(float, na_value=np.nan)
        return np.asarray(self.booster.predict(rows))


def _task(objective: str, classes: int) -> Task | None:
    if objective in ("binary", "multiclass", "multiclassova"):
        return classifier_task(classes)
    return None if objective in ("cross_entropy", "custom") else "regression"


def _objective(model: Any) -> str:
    return _header(getattr(model, "booster_", model)).get("objective", "custom").split()[0]


def link(model: Any) -> Link | None:
    objective = _objective(model)
    if objective in ("poisson", "gamma", "tweedie"):
        return "log"
    if objective in ("binary", "cross_entropy"):
        return "logit"
    unknown = objective.startswith(("multiclass", "cross_entropy", "custom")) or _is_squared(model)
    return None if unknown else "identity"


def _is_squared(model: Any) -> bool:
    """Whether it was fitted to the target's square root, with `reg_sqrt`."""
    return "sqrt" in _header(getattr(model, "booster_", model)).get("objective", "").split()


def _first_tree(model: Any) -> dict[str, str]:
    """The first value of each field of the first tree, and the parameters of the fit."""
    text = getattr(model, "booster_", model).model_to_string(num_iteration=1)
    fields = re.findall(r"^(\w+)=(\S*)", text, re.M) + re.findall(r"^\[(\w+): (.*)\]$", text, re.M)
    return dict(reversed(fields))


def quantile(model: Any) -> Quantile | None:
    objective = _objective(model)
    if objective == "quantile":
        alpha = _first_tree(model).get("alpha")
        return None if alpha is None else float(alpha)
    if objective == "regression_l1":
        return 0.5
    return "mean" if objective in _MEAN_OBJECTIVES and not _is_squared(model) else None


def add_offset(model: Any) -> AddOffset | None:
    """A classifier multiplies its raw score, with any `init_score`, by its `sigmoid` parameter."""
    if _objective(model) != "binary":
        return None
    return partial(add_to_log_odds, slope=float(_first_tree(model).get("sigmoid", 1)))


def fitted_with_offset(model: Any) -> bool | None:
    """LightGBM adds the average to its first tree unless it has an `init_score`, and then resets the tree's
    shrinkage to 1. It also skips an average of exactly 0, as for two classes of equal size."""
    tree, objective = _first_tree(model), _objective(model)
    if (tree.get("boosting"), tree.get("boost_from_average")) != ("gbdt", "1"):
        return None
    if not tree.get("internal_value") or tree["learning_rate"] == "1":
        return None
    if tree["shrinkage"] == "1":
        return False
    even_odds = np.isclose(4 * float(tree["internal_weight"]), float(tree["internal_count"]), rtol=1e-5)
    if objective in ("binary", "cross_entropy") and (even_odds or tree.get("scale_pos_weight") != "1"):
        return None
    from_zero = abs(float(tree["internal_value"])) < 1e-9
    return True if objective in (*_MEAN_OBJECTIVES, "binary", "cross_entropy") and not from_zero else None


def classifier_returns(wrapper: Any) -> str:
    """What the wrapper's `predict_proba` gives: under a custom loss, the raw scores."""
    return "scores" if _objective(wrapper) in ("custom", "multiclassova") else "probabilities"


def saved_with(model: Any) -> dict[str, str | None]:
    return {"lightgbm": None}


def expectations(model: Any) -> Expectations:
    booster = getattr(model, "booster_", model)
    names = booster.feature_name()
    categories = _integer_categories(booster) | _pandas_categories(booster)
    columns = tuple(
        replace(categories.get(i, ExpectedColumn("", "number")), name=name) for i, name in enumerate(names)
    )
    named = names != [f"Column_{i}" for i in range(len(names))]
    return Expectations(columns, named, underscored=named)


def _header(booster: Any) -> dict[str, str]:
    lines = booster.model_to_string(num_iteration=1).partition("\n\n")[0].splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line)


def _integer_categories(booster: Any) -> dict[int, ExpectedColumn]:
    """The columns whose whole numbers LightGBM took as categories, by position. -1 is "missing"."""
    seen = _header(booster)["feature_infos"].split()
    codes = {i: sorted(map(int, info.split(":"))) for i, info in enumerate(seen) if info[0] not in "[n"}
    return {
        i: ExpectedColumn.with_levels("", (code for code in listed if code >= 0))
        for i, listed in codes.items()
        # Past this the data may hold more levels than can be explained.
        if len(listed) <= MAX_LEVELS // 2
    }


def _pandas_categories(booster: Any) -> dict[int, ExpectedColumn]:
    """The columns that were pandas categories, by position.

    LightGBM keeps their lists of levels in order but not their positions, and does not count an ordered
    one as categorical. The codes that it saw in each column settle which can be which.
    """
    lists = booster.pandas_categorical or []
    if not lists:
        return {}
    seen = _header(booster)["feature_infos"].split()
    found = re.search(r"\[categorical_feature: ([\d,]*)\]", booster.model_to_string(num_iteration=1))
    declared = {int(position) for position in re.findall(r"\d+", found[1] if found else "")}
    fits = [
        [_match_score(info, len(levels), i in declared) for i, info in enumerate(seen)] for levels in lists
    ]
    positions = _best_in_order(np.array(fits))
    if positions is None:
        raise ModelError(
            "This LightGBM model does not say which of its columns were ordered categories, and more than "
            "one could be. Set model.callable to a function that sets each column's categories and predicts."
        )
    return {
        i: replace(ExpectedColumn.with_levels("", levels, "category"), ordered=i not in declared)
        for i, levels in zip(positions, lists, strict=True)
    }


def _match_score(seen: str, levels: int, declared: bool) -> float:
    """How well a column suits a list of this many levels; minus infinity if it cannot hold their codes.

    `seen` is "[min:max]" for a numeric column, codes such as "-1:0:2" for a categorical one (-1 is
    "missing"), and "none" for a constant one.
    """
    if seen == "none":
        return 3 if declared else 0
    codes = [float(code) for code in seen.strip("[]").split(":")]
    lowest = 0 if seen.startswith("[") else -1
    if not all(code.is_integer() and lowest <= code < levels for code in codes):
        return -np.inf
    return (3 if declared else 1) + (max(codes) == levels - 1)


def _best_in_order(fits: np.ndarray) -> tuple[int, ...] | None:
    """Rising columns, one for each row of `fits` (lists, columns), with the best total; None for a tie."""
    # For the lists placed so far in the first j columns: the best total, and up to two ways of reaching it.
    best: list[tuple[float, list[tuple[int, ...]]]] = [(0.0, [()])] * (fits.shape[1] + 1)
    for row in fits:
        extended: list[tuple[float, list[tuple[int, ...]]]] = [(-np.inf, [])]
        for column, fit in enumerate(row):
            options = [extended[-1], (best[column][0] + fit, [(*way, column) for way in best[column][1]])]
            top = max(total for total, _ in options)
            extended.append((top, [way for total, ways in options if total == top for way in ways][:2]))
        best = extended
    total, ways = best[-1]
    return ways[0] if len(ways) == 1 and total > -np.inf else None
