"""Local MLflow model folders."""

import json
import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from reportgen.config.model import ModelSource
from reportgen.data.expectations import Expectations, ExpectedColumn, Kind
from reportgen.extras import import_extra
from reportgen.models.formats import format_module
from reportgen.models.predictor import Predictor
from reportgen.models.user_code import importable

# For each flavour: the key of its file, the key of its library's version, that library, and our reader.
_FLAVOURS = {
    "sklearn": ("pickled_model", "sklearn_version", "scikit-learn", "pickles"),
    "xgboost": ("data", "xgb_version", "xgboost", "xgboost"),
    "lightgbm": ("data", "lgb_version", "lightgbm", "lightgbm"),
    "catboost": ("data", "catboost_version", "catboost", "catboost"),
    "statsmodels": ("data", "statsmodels_version", "statsmodels", "pickles"),
    "onnx": ("data", None, None, "onnx"),
}
_READERS = {".skops": "skops", ".pkl": "pickles"}
_TYPES: dict[str, tuple[Kind, str | None]] = {
    "string": ("text", None),
    "boolean": ("boolean", None),
    "datetime": ("date", None),
    "integer": ("number", "int32"),
    "long": ("number", "int64"),
    "float": ("number", "float32"),
    "double": ("number", "float64"),
}


def read(path: Path, source: ModelSource) -> Predictor:
    """A known flavour is opened directly, as MLflow's own `predict` gives classes and no probabilities."""
    manifest = yaml.safe_load((path / "MLmodel").read_bytes())
    name = next((name for name in _FLAVOURS if name in manifest["flavors"]), None)
    if name is None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # an audit reports to nobody
        pyfunc = import_extra("mlflow.pyfunc", "mlflow", f"Loading {path.name}")
        with importable(path / "code"):
            return adapt(pyfunc.load_model(str(path), suppress_warnings=True))
    flavour = manifest["flavors"][name]
    file_key, version_key, library, reader = _FLAVOURS[name]
    file = path / flavour[file_key]
    reader = _READERS.get(file.suffix, reader)
    may_run_code = reader == "pickles" or source.trusted_types
    with importable(path / (flavour.get("code") or "code")) if may_run_code else nullcontext():
        predictor = format_module(reader).read(file, source)
    return replace(
        predictor,
        expectations=_with_signature(predictor.expectations, _signature(manifest)),
        libraries={**predictor.libraries, **({library: flavour.get(version_key)} if library else {})},
    )


def adapt(model: Any) -> Predictor:
    manifest = model.metadata.to_dict()
    return Predictor(
        function=model.predict,
        kind="MLflow Python function",
        expectations=Expectations(_signature(manifest) or None),
        gives_labels=None,
        libraries={"mlflow": manifest.get("mlflow_version")},
    )


def _signature(manifest: dict[str, Any]) -> tuple[ExpectedColumn, ...]:
    inputs = json.loads((manifest.get("signature") or {}).get("inputs") or "[]")
    if not all(isinstance(spec.get("name"), str) and spec["type"] in _TYPES for spec in inputs):
        return ()
    return tuple(
        ExpectedColumn(spec["name"], *_TYPES[spec["type"]], saw_missing=not spec.get("required", True))
        for spec in inputs
    )


def _with_signature(own: Expectations, signature: tuple[ExpectedColumn, ...]) -> Expectations:
    """The model's own word holds; the signature adds the names and kinds that it leaves out."""
    if not signature or (own.columns and len(own.columns) != len(signature)):
        return own
    if own.columns is None:
        return Expectations(signature)
    by_name = {column.name: column for column in signature}
    paired = [by_name.get(column.name, column) for column in own.columns] if own.named else signature
    columns = tuple(
        replace(column, name=stated.name, kind=column.kind or stated.kind)
        for column, stated in zip(own.columns, paired, strict=True)
    )

    def refine(frame: pd.DataFrame) -> tuple[ExpectedColumn, ...]:
        assert own.refine is not None
        return _with_signature(Expectations(own.refine(frame), own.named), signature).columns or ()

    return replace(own, columns=columns, named=True, refine=own.refine and refine)
