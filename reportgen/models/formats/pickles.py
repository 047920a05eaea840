"""Pickle and joblib files, compressed or not. Loading one runs the code in it."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

from reportgen.config.model import ModelSource
from reportgen.errors import ModelError
from reportgen.extras import missing_extra
from reportgen.models.calls import reason
from reportgen.models.formats import LIBRARIES, adapt, format_module
from reportgen.models.libraries import running_version, version_advice
from reportgen.models.predictor import Predictor
from reportgen.models.user_code import importable


def read(path: Path, source: ModelSource) -> Predictor:
    try:
        with importable(path.parent):
            return restore(lambda: joblib.load(path), path)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package in LIBRARIES and running_version(package) is None:
            raise missing_extra(package, package, f"Loading {path.name}") from error
        raise ModelError(
            f"{path.name} needs the module {error.name}, which cannot be imported. Install the library, in "
            "the version that saved the model; or, if the module is your own, put it beside the model's file."
        ) from error
    except AttributeError as error:
        found = re.search(r"get attribute '([^']+)' on <module '([^']+)'", str(error))
        found = found or re.search(r"(?=.*has no attribute '([^']+)')module '([^']+)'", str(error))
        if found is None:
            raise
        fix = (
            "It was defined in the training script. Name a file that defines it in model.definitions "
            "(challenger.definitions for a challenger)."
            if found[2] == "__main__"
            else "Install the version of that library which saved the model, or save it again with this one."
        )
        raise ModelError(f"{path.name} needs {found[1]}, which {found[2]} does not have. {fix}") from error


def restore(load: Callable[[], Any], path: Path) -> Predictor:
    """Load an object and note the versions that saved it, which show only in warnings during the load."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            predictor = adapt(load())
        except Exception as error:
            saved = _other_versions(caught).get("scikit-learn") or _other_sklearn_in(path)
            if saved and not _has_another_cause(error):
                raise ModelError(
                    f"{path.name} was saved with scikit-learn {saved}, and cannot be loaded with "
                    f"{running_version('scikit-learn')} ({reason(error)}). "
                    + version_advice({"scikit-learn": saved})
                ) from error
            raise
    same = {"scikit-learn": running_version("scikit-learn")} if "scikit-learn" in predictor.libraries else {}
    libraries = {**predictor.libraries, **same, **_other_versions(caught)}
    # XGBoost's warning names no version, and comes only once in a process.
    if "xgboost" in libraries and (saved := format_module("xgboost").version_in(path.read_bytes())):
        libraries["xgboost"] = saved
    return replace(predictor, libraries=libraries)


def _has_another_cause(error: Exception) -> bool:
    """Whether the load failed for a reason that no version of scikit-learn would mend."""
    if isinstance(error, ModuleNotFoundError):
        # scikit-learn's compiled losses are pickled under the bare name "_loss".
        return (error.name or "").partition(".")[0] not in ("sklearn", "_loss", "numpy", "scipy")
    return isinstance(error, ModelError) or "'__main__'" in str(error)


def _other_sklearn_in(path: Path) -> str | None:
    """A load may fail before it comes to the version, which a file that is not compressed shows plainly."""
    found = re.search(rb"_sklearn_version.{1,12}?(\d+\.\d+\.\d+)", path.read_bytes(), re.S)
    saved = found[1].decode() if found else None
    return None if saved == running_version("scikit-learn") else saved


def _other_versions(caught: list[warnings.WarningMessage]) -> dict[str, str]:
    versions = {}
    for warning in caught:
        if saved := getattr(warning.message, "original_sklearn_version", None):
            versions["scikit-learn"] = saved
        elif "older version of XGBoost" in " ".join(str(warning.message).split()):
            versions["xgboost"] = "(another version)"
    return versions
