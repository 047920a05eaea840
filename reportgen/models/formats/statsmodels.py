"""Fitted statsmodels results, from a formula or from a matrix."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.model import Task
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.errors import ModelError
from reportgen.models.predictor import Predictor, class_names, classifier_task

# In a formula: a quoted column; any other quoted text; or a name that is no function, module or keyword.
_MENTION = re.compile(
    r"""Q\(\s*(['"])(?P<quoted>.*?)\1|`(?P<ticked>.*?)`|'.*?'|".*?"|(?<![\w.])(?P<bare>\w+)\b(?!\s*(\(|=[^=]))"""
)


@dataclass(frozen=True)
class _Call:
    results: Any
    from_formula: bool
    # Where a matrix had its column of ones.
    constant: int | None
    # A formula's two-level outcome is predicted as the probability of its first level.
    first_of_two: bool

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        rows: Any
        if not self.from_formula:
            rows = frame.to_numpy(dtype=float, na_value=np.nan)
            rows = rows if self.constant is None else np.insert(rows, self.constant, 1.0, axis=1)
        else:
            # A formula refuses a pandas category whose levels are not exactly the ones that it was fitted on.
            plain = dict.fromkeys(frame.select_dtypes("category"), object)
            rows = frame.astype(plain).reset_index(drop=True)
        values = np.asarray(self.results.predict(rows))
        return 1 - values if self.first_of_two else values


def adapt(results: Any) -> Predictor:
    if not hasattr(results, "params"):
        raise ModelError(
            f"This {type(results).__name__} is not fitted. Save the results that its fit() returns."
        )
    model = results.model
    formula = getattr(model, "formula", None)
    inputs, constant = (_formula_inputs(model), None) if formula else _matrix_inputs(results)
    task, classes = _outcome(model)
    family = getattr(model, "family", None)
    settings = {"formula": formula, "family": family and type(family).__name__}
    settings["link"] = family and type(family.link).__name__
    return Predictor(
        function=_Call(results, bool(formula), constant, task == "binary" and _is_two_columns(model)),
        kind=f"statsmodels {type(model).__name__}",
        expectations=inputs,
        task=task,
        classes=classes,
        parameters={name: value for name, value in settings.items() if value},
        libraries={"statsmodels": None},
        omits_offset=_has_offset(model),
        derived_outcome=_derived_outcome(str(formula)) if formula and task == "regression" else None,
    )


def _derived_outcome(formula: str) -> tuple[str, frozenset[str]] | None:
    outcome = formula.partition("~")[0].strip()
    is_column = re.fullmatch(r"""\w+|`[^`]*`|Q\(\s*(['"])[^'"]*\1\s*\)""", outcome)
    return None if is_column else (outcome, _mentioned(outcome))


def _mentioned(terms: str) -> frozenset[str]:
    return frozenset(
        found["quoted"] or found["ticked"] or found["bare"] for found in _MENTION.finditer(terms)
    )


def _has_offset(model: Any) -> bool:
    given = any(getattr(model, name, None) is not None for name in ("offset", "exposure"))
    return given or any(getattr(model, flag, False) for flag in ("_has_offset", "_has_exposure"))


def _is_two_columns(model: Any) -> bool:
    names = getattr(model, "endog_names", None)
    return isinstance(names, list) and len(names) == 2


def _outcome(model: Any) -> tuple[Task | None, tuple[str, ...] | None]:
    kinds = {base.__name__ for base in type(model).__mro__}
    if "MultinomialModel" in kinds:
        labels = [re.sub(r"^(-?\d+)\.0$|^.*\[(.*)\]$", r"\1\2", name) for name in model._ynames_map.values()]
        return classifier_task(len(labels)), tuple(labels)
    if "OrderedModel" in kinds:
        return classifier_task(len(model.labels)), class_names(model.labels)
    if "BinaryModel" not in kinds and type(getattr(model, "family", None)).__name__ != "Binomial":
        return "regression", None
    if _is_two_columns(model):
        levels = [re.fullmatch(r".*?\[(.*)\]", name) for name in model.endog_names]
        if all(levels):
            return "binary", tuple(level[1] for level in levels if level)
        return None, None  # counts of successes and failures
    shares = model.endog is not None and not np.isin(model.endog, (0, 1)).all()
    return None if shares else "binary", None


def _matrix_inputs(results: Any) -> tuple[Expectations, int | None]:
    model = results.model
    # `remove_data` takes the names with it, unless something has asked for them before.
    ones = model.data.const_idx
    numbered = ("const" if i == ones else f"x{i}" for i in range(len(results.params)))
    # Some models list parameters of their own, such as a dispersion, after the columns.
    names = [str(name) for name in model.exog_names or numbered]
    names = names[: len(names) - getattr(model, "k_extra", 0)]
    named = isinstance(model.data.orig_exog, pd.DataFrame | pd.Series) or not all(
        re.fullmatch(r"const|x\d+", name) for name in names
    )
    constant = next((i for i, name in enumerate(names) if name.lower() in ("const", "intercept")), None)
    columns = tuple(ExpectedColumn(name, "number") for i, name in enumerate(names) if i != constant)
    return Expectations(columns, named), constant


def _formula_inputs(model: Any) -> Expectations:
    terms = str(model.formula).partition("~")[2]
    mentioned = _mentioned(terms)
    fitted_on = pd.DataFrame(model.data.frame)
    return Expectations(tuple(_column(fitted_on[name], terms) for name in fitted_on if name in mentioned))


def _column(fitted: pd.Series, terms: str) -> ExpectedColumn:
    name = str(fitted.name)
    coded = re.search(rf"""\bC\(\s*(Q\(\s*['"]|`)?{re.escape(name)}(['"]\s*\)|`)?\s*[,)]""", terms)
    if fitted.dtype.kind in "iuf" and not coded:
        return ExpectedColumn(name, "number")
    if fitted.dtype.kind == "M":
        return ExpectedColumn(name, "date")
    levels = pd.Categorical(fitted)
    return replace(ExpectedColumn.with_levels(name, levels.categories), ordered=bool(levels.ordered))
