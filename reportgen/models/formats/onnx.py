"""ONNX files, with one input for all the columns or one for each, run by ONNX Runtime."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.model import ModelSource
from reportgen.errors import ModelError
from reportgen.extras import import_extra
from reportgen.models.expectations import Expectations, ExpectedColumn, Kind
from reportgen.models.predictor import Predictor, Reopened, class_names, classifier_task


@dataclass(frozen=True)
class _Input:
    name: str
    dtype: np.dtype
    columns: int
    flat: bool


@dataclass(frozen=True)
class _Call:
    session: Reopened
    inputs: tuple[_Input, ...]
    output: str
    # The classes as a ZipMap's dictionaries hold them.
    labels: tuple[Any, ...] | None = None

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        feed, start = {}, 0
        for spec in self.inputs:
            block = _as_tensor(frame.iloc[:, start : start + (spec.columns or frame.shape[1])], spec.dtype)
            feed[spec.name] = block.ravel() if spec.flat else block
            start += spec.columns
        (result,) = self.session.opened.run([self.output], feed)
        if isinstance(result, list):
            return np.array([[row[label] for label in self.labels or row] for row in result])
        return np.asarray(result)


def read(path: Path, source: ModelSource) -> Predictor:
    onnx = import_extra("onnx", "onnx", f"Loading {path.name}")
    content = path.read_bytes()
    session = Reopened(partial(_open, content))
    outputs = session.opened.get_outputs()
    saved = onnx.load_from_string(content)
    declared = {spec.name for spec in session.opened.get_inputs()}
    inputs = tuple(_input(spec, onnx) for spec in saved.graph.input if spec.name in declared)
    nodes = [
        _Node(node.op_type, node.input, node.output, {a.name: _value(a, onnx) for a in node.attribute})
        for node in saved.graph.node
    ]
    labels = _labels(nodes)
    numbers = [spec.name for spec in outputs if "float" in spec.type or "double" in spec.type]
    if len(numbers) != 1:
        raise ModelError(
            f"{path.name} has the outputs {', '.join(spec.name for spec in outputs)}, and exactly one must hold "
            "predictions or probabilities. Export it so, or pick the output in a function in model.callable."
        )
    choice = next((spec.name for spec in outputs if spec.name not in numbers), None)
    predicts = next(
        (node.kind for node in reversed(nodes) if node.kind.endswith(("Regressor", "Classifier"))), ""
    )
    return Predictor(
        function=_Call(session, inputs, numbers[0], labels),
        kind=f"ONNX graph with {predicts}" if predicts else "ONNX graph",
        expectations=_expectations(inputs, nodes),
        task=classifier_task(len(labels)) if labels else "regression" if predicts and not choice else None,
        classes=class_names(labels) if labels else None,
        gives_probabilities=not _gives_scores(nodes),
        choose=_Call(session, inputs, choice) if labels and choice else None,
        parameters={"exported by": f"{saved.producer_name} {saved.producer_version}".strip() or "unknown"},
        libraries={"onnxruntime": None},
    )


def _open(content: bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # an audit reports to nobody
    runtime = import_extra("onnxruntime", "onnx", "Running an ONNX model")
    options = runtime.SessionOptions()
    options.log_severity_level = 4  # an error is raised as well as logged, and warnings come with every call
    options.intra_op_num_threads = 1  # the engine runs a call on each core
    return runtime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def _input(spec: Any, onnx: Any) -> _Input:
    tensor = spec.type.tensor_type
    sizes = [dimension.dim_value for dimension in tensor.shape.dim]
    dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    return _Input(spec.name, dtype, 1 if len(sizes) == 1 else sizes[1] if sizes else 0, len(sizes) == 1)


def _as_tensor(block: pd.DataFrame, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "O":
        # ONNX has no missing text; its converters let the empty one stand for it.
        return np.asarray(block.astype(object).fillna("").to_numpy())
    if dtype.kind == "f":
        return np.asarray(block.to_numpy(dtype=dtype, na_value=np.nan))
    if block.isna().any(axis=None) or (block.astype(float) % 1).any(axis=None):
        raise ValueError(f"the input takes {dtype} values only")
    return np.asarray(block.to_numpy(dtype=dtype))


@dataclass(frozen=True)
class _Node:
    kind: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]

    def listed(self, prefix: str) -> tuple[Any, ...] | None:
        """The values of the attribute that is named by this prefix and its type, as "cats_strings" is."""
        return next((tuple(v) for name, v in self.attributes.items() if name.startswith(prefix) and v), None)


def _value(attribute: Any, onnx: Any) -> Any:
    if attribute.name.startswith(("classlabels_", "cats_", "keys_")):
        return [text.decode() for text in attribute.strings] or list(attribute.ints or attribute.floats)
    return (
        onnx.helper.get_attribute_value(attribute) if attribute.name in ("post_transform", "prob_a") else None
    )


def _labels(nodes: list[_Node]) -> tuple[Any, ...] | None:
    return next(filter(None, (node.listed("classlabels_") for node in reversed(nodes))), None)


def _gives_scores(nodes: list[_Node]) -> bool:
    """Whether the graph ends in a support-vector or linear classifier that leaves its margins as they are."""
    kinds = {node.kind for node in nodes}
    return not kinds & {"Softmax", "Sigmoid", "Exp"} and any(
        node.kind in ("LinearClassifier", "SVMClassifier")
        and node.attributes.get("post_transform", b"NONE") == b"NONE"
        and not node.attributes.get("prob_a")
        for node in nodes
    )


def _expectations(inputs: tuple[_Input, ...], nodes: list[_Node]) -> Expectations:
    if any(spec.columns == 0 for spec in inputs):
        return Expectations()
    named = len(inputs) > 1 and all(spec.columns == 1 for spec in inputs)
    kinds: dict[str, Kind] = {"O": "text", "b": "boolean"}
    columns = tuple(
        ExpectedColumn(spec.name if named else f"{spec.name}[{i}]", kinds.get(spec.dtype.kind, "number"))
        for spec in inputs
        for i in range(spec.columns)
    )
    return Expectations(columns, named, underscored=named)
