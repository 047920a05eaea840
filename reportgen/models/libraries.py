"""The versions of the libraries that a model relies on."""

import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires, version

# The other names under which a library is distributed.
_BUILDS = {"xgboost": ("xgboost-cpu",), "mlflow": ("mlflow-skinny",), "onnxruntime": ("onnxruntime-gpu",)}


def running_version(library: str) -> str | None:
    for distribution in (library, *_BUILDS.get(library, ())):
        with suppress(PackageNotFoundError):
            return version(distribution)
    return None


def version_advice(saved: Mapping[str, str]) -> str:
    """How to audit a model that needs these versions of its libraries, which reportgen may not run with."""
    for library, needed in saved.items():
        oldest = _oldest_supported(library)
        if oldest and _release(needed) and _release(needed) < _release(oldest):
            export = (
                "export it to ONNX with the skl2onnx package"
                if library == "scikit-learn"
                else "save it in the library's own format, with save_model"
            )
            return (
                f"reportgen needs {library} {oldest} or later, so the two cannot be installed together. "
                f"In the environment that saved the model, either {export} and name that file in model.path, "
                "or add its predictions to the data and name their column in model.column. You can also fit "
                "it again with the installed version."
            )
    pins = " ".join(f"{library}=={needed}" for library, needed in saved.items() if _release(needed))
    install = f"Run `pip install {pins}`" if pins else "Install the version that saved the model"
    return f"{install}, or fit the model again with the installed version."


def _oldest_supported(library: str) -> str | None:
    """The lower bound in reportgen's own requirements."""
    try:
        found = re.search(rf"^{re.escape(library)}>=([\d.]+)", "\n".join(requires("reportgen") or ()), re.M)
    except PackageNotFoundError:
        return None
    return found[1] if found else None


def _release(number: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", number)[:3]))
