"""ONNX files, with one input for all the columns or one for each, run by ONNX Runtime."""

import os
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.model import ModelSource
from reportgen.data.expectations import Expectations, ExpectedColumn, Kind
from reportgen.errors import ModelError
from reportgen.extras import import_extra
from reportgen.models.formats.onnx_graph import Graph
from reportgen.models.predictor import FrameFunction, Predictor, class_names, classifier_task

_KINDS: dict[str, Kind] = {"O": "text", "b": "boolean"}


@dataclass(frozen=True)
class _Input:
    name: str
    dtype: np.dtype
    columns: int
    flat: bool


@dataclass
class _Session:
    """A session does not survive pickling, so it travels as the file's content and is opened again."""

    content: bytes

    @cached_property
    def opened(self) -> Any:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # an audit reports to nobody
        runtime = import_extra("onnxruntime", "onnx", "Running an ONNX model")
        options = runtime.SessionOptions()
        options.log_severity_level = 4  # errors are raised anyway, and warnings come with every call
        options.intra_op_num_threads = 1  # the engine runs a call on each core
        return runtime.InferenceSession(self.content, options, providers=["CPUExecutionProvider"])

    def __getstate__(self) -> dict[str, bytes]:
        return {"content": self.content}


@dataclass(frozen=True)
class _Call:
    session: _Session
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
    session = _Session(content)
    outputs = session.opened.get_outputs()
    saved = onnx.load_from_string(content)
    declared = {spec.name for spec in session.opened.get_inputs()}
    inputs = tuple(_input(spec, onnx) for spec in saved.graph.input if spec.name in declared)
    graph = Graph(saved.graph, onnx)
    labels = graph.class_labels()
    numbers = [spec.name for spec in outputs if "float" in spec.type or "double" in spec.type]
    if len(numbers) != 1:
        raise ModelError(
            f"{path.name} has the outputs {', '.join(spec.name for spec in outputs)}, and exactly one must "
            "hold the predictions. Export it so, or pick the output in a function in model.callable."
        )
    choice = next((spec.name for spec in outputs if spec.name not in numbers), None)
    chooses = _Call(session, inputs, choice) if labels and choice else None
    function: FrameFunction = _Call(session, inputs, numbers[0], labels)
    scores = graph.gives_scores()
    if scores and chooses and labels and len(labels) == 2:
        function = partial(_margin, function, chooses, labels[1])
    return Predictor(
        function=function,
        kind=f"ONNX graph with {graph.predictor()}" if graph.predictor() else "ONNX graph",
        expectations=_expectations(inputs, graph),
        task=classifier_task(len(labels))
        if labels
        else "regression"
        if graph.predictor() and not choice
        else None,
        classes=class_names(labels) if labels else None,
        gives_probabilities=not scores,
        choose=chooses,
        parameters={"exported by": f"{saved.producer_name} {saved.producer_version}".strip() or "unknown"},
        libraries={"onnxruntime": None},
    )


def _margin(scores: FrameFunction, choose: FrameFunction, last: Any, frame: pd.DataFrame) -> np.ndarray:
    """A binary margin, signed by the class chosen: ONNX's classifiers disagree on which side is positive."""
    size = np.abs(scores(frame).reshape(len(frame), -1)[:, -1])
    return np.where(choose(frame).ravel() == last, size, -size)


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


def _expectations(inputs: tuple[_Input, ...], graph: Graph) -> Expectations:
    if any(spec.columns == 0 for spec in inputs):
        return Expectations()
    named = len(inputs) > 1 and all(spec.columns == 1 for spec in inputs)
    levels = graph.levels({spec.name: spec.columns for spec in inputs})
    columns = tuple(
        ExpectedColumn(
            spec.name if named else f"{spec.name}[{i}]",
            _KINDS.get(spec.dtype.kind, "number"),
            levels=levels.get((spec.name, i)),
        )
        for spec in inputs
        for i in range(spec.columns)
    )
    return Expectations(columns, named, underscored=named)
