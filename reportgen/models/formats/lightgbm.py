"""LightGBM: text files, boosters and the scikit-learn wrappers."""

import re
from dataclasses import replace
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
from reportgen.models.links import Link, add_to_log_odds
from reportgen.models.predictor import Objective, Predictor, classifier_task

_DEVIANCES = ("poisson", "gamma", "tweedie")
_LOG_LOSSES = ("binary", "cross_entropy")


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
    loss, fitted_to, inputs = _loss(_fields(model)), objective(model), expectations(model)
    rounds = max(model.best_iteration, 0) or model.current_iteration()
    return Predictor(
        function=partial(_predict, model, inputs.named),
        kind="LightGBM booster",
        estimator=model,
        expectations=inputs,
        task=_task(loss, model.num_model_per_iteration()),
        gives_probabilities=loss != "multiclassova",
        link=fitted_to.link,
        parameters={"objective": loss, "rounds": rounds},
        libraries={"lightgbm": None},
        quantile=fitted_to.quantile,
        omits_offset=fitted_to.omits_offset,
        add_offset=fitted_to.add_offset,
    )


def _predict(booster: Any, named: bool, frame: pd.DataFrame) -> np.ndarray:
    rows = frame if named or booster.pandas_categorical else frame.to_numpy(float, na_value=np.nan)
    return np.asarray(booster.predict(rows))


def _task(loss: str, classes: int) -> Task | None:
    if loss in ("binary", "multiclass", "multiclassova"):
        return classifier_task(classes)
    return None if loss in ("cross_entropy", "custom") else "regression"


def _fields(model: Any) -> dict[str, str]:
    """The fields of the header and of the first tree, and the parameters of the fit as "[name]"."""
    text = getattr(model, "booster_", model).model_to_string(num_iteration=1)
    parameters = {f"[{name}]": value for name, value in re.findall(r"^\[(\w+): (.*)\]$", text, re.M)}
    return parameters | dict(reversed(re.findall(r"^(\w+)=(.*)$", text, re.M)))


def _loss(fields: dict[str, str]) -> str:
    return fields.get("objective", "custom").split()[0]


def objective(model: Any) -> Objective:
    fields = _fields(model)
    loss, known = _loss(fields), partial(Objective, omits_offset=_fitted_with_offset(fields))
    if loss in _DEVIANCES:
        return known("log", "mean")
    if loss == "binary":
        # A classifier multiplies its raw score, with any `init_score`, by its `sigmoid` parameter.
        return known("logit", add_offset=partial(add_to_log_odds, slope=float(fields.get("[sigmoid]", 1))))
    if loss == "cross_entropy":
        return known("logit")
    if loss in ("custom", "multiclassova"):
        return known(returns="scores")
    if loss in ("multiclass", "cross_entropy_lambda"):
        return known()
    # With `reg_sqrt` it was fitted to the target's square root, which keeps a quantile but not a mean.
    is_squared = "sqrt" in fields["objective"].split()
    link: Link | None = None if is_squared else "identity"
    if loss == "quantile" and "[alpha]" in fields:
        return known(link, float(fields["[alpha]"]))
    if loss == "regression_l1":
        return known(link, 0.5)
    return known(link, "mean" if loss == "regression" and not is_squared else None)


def _fitted_with_offset(fields: dict[str, str]) -> bool | None:
    """LightGBM adds the average to its first tree unless it has an `init_score`, and then resets the tree's
    shrinkage to 1. It also skips an average of exactly 0, as for two classes of equal size."""
    if (fields.get("[boosting]"), fields.get("[boost_from_average]")) != ("gbdt", "1"):
        return None
    if not fields.get("internal_value") or fields["[learning_rate]"] == "1":
        return None
    if fields["shrinkage"] == "1":
        return False
    root = {name: float(fields[f"internal_{name}"].split()[0]) for name in ("weight", "count", "value")}
    loss, even_odds = _loss(fields), np.isclose(4 * root["weight"], root["count"], rtol=1e-5)
    if loss in _LOG_LOSSES and (even_odds or fields.get("[scale_pos_weight]") != "1"):
        return None
    from_zero = abs(root["value"]) < 1e-9
    return True if loss in ("regression", *_DEVIANCES, *_LOG_LOSSES) and not from_zero else None


def expectations(model: Any) -> Expectations:
    booster = getattr(model, "booster_", model)
    names = booster.feature_name()
    categories = _integer_categories(booster) | _pandas_categories(booster)
    columns = tuple(
        replace(categories.get(i, ExpectedColumn("", "number")), name=name) for i, name in enumerate(names)
    )
    named = names != [f"Column_{i}" for i in range(len(names))]
    return Expectations(columns, named, underscored=named)


def _integer_categories(booster: Any) -> dict[int, ExpectedColumn]:
    """The columns whose whole numbers LightGBM took as categories, by position. -1 is "missing"."""
    seen = _fields(booster)["feature_infos"].split()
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
    fields = _fields(booster)
    seen = fields["feature_infos"].split()
    declared = {int(part) for part in fields.get("[categorical_feature]", "").split(",") if part.isdigit()}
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
            options = [extended[-1], (best[column][0] + fit, [(*path, column) for path in best[column][1]])]
            top = max(total for total, _ in options)
            extended.append((top, [path for total, paths in options if total == top for path in paths][:2]))
        best = extended
    total, paths = best[-1]
    return paths[0] if len(paths) == 1 and total > -np.inf else None
