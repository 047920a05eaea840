"""Fitted statsmodels results, from a formula or from a matrix."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.model import Task
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.errors import ModelError
from reportgen.models.links import AddOffset, Link
from reportgen.models.predictor import Fitted, FittedOffset, Predictor, Quantile, class_names, classifier_task

# In a formula: a quoted column; any other quoted text; or a name that is no function, module or keyword.
_MENTION = re.compile(
    r"""Q\(\s*(['"])(?P<quoted>.*?)\1|`(?P<ticked>.*?)`|'.*?'|".*?"|(?<![\w.])(?P<bare>\w+)\b(?!\s*(\(|=[^=]))"""
)

# By the name of a family's link, or of a model's class.
_LINKS: dict[str, Link | None] = {
    **dict.fromkeys(["identity", "RegressionModel", "RLM", "MixedLM"], "identity"),
    **dict.fromkeys(["log", "CountModel"], "log"),
    **dict.fromkeys(["logit", "Logit"], "logit"),
    # The mean of a truncated count is not in proportion to the exponential of its linear predictor.
    **dict.fromkeys(["TruncatedLFGeneric", "_RCensoredGeneric", "HurdleCountModel"]),
}


@dataclass(frozen=True)
class _Call:
    results: Any
    from_formula: bool
    # Where a matrix had its column of ones.
    constant: int | None
    # A formula's two-level outcome is predicted as the probability of its first level.
    first_of_two: bool
    # A matrix's own columns come first, and number this many.
    width: int
    # For each column of a zero-inflated model's second matrix: its place in the frame, or None for ones.
    inflation: tuple[int | None, ...]
    # Whether to give the linear predictor.
    linear: bool = False

    def given(self, frame: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        if not self.from_formula:
            rows = frame.iloc[:, : self.width].to_numpy(dtype=float, na_value=np.nan)
            return rows if self.constant is None else np.insert(rows, self.constant, 1.0, axis=1)
        # A formula refuses a pandas category whose levels are not exactly the ones that it was fitted on.
        plain = dict.fromkeys(frame.select_dtypes("category"), object)
        return frame.astype(plain).reset_index(drop=True)

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        rows = self.given(frame)
        if self.linear:
            return np.asarray(self.results.predict(rows, which="linear"))
        ones = np.ones(len(frame))
        second = [ones if place is None else frame.iloc[:, place].astype(float) for place in self.inflation]
        options = {"exog_infl": np.transpose(second)} if second else {}
        values = np.asarray(self.results.predict(rows, **options))
        return 1 - values if self.first_of_two else values


def adapt(results: Any) -> Predictor:
    if not hasattr(results, "params"):
        raise ModelError(
            f"This {type(results).__name__} is not fitted. Save the results that its fit() returns."
        )
    model = results.model
    if hasattr(model, "k_inflate") and model.exog is None:
        raise ModelError(
            "statsmodels cannot predict from a zero-inflated model that was saved with remove_data."
        )
    formula = getattr(model, "formula", None)
    inputs, constant = (_formula_inputs(model), None) if formula else _matrix_inputs(results)
    width = len(inputs.columns or ())
    inputs, inflation = _with_inflation(model, inputs, constant)
    task, classes = _outcome(model)
    first_of_two = task == "binary" and _is_two_columns(model)
    parts = frozenset(name for name in ("offset", "exposure") if _has(model, name))
    offsets = _training_offsets(model)
    matches = {} if offsets is None else _is_the_exposure(model, offsets)
    like = frozenset(name for name, holds in matches.items() if holds)
    family = getattr(model, "family", None)
    settings = {"formula": formula, "family": family and type(family).__name__}
    settings["link"] = family and type(family.link).__name__
    call = _Call(results, bool(formula), constant, first_of_two, width, inflation)
    add_offset = _offset_adder(model, first_of_two)
    return Predictor(
        function=call,
        kind=f"statsmodels {type(model).__name__}",
        expectations=inputs,
        task=task,
        classes=classes,
        parameters={name: value for name, value in settings.items() if value},
        libraries={"statsmodels": None},
        link=_link(model),
        omits_offset=bool(parts),
        unlike_offset=frozenset(matches) - like,
        fitted_offset=FittedOffset(parts, offsets, like) if parts else None,
        add_offset=add_offset,
        linear=None if add_offset is None else replace(call, linear=True),
        facts={"has_coefficients": True}
        | ({"omits_random_effects": True} if "Mixed" in type(model).__name__ else {}),
        derived_outcome=_derived_outcome(str(formula)) if formula and task == "regression" else None,
        quantile=_quantile(results),
        fitted=Fitted(results, call.given),
    )


def _quantile(results: Any) -> Quantile | None:
    kinds = {base.__name__ for base in type(results.model).__mro__}
    if "QuantReg" in kinds:
        return float(results.q)
    return "mean" if kinds & {"RegressionModel", "GLM", "CountModel", "MixedLM"} else None


def _derived_outcome(formula: str) -> tuple[str, frozenset[str]] | None:
    outcome = formula.partition("~")[0].strip()
    is_column = re.fullmatch(r"""\w+|`[^`]*`|Q\(\s*(['"])[^'"]*\1\s*\)""", outcome)
    return None if is_column else (outcome, _mentioned(outcome))


def _mentioned(terms: str) -> frozenset[str]:
    return frozenset(
        found["quoted"] or found["ticked"] or found["bare"] for found in _MENTION.finditer(terms)
    )


def _has(model: Any, name: str) -> bool:
    """Whether it was fitted with an "offset" or an "exposure"."""
    return getattr(model, name, None) is not None or bool(getattr(model, f"_has_{name}", False))


def _training_offsets(model: Any) -> np.ndarray | None:
    # statsmodels keeps an exposure as its logarithm.
    parts = [part for name in ("offset", "exposure") if (part := getattr(model, name, None)) is not None]
    return np.ravel(sum(np.asarray(part, dtype=float) for part in parts)) if parts else None


def _is_the_exposure(model: Any, offsets: np.ndarray) -> dict[str, bool]:
    """For each numeric column of a formula's training rows: whether its logarithm is the offset."""
    fitted_on = getattr(model.data, "frame", None)
    if not isinstance(fitted_on, pd.DataFrame) or model.data.orig_exog is None:
        return {}
    if len(labels := model.data.row_labels) < len(fitted_on):
        # Rows with a blank were dropped.
        if not fitted_on.index.is_unique:
            return {}
        fitted_on = fitted_on.loc[labels]
    with np.errstate(over="ignore"):
        exposure = np.exp(offsets)
    return {
        str(name): np.allclose(column.to_numpy(dtype=float, na_value=np.nan), exposure, rtol=0.01)
        for name, column in fitted_on.select_dtypes("number").items()
    }


def _offset_adder(model: Any, first_of_two: bool) -> AddOffset | None:
    """A GLM or a binary model holds its link function, which may be a probit or any other."""
    is_binary = any(base.__name__ in ("Logit", "Probit") for base in type(model).__mro__)
    function = model.link if is_binary else getattr(getattr(model, "family", None), "link", None)
    return None if function is None else partial(_add_offset, function, first_of_two)


def _add_offset(function: Any, first_of_two: bool, linear: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    # From the linear predictor, since a probability without its offset may round to 1.
    own = function.inverse(linear + offsets)
    return np.asarray(1 - own if first_of_two else own)


def _link(model: Any) -> Link | None:
    if family := getattr(model, "family", None):
        return _LINKS.get(type(family.link).__name__.lower())
    return next((_LINKS[base.__name__] for base in type(model).__mro__ if base.__name__ in _LINKS), None)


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
    if isinstance(model.data.orig_exog, pd.DataFrame):
        names = [str(name) for name in model.data.orig_exog]
    elif hasattr(model, "k_inflate"):
        names = [name for name in names[model.k_inflate :] if name != "alpha"]
    elif type(model).__name__ == "HurdleCountModel":
        names = [name for name in names if not name.startswith(("zm_", "alpha"))]
    else:
        names = names[: len(names) - getattr(model, "k_extra", 0)]
    named = isinstance(model.data.orig_exog, pd.DataFrame | pd.Series) or not all(
        re.fullmatch(r"const|x\d+", name) for name in names
    )
    constant = next((i for i, name in enumerate(names) if name.lower() in ("const", "intercept")), None)
    columns = tuple(ExpectedColumn(name, "number") for i, name in enumerate(names) if i != constant)
    return Expectations(columns, named), constant


def _with_inflation(
    model: Any, inputs: Expectations, constant: int | None
) -> tuple[Expectations, tuple[int | None, ...]]:
    """The inputs with those that only the zero inflation takes, and the place of each of its columns."""
    if getattr(model, "_no_exog_infl", True):
        return inputs, ()
    columns = list(inputs.columns or ())
    places: list[int | None] = []
    names = (name.removeprefix("inflate_") for name in model.exog_names[: model.k_inflate])
    for position, name in enumerate(names):
        if name.lower() in ("const", "intercept"):
            places.append(None)
        elif re.fullmatch(r"x\d+", name) and not isinstance(model.model_infl.data.orig_exog, pd.DataFrame):
            places.append(_same_column(model, position, constant))
        else:
            if name not in [column.name for column in columns]:
                columns.append(ExpectedColumn(name, "number"))
            places.append([column.name for column in columns].index(name))
    return replace(inputs, columns=tuple(columns)), tuple(places)


def _same_column(model: Any, position: int, constant: int | None) -> int:
    """Which of a matrix's inputs held the same values as an unnamed column of the zero inflation."""
    if model.exog_infl is not None and not getattr(model, "formula", None):
        own = np.delete(model.exog, [] if constant is None else constant, axis=1)
        for place in np.flatnonzero((own == model.exog_infl[:, [position]]).all(axis=0)):
            return int(place)
    raise ModelError(
        "This zero-inflated model does not name the columns of its exog_infl. Set model.callable to a "
        "function that passes them to its predict."
    )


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
