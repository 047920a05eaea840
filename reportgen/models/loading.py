"""From a `model` section, or an object in its place, to a `Predictor` and its description."""

import hashlib
import pickle
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any, Self

import joblib

from reportgen.config.model import ModelSource
from reportgen.errors import ConfigError, ModelError, ReportgenError
from reportgen.models.calls import FAULTS, Guarded, reason
from reportgen.models.definitions import as_main_module
from reportgen.models.digests import listed_files, path_sha256, pinned
from reportgen.models.formats import Format, adapt, format_module, format_of
from reportgen.models.libraries import running_version
from reportgen.models.predictor import Predictor
from reportgen.models.recorded import NO_MODEL
from reportgen.models.user_code import find_callable, imported_files
from reportgen.system.hashing import combined_sha256

MOST_PARAMETERS = 12
_LONGEST_PARAMETER = 60
# Settings that change no prediction.
_HOUSEKEEPING = {"n_jobs", "verbose", "verbosity", "allow_writing_files", "thread_count", "silent"}

Origin = dict[str, Any]


@dataclass(frozen=True)
class Loaded:
    """A model whose every call is guarded, not yet tried on the data."""

    predictor: Predictor
    source: ModelSource
    # The config's section that names it: "model" or "challenger".
    key: str
    description: dict[str, Any]

    @property
    def recorded(self) -> bool:
        """Whether a column of recorded predictions stands in for the model."""
        return self.predictor is NO_MODEL

    @property
    def offset(self) -> str | None:
        """The column that the config names as the offset."""
        return None if self.source.offset == "none" else self.source.offset

    def changed(self, **fields: Any) -> Self:
        """The same model with other fields of its `Predictor`. Shortcuts cannot see past a new function."""
        opaque: dict[str, Any] = {"estimator": None} if "function" in fields else {}
        return replace(self, predictor=replace(self.predictor, **opaque | fields))

    def described(self, **facts: Any) -> Self:
        return replace(self, description=self.description | facts)


def load_model(
    source: ModelSource,
    key: str = "model",
    given: Any = None,
    *,
    exposure: str | None = None,
    formats: Sequence[Format] = (),
) -> Loaded:
    """Open the model that `source` names, after checking its pin; or take `given` in its place.

    `exposure` names the column for each unit of which it is to give a rate. `formats` are the plug-ins'.
    """
    with imported_files() as imported:
        if given is not None:
            predictor, origin = _from_object(given, source, key)
        elif source.callable:
            predictor, origin = _from_callable(source.callable, source, key)
        elif source.path:
            predictor, origin = _from_file(source.path, source, key, formats)
        elif source.column:
            predictor, origin = _from_column(source, key)
        else:
            raise ConfigError(f"The config names no {key}. Set {key}.path, {key}.callable or {key}.column.")
    if "xgboost" in predictor.libraries:
        with _failing_as(f"The {key} cannot be given these rounds or this base margin:"):
            settings = format_module("xgboost_settings")
            predictor = settings.configured(predictor, source, key, exposure=bool(exposure))
    elif source.rounds is not None or source.base_margin is not None:
        raise ModelError(f"{key}.rounds and {key}.base_margin apply only to an XGBoost model. Remove them.")
    if source.offset not in (None, "none") and predictor.linear:
        predictor = replace(predictor, function=predictor.linear)
    libraries = sorted(predictor.libraries.items())
    described = {
        "kind": predictor.kind,
        "libraries": {name: {"saved": saved, "running": running_version(name)} for name, saved in libraries},
        "parameters": _parameters(predictor),
        "takes_columns_by_position": not predictor.expectations.named,
        **({"imports": listed_files(sorted(imported), key)} if imported else {}),
        **predictor.facts,
    }
    return Loaded(_guarded(predictor, source, key), source, key, origin | described)


def _guarded(predictor: Predictor, source: ModelSource, key: str) -> Predictor:
    if predictor is NO_MODEL:
        return predictor
    most, inputs = source.batch_rows, predictor.expectations
    if most and (refine := inputs.refine):
        inputs = replace(inputs, refine=lambda frame: refine(frame.iloc[:: -(-len(frame) // most)]))
    return replace(
        predictor,
        function=Guarded(predictor.function, key, most),
        choose=predictor.choose and Guarded(predictor.choose, key, most),
        expectations=inputs,
        # A shortcut would call the model's parts on batches of its own.
        estimator=None if most else predictor.estimator,
    )


@contextmanager
def _failing_as(message: str) -> Iterator[None]:
    """Turn whatever goes wrong in the user's code or file into one error, which ends with the cause."""
    try:
        yield
    except ReportgenError:
        raise
    except FAULTS as error:
        raise ModelError(f"{message} {reason(error)}") from error


def _from_object(model: Any, source: ModelSource, key: str) -> tuple[Predictor, Origin]:
    if source.sha256:
        raise ModelError(
            f"{key}.sha256 pins a file, but the model was passed as an object. Remove one of them."
        )
    with _failing_as(f"The {key} cannot be used:"):
        predictor = adapt(model)
    own, files = _fingerprint(model), listed_files(source.files, key)
    origin = {"source": "Python object", "format": "in memory", "sha256": own and combined_sha256(own, files)}
    return predictor, origin | ({"files": files} if files else {})


def _from_callable(text: str, source: ModelSource, key: str) -> tuple[Predictor, Origin]:
    home, _, name = text.rpartition(":")
    shown = f"{Path(home).name}:{name}"
    with _failing_as(f"{key}.callable: {shown} cannot be loaded."):
        file = Path(home) if home.endswith(".py") else _module_file(home)
        with pinned(file, (), source, key) as digests, as_main_module(source.definitions):
            predictor = adapt(find_callable(home, name))
    return predictor, {"source": shown, "format": "Python", **digests}


def _module_file(module: str) -> Path:
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"No module named {module!r} is installed or lies beside the config")
    return Path(spec.origin)


def _from_file(
    path: Path, source: ModelSource, key: str, formats: Sequence[Format]
) -> tuple[Predictor, Origin]:
    if path.name == "MLmodel":
        path = path.parent
    if not path.exists():
        path_sha256(path, key)  # says what is wrong with the path
    if path.is_file() and path.stat().st_size == 0:
        raise ModelError(f"{path} is empty. Save or copy the model again.")
    chosen = format_of(path, source.format, key, formats)
    with (
        _failing_as(
            f"{path} cannot be loaded as {chosen.title}: it is truncated, is another kind of file, or needs "
            f"other library versions. Save it again, or set {key}.format. The cause:"
        ),
        pinned(path, chosen.companions(path) if chosen.companions else (), source, key) as digests,
        as_main_module(source.definitions),
    ):
        predictor = chosen.read(path, source)
    return predictor, {"source": path.name, "format": chosen.title, **digests}


def _from_column(source: ModelSource, key: str) -> tuple[Predictor, Origin]:
    if source.sha256 or source.files:
        raise ModelError(f"{key}.sha256 and {key}.files describe a model, and there is only {key}.column.")
    return NO_MODEL, {"source": f'the column "{source.column}"', "format": "recorded", "sha256": None}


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
