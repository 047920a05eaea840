"""What an ONNX graph's nodes tell of its classes, its outputs and its inputs' levels."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

# An input's name, and a column's position in it.
Column = tuple[str, int]
# The operators that move columns about, or fill their gaps, without changing a value.
_MOVES = ("ArrayFeatureExtractor", "Cast", "Concat", "Gather", "Identity", "Reshape", "Where")


@dataclass(frozen=True)
class _Node:
    kind: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any]

    def listed(self, prefix: str) -> tuple[Any, ...]:
        """The values of the attribute that is named by this prefix and a type, as "cats_strings" is."""
        for name, attribute in self.attributes.items():
            texts = (text.decode() for text in attribute.strings)
            if name.startswith(prefix) and (values := (*texts, *attribute.ints, *attribute.floats)):
                return values
        return ()


class Graph:
    def __init__(self, graph: Any, onnx: ModuleType) -> None:
        self.nodes = [
            _Node(node.op_type, list(node.input), node.output[0], {a.name: a for a in node.attribute})
            for node in graph.node
        ]
        self.indices = {
            tensor.name: onnx.numpy_helper.to_array(tensor).ravel().tolist()
            for tensor in graph.initializer
            if tensor.data_type == onnx.TensorProto.INT64
        }

    def predictor(self) -> str | None:
        """The operator that predicts, where it is one of ONNX's own classifiers and regressors."""
        kinds = (node.kind for node in reversed(self.nodes))
        return next((kind for kind in kinds if kind.endswith(("Regressor", "Classifier"))), None)

    def class_labels(self) -> tuple[Any, ...] | None:
        return next(filter(None, (node.listed("classlabels_") for node in reversed(self.nodes))), None)

    def gives_scores(self) -> bool:
        """Whether it ends in a support-vector or linear classifier whose margins are left as they are."""
        if any(node.kind in ("Softmax", "Sigmoid", "Exp") for node in self.nodes):
            return False
        return any(
            node.kind in ("LinearClassifier", "SVMClassifier")
            and getattr(node.attributes.get("post_transform"), "s", b"NONE") == b"NONE"
            and not node.listed("prob_a")
            for node in self.nodes
        )

    def levels(self, widths: dict[str, int]) -> dict[Column, tuple[Any, ...]]:
        """The levels of each input column that reaches an encoder unchanged. Nodes come in running order."""
        holds: dict[str, list[Column]] = {name: [(name, i) for i in range(n)] for name, n in widths.items()}
        found = {}
        for node in self.nodes:
            columns = self._passed_on(node, holds)
            # An imputer looks the empty text up, which is not a level.
            levels = tuple(level for level in node.listed("cats_") or node.listed("keys_") if level != "")
            if levels and len(columns) == 1:
                found[columns[0]] = levels
            elif columns and node.kind in _MOVES:
                holds[node.output] = columns
        return found

    def _passed_on(self, node: _Node, holds: dict[str, list[Column]]) -> list[Column]:
        """The input columns that a node works on; none where any of them is something else."""
        if node.kind == "Concat":
            known = all(name in holds for name in node.inputs)
            return [column for name in node.inputs for column in holds[name]] if known else []
        columns = holds.get(node.inputs[-1 if node.kind == "Where" else 0], []) if node.inputs else []
        if node.kind in ("Gather", "ArrayFeatureExtractor"):
            return [columns[i] for i in self.indices.get(node.inputs[1], ()) if i < len(columns)]
        return columns
