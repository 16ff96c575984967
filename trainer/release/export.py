"""From a torch network to the ONNX file that a release holds."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxslim
import torch
from onnx import helper, numpy_helper

from fundus_demo.core.geometry import Pixels
from trainer.models.network import Network
from trainer.release.int8 import quantise, round_weights

OPSET = 17


def export_onnx(network: Network, size: int, path: Path, typical: Sequence[Pixels] = ()) -> None:
    """With `typical` inputs, from which each layer's range is taken, the file computes in 8-bit integers."""
    network.float().eval()
    if typical:
        round_weights(network, typical)
    exported = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter needs no further package, and writes no source paths into the graph.
        torch.onnx.export(
            network,
            (torch.zeros(1, size, size, 3, dtype=torch.uint8),),
            exported,  # type: ignore[arg-type]
            input_names=["pixels"],
            output_names=list(network.outputs),
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnxslim.slim(onnx.load_from_string(exported.getvalue()))
    if typical:
        quantise(model, network, typical, path)
    else:
        _store_kernels_in_half(model.graph)
        onnx.save(model, path)
    onnx.checker.check_model(path)


def _store_kernels_in_half(graph: onnx.GraphProto) -> None:
    """Halves the file. onnxruntime widens them once, on loading, and computes in single precision."""
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) == 4:
            name, half_name = tensor.name, f"{tensor.name}.half"
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), half_name))
            graph.node.insert(0, helper.make_node("Cast", [half_name], [name], to=onnx.TensorProto.FLOAT))
