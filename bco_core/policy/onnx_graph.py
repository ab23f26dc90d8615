"""Build an ONNX graph one node at a time."""

from typing import Any

import numpy as np

from bco_core.actions import ActionSpace
from bco_core.arrays import Floats

# Old versions, so that old runtimes on robots can load the file.
OPSET_VERSION = 13
IR_VERSION = 7


class GraphBuilder:
    """Collects the parts of a graph. Tensors are referred to by name."""

    def __init__(self) -> None:
        try:
            import onnx
        except ImportError:
            raise ValueError('ONNX needs an extra. In a clone: pip install ".[onnx]"') from None
        self.onnx = onnx
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self.constants: list[Any] = []
        self.nodes: list[Any] = []

    def add_input(self, name: str, *row_shape: int) -> str:
        """Declare a float input of shape `(batch, *row_shape)`, and return its name."""
        element_type = self.onnx.TensorProto.FLOAT
        shape: list[str | int] = ["batch", *row_shape]
        self.inputs.append(self.onnx.helper.make_tensor_value_info(name, element_type, shape))
        return name

    def add_optional_input(self, name: str, default: Floats) -> str:
        """Declare an input whose value is the row `default` if it is omitted. Return its name."""
        element_type = self.onnx.TensorProto.FLOAT
        shape = [None, *default.shape]
        self.inputs.append(self.onnx.helper.make_tensor_value_info(name, element_type, shape))
        initial_value = default[None].astype(np.float32)
        self.constants.append(self.onnx.numpy_helper.from_array(initial_value, name))
        return name

    def add_constant(self, value: Any) -> str:
        """Add a constant, as `float32` unless it is `int64` or `bool`, and return its name."""
        array = np.asarray(value)
        if array.dtype not in (np.int64, np.bool_):
            array = array.astype(np.float32)
        name = f"c{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def add_node(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Add a node whose `operands` are tensor names or constants, and return its output name."""
        input_names = [
            operand if isinstance(operand, str) else self.add_constant(operand)
            for operand in operands
        ]
        name = f"n{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, input_names, [name], **attributes))
        return name

    def select_columns(self, tensor: str, start: int, stop: int) -> str:
        """Add `tensor[:, start:stop]`, and return its name."""
        return self.add_node("Gather", tensor, np.arange(start, stop, dtype=np.int64), axis=1)

    def reshape(self, tensor: str, *shape: int) -> str:
        """Add `tensor.reshape(shape)`, and return its name."""
        return self.add_node("Reshape", tensor, np.array(shape, np.int64))

    def clip(self, tensor: str, low: Any, high: Any) -> str:
        """Add `tensor.clip(low, high)` with broadcasting, and return its name."""
        return self.add_node("Min", self.add_node("Max", tensor, low), high)

    def add_output(self, name: str, tensor: str, space: ActionSpace, *batch_shape: int) -> None:
        """Output the actions in `tensor` with shape `(batch, *batch_shape, *space.shape)`."""
        helper, tensor_types = self.onnx.helper, self.onnx.TensorProto
        is_float = np.dtype(space.dtype).kind == "f"
        element_type = tensor_types.FLOAT if is_float else tensor_types.INT64
        row_shape = [*batch_shape, *space.shape]
        reshaped = self.reshape(tensor, -1, *row_shape)
        self.nodes.append(helper.make_node("Cast", [reshaped], [name], to=element_type))
        shape: list[str | int] = ["batch", *row_shape]
        self.outputs.append(helper.make_tensor_value_info(name, element_type, shape))

    def serialise_model(self) -> bytes:
        """Return the file's content."""
        helper = self.onnx.helper
        graph = helper.make_graph(self.nodes, "policy", self.inputs, self.outputs, self.constants)
        opsets = [helper.make_opsetid("", OPSET_VERSION)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return bytes(model.SerializeToString())
