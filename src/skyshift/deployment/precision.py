"""An ONNX graph in FP16 or INT8. Decoding stays in FP32, where a box's place is exact."""

import copy
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np

from skyshift.deployment.views import View
from skyshift.inference.exported import network_inputs
from skyshift.inference.runtimes import onnx_runtime
from skyshift.inference.runtimes.network import Header

_WEIGHTED, _BETWEEN = ("Conv", "ConvTranspose", "MatMul"), ("Relu", "Add", "MaxPool", "Resize")
_HALF = "/fp16"
# A CPU stays in integers only if what lies between the convolutions is quantised too.
# Without VNNI, its sums overflow unless the weights keep to 7 bits.
FOR_CPUS = {"op_types_to_quantize": ["Conv", *_BETWEEN], "reduce_range": True}
# TensorRT wants zero points of 0, float biases, and nothing between the layers that it fuses.
FOR_TENSORRT = {
    "op_types_to_quantize": ["Conv"],
    "extra_options": {
        "ActivationSymmetric": True,
        "QuantizeBias": False,
        "OpTypesToExcludeOutputQuantization": ["Conv"],
    },
}


def in_fp16(model: Any) -> Any:
    """ONNX Runtime's converter would round what passes between FP32 nodes too, boxes included."""
    onnx, model = import_module("onnx"), copy.deepcopy(model)
    graph, nodes = model.graph, []
    body, weights = _body(graph), {weight.name: weight for weight in graph.initializer}
    halves: set[str] = set()
    results: set[str] = set()
    restored: set[str] = set()

    def cast(source: str, target: str, to: int) -> None:
        nodes.append(onnx.helper.make_node("Cast", [source], [target], f"{target}/cast", to=to))

    for node in graph.node:
        follows = node.op_type in _BETWEEN and not results.isdisjoint(node.input)
        if node.name not in body or not (follows or node.op_type in _WEIGHTED):
            for name in sorted(results.intersection(node.input) - restored):
                restored.add(name)
                cast(name + _HALF, name, onnx.TensorProto.FLOAT)
            nodes.append(node)
            continue
        for index, name in enumerate(node.input[: 1 if node.op_type == "Resize" else None]):
            if name in weights and name not in halves:
                values = onnx.numpy_helper.to_array(weights[name]).astype(np.float16)
                graph.initializer.append(onnx.numpy_helper.from_array(values, name + _HALF))
            elif name not in halves:
                cast(name, name + _HALF, onnx.TensorProto.FLOAT16)
            halves.add(name)
            node.input[index] += _HALF
        halves.add(node.output[0])
        results.add(node.output[0])
        node.output[0] += _HALF
        nodes.append(node)
    used = {name for node in nodes for name in node.input}
    kept = [weight for weight in graph.initializer if weight.name in used]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    return model


def in_int8(model: Any, header: Header, views: Sequence[View], tensorrt: bool) -> Any:
    """With Q/DQ nodes, for the ranges that `views` reach and each output channel's weights."""
    feeds = (network_inputs(view.pixels[None], header, view.altitude_m) for view in views)
    with _quantiser() as quantization, TemporaryDirectory() as folder:
        onnx, plain, quantised = import_module("onnx"), Path(folder, "a"), Path(folder, "b.onnx")
        quantization.quant_pre_process(copy.deepcopy(model), plain, skip_symbolic_shape=True)
        model = onnx.load(plain)
        quantization.quantize_static(
            model,
            quantised,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            nodes_to_quantize=_convolutional(model.graph),
            per_channel=True,
            activation_type=quantization.QuantType["QInt8" if tensorrt else "QUInt8"],
            **(FOR_TENSORRT if tensorrt else FOR_CPUS),
        )
        model = onnx.load(quantised)
    # The quantiser leaves every tensor's shape, and ONNX Runtime's own operator sets.
    del model.graph.value_info[:]
    for unused in [each for each in model.opset_import if each.domain]:
        model.opset_import.remove(unused)
    return model


def _body(graph: Any) -> set[str]:
    """The nodes that lead to a convolution. A head's last layers and its decoding lead to none."""
    needed: set[str] = set()
    body = set()
    for node in reversed(graph.node):
        if leads := not needed.isdisjoint(node.output):
            body.add(node.name)
        if leads or node.op_type == "Conv":
            needed.update(node.input)
    return body


def _convolutional(graph: Any) -> list[str]:
    """The body's convolutions and what joins them. A transformer's sums are too wide for 8 bits."""
    body, names = _body(graph), []
    results: set[str] = set()
    for node in graph.node:
        operands = node.input[: 2 if node.op_type == "Add" else 1]
        joins = node.op_type in _BETWEEN and results.issuperset(operands)
        if node.name in body and (joins or node.op_type == "Conv"):
            names.append(node.name)
            results.update(node.output)
    return names


@contextmanager
def _quantiser() -> Iterator[Any]:
    """ONNX Runtime's, kept from logging advice that is not for our users."""
    onnx_runtime.library()
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield import_module("onnxruntime.quantization")
    finally:
        logging.disable(level)
