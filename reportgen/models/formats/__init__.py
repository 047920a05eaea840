"""The model formats, and the table of libraries whose objects are understood.

A library's module here has `adapt(model) -> Predictor`, for an object from a pickle or from the caller.
A booster's also has `objective(model)` and `expectations(model)`, for one within scikit-learn's wrappers.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from reportgen.config.model import ModelSource
from reportgen.errors import ConfigError, ModelError, suggestion
from reportgen.models.predictor import Predictor

# Each package whose objects have a module of the same name here.
LIBRARIES = ("xgboost", "lightgbm", "catboost", "statsmodels", "mlflow", "optbinning")


@dataclass(frozen=True)
class Format:
    """A kind of model file. A plug-in adds one by declaring it at its top level."""

    # What `model.format` calls it.
    name: str
    # What the report calls it.
    title: str
    # Opens a file or folder, given the config's section for it. It is called once the pin is checked.
    read: Callable[[Path, ModelSource], Predictor]
    # The ends of the names that mean this format, such as ".onnx".
    suffixes: tuple[str, ...] = ()
    # The other files that `read` will open, which are hashed with the model. It must run no code of theirs.
    companions: Callable[[Path], Sequence[Path]] | None = None


def format_of(path: Path, stated: str | None, key: str, plugged_in: Sequence[Format] = ()) -> Format:
    """The stated format, or the one with the longest suffix that fits; of equals, the built-in one."""
    formats: dict[str, Format] = {}
    for each in (*BUILT_IN, *plugged_in):
        if formats.setdefault(each.name, each) is not each:
            raise ConfigError(f'Two model formats are called "{each.name}". Rename the one of {each.title}.')
    if stated is not None and stated not in formats:
        raise ConfigError(
            f'{key}.format is "{stated}", which is none of {", ".join(formats)}.{suggestion(stated, formats)}'
        )
    if stated or (path / "MLmodel").is_file():
        return formats[stated or "mlflow"]
    whole = path.name.lower()
    names = (whole, re.sub(r"\.(gz|bz2|xz|lzma|z)$", "", whole))
    ends = [(end, each) for each in formats.values() for end in each.suffixes]
    if fitting := [(end, each) for end, each in ends if any(name.endswith(end.lower()) for name in names)]:
        return max(fitting, key=lambda found: len(found[0]))[1]
    if path.is_dir():
        raise ModelError(
            f"{path} is a folder with no MLmodel file. Name a model's file, or an MLflow folder."
        )
    raise ModelError(
        f"The name {path.name} does not say what kind of model file it is. Set {key}.format to one of "
        f"{', '.join(formats)}; or, for Python code, set {key}.callable."
    )


def format_module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def _late(module: str, function: str = "read") -> Callable[..., Any]:
    """A function of a module here, which is imported only when it is called."""
    return lambda *arguments: getattr(format_module(module), function)(*arguments)


BUILT_IN = (
    Format("joblib", "joblib", _late("pickles"), (".joblib", ".jbl")),
    Format("pickle", "pickle", _late("pickles"), (".pkl", ".pickle", ".pck", ".sav", ".p")),
    Format("skops", "skops", _late("skops"), (".skops",)),
    Format("xgboost", "XGBoost", _late("xgboost"), (".json", ".ubj")),
    Format("lightgbm", "LightGBM", _late("lightgbm"), (".txt", ".lgb")),
    Format("catboost", "CatBoost", _late("catboost"), (".cbm",)),
    Format("onnx", "ONNX", _late("onnx"), (".onnx",), _late("onnx", "external_files")),
    Format("mlflow", "MLflow", _late("mlflow")),
)


def package_of(model: Any) -> str:
    """The package that defines the object's own class, such as "sklearn"."""
    return type(model).__module__.partition(".")[0]


def library_of(model: Any) -> str | None:
    """Which of `LIBRARIES` defines the object's class, or one of its bases."""
    # optbinning's transformers are ordinary steps of a pipeline.
    modules = (base.__module__ for base in type(model).__mro__)
    packages = (name.partition(".")[0] for name in modules if not name.startswith("optbinning.binning"))
    return next((package for package in packages if package in LIBRARIES), None)


def adapt(model: Any) -> Predictor:
    """Whatever kind of model this object is, as a `Predictor`."""
    if isinstance(model, type):
        raise ModelError(f"The model is the class {model.__name__}, and not a fitted instance of it.")
    library = library_of(model)
    if library and not any(hasattr(type(model), method) for method in ("get_booster", "booster_")):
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
