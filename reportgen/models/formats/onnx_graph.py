"""What an ONNX graph's nodes tell of its classes and its inputs' levels."""

from types import ModuleType
from typing import Any

# An input's name, and a column's position in it.
Column = tuple[str, int]
# The operators that move columns about, or fill their gaps, without changing a value.
_MOVES = ("ArrayFeatureExtractor", "Cast", "Concat", "Gather", "Identity", "Reshape", "Where")


def _listed(node: Any, prefix: str) -> tuple[Any, ...]:
    """The values of a node's attribute that is named by this prefix and a type, as "cats_strings" is."""
    for attribute in node.attribute:
        texts = (text.decode() for text in attribute.strings)
        if attribute.name.startswith(prefix) and (values := (*texts, *attribute.ints, *attribute.floats)):
            return values
    return ()


class Graph:
    def __init__(self, graph: Any, onnx: ModuleType) -> None:
        self.nodes = list(graph.node)
        self.constants = {
            tensor.name: onnx.numpy_helper.to_array(tensor).ravel().tolist()
            for tensor in graph.initializer
            if tensor.data_type in (onnx.TensorProto.INT64, onnx.TensorProto.INT32, onnx.TensorProto.STRING)
        }

    def predictor(self) -> str | None:
        """The operator that predicts, where it is one of ONNX's own classifiers and regressors."""
        kinds = (node.op_type for node in reversed(self.nodes))
        return next((kind for kind in kinds if kind.endswith(("Regressor", "Classifier"))), None)

    def class_labels(self, choice: str | None) -> tuple[Any, ...] | None:
        """The classes among which the output `choice` picks. An inner classifier's may be others."""
        makers = {name: node for node in self.nodes for name in node.output}
        node = next((node for node in self.nodes if node.op_type == "ZipMap"), makers.get(choice or ""))
        while node and node.op_type in ("Cast", "Identity", "Reshape", "Squeeze"):
            node = makers.get(node.input[0])
        if node and node.op_type in ("ArrayFeatureExtractor", "Gather"):
            return tuple(self.constants.get(node.input[0], ())) or None
        if node and (labels := _listed(node, "classlabels_")):
            return labels
        # A lone classifier may have had its label output taken off.
        named = [labels for node in self.nodes if (labels := _listed(node, "classlabels_"))]
        return named[0] if len(named) == 1 else None

    def reads(self, name: str) -> bool:
        """Whether a node may read an input. One with a graph inside it may read any."""
        return any(name in node.input or node.op_type in ("If", "Loop", "Scan") for node in self.nodes)

    def levels(self, widths: dict[str, int]) -> dict[Column, tuple[Any, ...]]:
        """The levels of each input column that reaches an encoder unchanged. Nodes come in running order."""
        holds: dict[str, list[Column]] = {name: [(name, i) for i in range(n)] for name, n in widths.items()}
        found = {}
        for node in self.nodes:
            columns = self._passed_on(node, holds)
            # An imputer looks the empty text up, which is not a level.
            levels = tuple(level for level in _listed(node, "cats_") or _listed(node, "keys_") if level != "")
            if levels and len(columns) == 1:
                found[columns[0]] = levels
            elif columns and node.op_type in _MOVES:
                holds[node.output[0]] = columns
        return found

    def _passed_on(self, node: Any, holds: dict[str, list[Column]]) -> list[Column]:
        """The input columns that a node works on; none where any of them is something else."""
        if node.op_type == "Concat":
            known = all(name in holds for name in node.input)
            return [column for name in node.input for column in holds[name]] if known else []
        columns = holds.get(node.input[-1 if node.op_type == "Where" else 0], []) if node.input else []
        if node.op_type in ("Gather", "ArrayFeatureExtractor"):
            return [columns[i] for i in self.constants.get(node.input[1], ()) if i < len(columns)]
        return columns
