"""The tables of model formats and of libraries. A new one is a module in this folder and a line here.

A format's module has `read(path, source) -> Predictor`. A library's module has
`adapt(model) -> Predictor`, for an object that came out of a pickle or from the caller.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from reportgen.config.model import ModelFormat
from reportgen.errors import ModelError
from reportgen.models.predictor import Predictor


@dataclass(frozen=True)
class Format:
    title: str
    module: str
    suffixes: tuple[str, ...]


FORMATS: dict[ModelFormat, Format] = {
    "joblib": Format("joblib", "pickles", (".joblib", ".jbl")),
    "pickle": Format("pickle", "pickles", (".pkl", ".pickle", ".pck", ".sav", ".p")),
    "skops": Format("skops", "skops", (".skops",)),
    "xgboost": Format("XGBoost", "xgboost", (".json", ".ubj")),
    "lightgbm": Format("LightGBM", "lightgbm", (".txt", ".lgb")),
    "catboost": Format("CatBoost", "catboost", (".cbm",)),
    "onnx": Format("ONNX", "onnx", (".onnx",)),
    "mlflow": Format("MLflow", "mlflow", ()),
}

# Each package whose objects have a module of the same name here.
LIBRARIES = ("xgboost", "lightgbm", "catboost", "statsmodels", "mlflow")


def format_module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def library_of(model: Any) -> str | None:
    """Which of `LIBRARIES` defines the object's class, or one of its bases."""
    packages = (base.__module__.partition(".")[0] for base in type(model).__mro__)
    return next((package for package in packages if package in LIBRARIES), None)


def adapt(model: Any) -> Predictor:
    """Whatever kind of model this object is, as a `Predictor`."""
    if isinstance(model, type):
        raise ModelError(f"The model is the class {model.__name__}, and not a fitted instance of it.")
    if library := library_of(model):
        return format_module(library).adapt(model)
    if any(hasattr(model, method) for method in ("predict", "predict_proba", "decision_function")):
        return format_module("sklearn").adapt(model)
    if callable(model):
        return Predictor(model, "Python callable")
    keys = f" with the keys {', '.join(map(str, list(model)[:8]))}" if isinstance(model, dict) else ""
    raise ModelError(
        f"The model is an object of type {type(model).__name__}{keys}, which cannot predict. Save the "
        "fitted model by itself, or name a function that takes it from there in model.callable."
    )
