"""From a `model` section, or an object in its place, to a `Predictor` and its description."""

import hashlib
import pickle
import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any

import joblib

from reportgen.config.model import ModelSource
from reportgen.errors import ConfigError, ModelError, ReportgenError, suggestion
from reportgen.models.formats import FORMATS, Format, adapt, format_module
from reportgen.models.libraries import versions
from reportgen.models.predictor import Predictor
from reportgen.models.refusals import reason
from reportgen.models.user_code import find_callable

MOST_PARAMETERS = 12
_LONGEST_PARAMETER = 60
# Settings that change no prediction.
_HOUSEKEEPING = {"n_jobs", "verbose", "verbosity", "allow_writing_files", "thread_count", "silent"}


@dataclass(frozen=True)
class Loaded:
    predictor: Predictor
    source: ModelSource
    # The config's section that names it: "model" or "challenger".
    key: str
    description: dict[str, Any]


def load_model(source: ModelSource, key: str = "model", given: Any = None) -> Loaded:
    """Open the model that `source` names, after checking its pin; or take `given` in its place."""
    if given is not None:
        predictor, origin = _from_object(given, source, key)
    elif source.callable:
        predictor, origin = _from_callable(source.callable, source, key)
    elif source.path:
        predictor, origin = _from_file(source.path, source, key)
    else:
        raise ConfigError(f"The config names no {key}. Set {key}.path or {key}.callable.")
    described = {
        "kind": predictor.kind,
        "libraries": versions(predictor.libraries),
        "parameters": _parameters(predictor),
        "omits_offset": predictor.omits_offset,
        "takes_columns_by_position": not predictor.expectations.named,
    }
    return Loaded(predictor, source, key, origin | described)


def _from_object(model: Any, source: ModelSource, key: str) -> tuple[Predictor, dict[str, Any]]:
    if source.sha256:
        raise ModelError(
            f"{key}.sha256 pins a file, but the model was passed as an object. Remove one of them."
        )
    try:
        predictor = adapt(model)
    except ReportgenError:
        raise
    except Exception as error:
        raise ModelError(f"The {key} cannot be used: {reason(error)}") from error
    return predictor, {"source": "Python object", "format": "in memory", "sha256": _fingerprint(model)}


def _from_callable(text: str, source: ModelSource, key: str) -> tuple[Predictor, dict[str, Any]]:
    home, _, name = text.rpartition(":")
    shown = f"{Path(home).name}:{name}"
    try:
        file = Path(home) if home.endswith(".py") else _module_file(home)
        digest = _pinned(file, source, key)
        predictor = adapt(find_callable(home, name))
    except ReportgenError:
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(f"{key}.callable: {shown} cannot be loaded. {reason(error)}") from error
    return predictor, {"source": shown, "format": "Python", "sha256": digest}


def _module_file(module: str) -> Path:
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"No module named {module!r} is installed or lies beside the config")
    return Path(spec.origin)


def _from_file(path: Path, source: ModelSource, key: str) -> tuple[Predictor, dict[str, Any]]:
    if path.name == "MLmodel":
        path = path.parent
    digest = _pinned(path, source, key)
    chosen = FORMATS[source.format] if source.format else _format_of(path, key)
    try:
        predictor = format_module(chosen.module).read(path, source)
    except ReportgenError:
        raise
    except Exception as error:
        raise ModelError(
            f"{path} cannot be loaded as {chosen.title}: it is cut short, is another kind of file, or needs "
            f"other library versions. Save it again, or set {key}.format. The cause: {reason(error)}"
        ) from error
    return predictor, {"source": path.name, "format": chosen.title, "sha256": digest}


def _format_of(path: Path, key: str) -> Format:
    if path.is_dir():
        return FORMATS["mlflow"]
    name = re.sub(r"\.(gz|bz2|xz|lzma|z)$", "", path.name.lower())
    for candidate in FORMATS.values():
        if name.endswith(candidate.suffixes):
            return candidate
    raise ModelError(
        f"The name {path.name} does not say what kind of model file it is. Set {key}.format to one of "
        f"{', '.join(FORMATS)}; or, for Python code, set {key}.callable."
    )


def _pinned(path: Path, source: ModelSource, key: str) -> str:
    """The SHA-256 of a model's file or folder, which must be the one that the config pins."""
    try:
        if path.is_file() and path.stat().st_size == 0:
            raise ModelError(f"{path} is empty. Save or copy the model again.")
        digest = _folder_digest(path) if path.is_dir() else _file_digest(path)
    except OSError as error:
        nearby = suggestion(path.name, (file.name for file in path.parent.glob("*") if file != path))
        raise ModelError(f"The {key} {path} cannot be read: {error.strerror}.{nearby}") from error
    if source.sha256 not in (None, digest):
        raise ModelError(
            f"{path} has the SHA-256 {digest}, but {key}.sha256 pins {source.sha256}, so it was not loaded. "
            f"Restore the pinned file; or, if the change is meant, update {key}.sha256."
        )
    return digest


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _folder_digest(folder: Path) -> str:
    """The SHA-256 of the lines that sha256sum would print for the folder's files, sorted by path."""
    if not (folder / "MLmodel").is_file():
        raise ModelError(
            f"{folder} is a folder with no MLmodel file. Name a model's file, or an MLflow folder."
        )
    names = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    lines = "".join(f"{_file_digest(folder / name)}  {name}\n" for name in names)
    return hashlib.sha256(lines.encode()).hexdigest()


def _fingerprint(model: Any) -> str | None:
    """A digest of an object's content. A function pickles as its name alone, which proves nothing."""
    if isinstance(model, FunctionType):
        return None
    # joblib's digest is the same in every process, but it fails on the masked arrays of a search.
    for content in (lambda: joblib.hash(model, "sha1").encode(), lambda: pickle.dumps(model)):
        with suppress(Exception):
            return hashlib.sha256(content()).hexdigest()
    return None


def _parameters(predictor: Predictor) -> dict[str, str]:
    texts = {
        # An object's address would differ from run to run.
        name: textwrap.shorten(re.sub(r" at 0x\w+", "", str(value)), _LONGEST_PARAMETER, placeholder=" …")
        for name, value in predictor.parameters.items()
        if name not in _HOUSEKEEPING
    }
    return dict(list(texts.items())[:MOST_PARAMETERS])
