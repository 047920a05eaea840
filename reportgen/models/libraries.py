"""The versions of the libraries that a model relies on."""

from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version

# The other names under which a library is distributed.
_BUILDS = {"xgboost": ("xgboost-cpu",), "mlflow": ("mlflow-skinny",), "onnxruntime": ("onnxruntime-gpu",)}


def running_version(library: str) -> str | None:
    for distribution in (library, *_BUILDS.get(library, ())):
        try:
            return version(distribution)
        except PackageNotFoundError:
            continue
    return None


def versions(saved: Mapping[str, str | None]) -> dict[str, dict[str, str | None]]:
    return {name: {"saved": saved[name], "running": running_version(name)} for name in sorted(saved)}


def version_changes(libraries: Mapping[str, Mapping[str, str | None]]) -> list[str]:
    """A sentence for each library in `versions` that is not the one that saved the model."""
    return [
        f"The model was saved with {name} {of['saved']}, and {of['running']} is installed."
        for name, of in libraries.items()
        if of["saved"] not in (None, of["running"])
    ]
