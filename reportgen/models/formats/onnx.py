"""ONNX files, with one input for all the columns or one for each, run by ONNX Runtime."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.model import ModelSource, Task
from reportgen.data.expectations import Expectations, ExpectedColumn, Kind
from reportgen.errors import ModelError
from reportgen.extras import import_extra
from reportgen.models.formats.onnx_graph import Graph
from reportgen.models.predictor import Predictor, class_names, classifier_task

_KINDS: dict[str, Kind] = {"O": "text", "b": "boolean"}


@dataclass(frozen=True)
class _Input:
    name: str
    dtype: np.dtype
    columns: int
    flat: bool
    # The number of rows in a call, where the graph fixes it; else 0.
    rows: int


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
    # The inputs that no node reads, for which the frame has no column.
    unread: set[str]
    output: str
    # The classes as a ZipMap's dictionaries hold them.
    labels: tuple[Any, ...] | None = None

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        feed, start = {}, 0
        for spec in self.inputs:
            if spec.name in self.unread:
                block = np.full((len(frame), 1), "" if spec.dtype.kind == "O" else 0, spec.dtype)
            else:
                width = spec.columns or frame.shape[1]
                block = _as_tensor(frame.iloc[:, start : start + width], spec.dtype)
                start += spec.columns
            feed[spec.name] = block.ravel() if spec.flat else block
        if not (size := max(spec.rows for spec in self.inputs)):
            return self._run(feed)
        # The graph takes exactly this many rows, so the last batch is filled up with the last row.
        batches = np.arange(-(-len(frame) // size) * size).clip(max=len(frame) - 1).reshape(-1, size)
        answers = [self._run({name: block[rows] for name, block in feed.items()}) for rows in batches]
        return np.concatenate([answer.reshape(size, -1) for answer in answers])[: len(frame)]

    def _run(self, feed: dict[str, np.ndarray]) -> np.ndarray:
        (result,) = self.session.opened.run([self.output], feed)
        if isinstance(result, list):
            return np.array([[row[label] for label in self.labels or row] for row in result])
        return np.asarray(result)


def read(path: Path, source: ModelSource) -> Predictor:
    onnx = import_extra("onnx", "onnx", f"Loading {path.name}")
    saved = onnx.load(path, "protobuf")
    graph = Graph(saved.graph, onnx)
    weights = {tensor.name for tensor in saved.graph.initializer}
    inputs = tuple(_input(spec, onnx) for spec in saved.graph.input if spec.name not in weights)
    expectations = _expectations(inputs, graph)
    unread = {column.name for column in expectations.columns or () if column.optional}
    session = _Session(saved.SerializeToString())
    outputs = session.opened.get_outputs()
    numbers = [spec.name for spec in outputs if "float" in spec.type or "double" in spec.type]
    if len(numbers) != 1:
        raise ModelError(
            f"{path.name} has the outputs {', '.join(spec.name for spec in outputs)}, and exactly one must "
            "hold the predictions. Export it so, or pick the output in a function in model.callable."
        )
    choice = next((spec.name for spec in outputs if spec.name not in numbers), None)
    labels = graph.class_labels(choice)
    operator = graph.predictor() or ""
    task: Task | None = "regression" if operator.endswith("Regressor") and not choice else None
    return Predictor(
        function=_Call(session, inputs, unread, numbers[0], labels),
        kind=f"ONNX graph with {operator}" if operator else "ONNX graph",
        expectations=expectations,
        task=classifier_task(len(labels)) if labels else task,
        classes=class_names(labels) if labels else None,
        judged_by_outputs=labels is not None,
        choose=_Call(session, inputs, unread, choice) if labels and choice else None,
        parameters={"exported by": f"{saved.producer_name} {saved.producer_version}".strip() or "unknown"},
        libraries={"onnxruntime": None},
    )


def external_files(path: Path) -> list[Path]:
    """The files in which a graph keeps its weights, if not in itself."""
    onnx = import_extra("onnx", "onnx", f"Loading {path.name}")
    saved = onnx.load(path, "protobuf", load_external_data=False)
    files = (path.parent / name for name in sorted(set(_locations(saved))))
    # ONNX refuses to load any other.
    return [file for file in files if file.resolve().is_relative_to(path.parent.resolve())]


def _locations(message: Any) -> Iterator[str]:
    for field, value in message.ListFields():
        if field.name == "external_data":
            yield from (entry.value for entry in value if entry.key == "location")
        elif field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(inner)


def _input(spec: Any, onnx: Any) -> _Input:
    tensor = spec.type.tensor_type
    sizes = [dimension.dim_value for dimension in tensor.shape.dim]
    dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    rows, columns = (*sizes, 1)[:2] if sizes else (0, 0)
    return _Input(spec.name, dtype, max(columns, 0), len(sizes) == 1, max(rows, 0))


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
            optional=named and not graph.reads(spec.name),
        )
        for spec in inputs
        for i in range(spec.columns)
    )
    return Expectations(columns, named, underscored=named)
