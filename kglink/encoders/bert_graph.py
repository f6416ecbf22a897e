"""A BERT model's layers as an int8 ONNX graph, built from its weights alone."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from kglink.encoders.encoder import WEIGHT_RANGE, quantised, tapped_layers

_CONTRIB = "com.microsoft"


def bert_graph(
    weight: Callable[[str], np.ndarray], config: Mapping[str, Any], layers: Iterable[int]
) -> ModelProto:
    """Maps token vectors (texts, tokens, width) to states (texts, tokens, 3, width).

    Each token is quantised on its own scale, so its states do not depend on the batch.
    `layers` counts through the model's layers, and may show progress as it does.
    """
    graph, width = _Graph(), config["hidden_size"]

    def normalise(x: str, name: str) -> str:
        scale, bias = weight(f"{name}.LayerNorm.weight"), weight(f"{name}.LayerNorm.bias")
        return graph.op("LayerNormalization", x, scale, bias, epsilon=config["layer_norm_eps"])

    def dense(x: str, *names: str) -> str:
        matrix, bias = (
            np.concatenate([weight(f"{name}.{part}") for name in names])
            for part in ("weight", "bias")
        )
        return graph.op("Add", graph.int8_product(x, matrix), bias)

    positions = weight("embeddings.position_embeddings.weight")
    positions = positions + weight("embeddings.token_type_embeddings.weight")[0]
    length = graph.op("Shape", "vectors", start=1, end=2)
    x = graph.op("Add", "vectors", graph.op("Slice", positions, np.array([0]), length))
    states = [normalise(x, "embeddings")]
    for layer in layers:
        x, name = states[-1], f"encoder.layer.{layer}"
        joined = dense(x, *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        parts = [
            graph.op("Slice", joined, np.array([i]), np.array([i + width]), np.array([2]))
            for i in range(0, 3 * width, width)
        ]
        heads = config["num_attention_heads"]
        attended = graph.op("MultiHeadAttention", *parts, domain=_CONTRIB, num_heads=heads)
        x = graph.op("Add", x, dense(attended, f"{name}.attention.output.dense"))
        x = normalise(x, f"{name}.attention.output")
        hidden = graph.op("Gelu", dense(x, f"{name}.intermediate.dense"), domain=_CONTRIB)
        x = graph.op("Add", x, dense(hidden, f"{name}.output.dense"))
        states.append(normalise(x, f"{name}.output"))
    taps = [graph.op("Unsqueeze", states[i], np.array([2])) for i in tapped_layers(len(states) - 1)]
    return graph.model(graph.op("Concat", *taps, axis=2), width)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def int8_product(self, x: str, matrix: np.ndarray) -> str:
        integers, scales = quantised("", matrix, WEIGHT_RANGE).values()
        one, zero_point = np.float32(1), np.uint8(128)
        row_scales = self.op("ReduceMax", self.op("Abs", x), np.array([-1]))
        row_scales = self.op("Mul", row_scales, np.float32(1 / 127))
        rows = self.op("QuantizeLinear", self.op("Div", x, row_scales), one, zero_point)
        product = self.op(
            "MatMulIntegerToFloat", rows, integers.T, one, scales, zero_point, domain=_CONTRIB
        )
        return self.op("Mul", product, row_scales)

    def model(self, output: str, width: int) -> ModelProto:
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["texts", "tokens", *shape])]
            for name, shape in (("vectors", [width]), (output, [3, width]))
        )
        graph = helper.make_graph(self.nodes, "bert", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def _constant(self, value: np.ndarray | np.generic) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
