"""Makes a network compute in 8-bit integers, without shifting its readings or making them noisy."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from fundus_demo.core.geometry import Pixels
from trainer.models.network import Network

# Convolutions, and what lies between them. Anything after the last convolution stays in floating point.
IN_INTEGERS = ("Conv", "Add", "Mul", "Sigmoid", "Relu", "Clip", "Concat", "Slice", "Split", "Resize", "MaxPool")
# With 7-bit weights, a processor without VNNI cannot overflow, so it gives the same readings.
LARGEST_WEIGHT = 64
VIEWS_FOR_BIASES = 64


def _is_rounded(layer: str, network: Network) -> bool:
    """`layer` is its name in torch or in ONNX."""
    return not any(re.search(pattern, layer.replace("/", ".")) for pattern in network.never_rounded)


@torch.no_grad()
def round_weights(network: Network, typical: Sequence[Pixels]) -> None:
    """Rounding shifts each channel's mean, which would move every outline one way. The biases take that back."""
    batch = torch.from_numpy(np.stack(typical[:VIEWS_FOR_BIASES]))
    rounded = (layer for name, layer in network.named_modules() if _is_rounded(name, network))
    layers = [layer for layer in rounded if isinstance(layer, nn.Conv2d) and layer.out_channels > 2]
    means: dict[nn.Module, Tensor] = {}

    def keep_mean(layer: nn.Conv2d, _: object, output: Tensor) -> Tensor:
        mean = output.mean((0, 2, 3))
        shift = means.setdefault(layer, mean) - mean
        layer.bias = nn.Parameter(shift if layer.bias is None else layer.bias + shift)
        return output + shift[:, None, None]

    hooks = [layer.register_forward_hook(keep_mean) for layer in layers]
    network(batch)
    for layer in layers:
        step = layer.weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / LARGEST_WEIGHT
        layer.weight.copy_((layer.weight / step).round() * step)
    network(batch)
    for hook in hooks:
        hook.remove()


class _Inputs(quantization.CalibrationDataReader):
    def __init__(self, views: Sequence[Pixels]) -> None:
        self._views = iter(views)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(({"pixels": view[None]} for view in self._views), None)


def quantise(model: onnx.ModelProto, network: Network, typical: Sequence[Pixels], path: Path) -> None:
    logging.disable(logging.WARNING)  # it advises preprocessing, which onnxslim has done
    try:
        quantization.quantize_static(
            model,
            path,
            _Inputs(typical),
            nodes_to_quantize=[name for name in _between_convolutions(model.graph) if _is_rounded(name, network)],
            op_types_to_quantize=list(IN_INTEGERS),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
    finally:
        logging.disable(logging.NOTSET)


def _between_convolutions(graph: onnx.GraphProto) -> list[str]:
    """Each output's last convolution is left out too: outlines are traced to a fraction of its steps."""
    feeds_one: set[str] = set()
    before = []
    for node in reversed(graph.node):
        if feeds := not feeds_one.isdisjoint(node.output):
            before.append(node)
        if feeds or node.op_type == "Conv":
            feeds_one.update(node.input)
    return [node.name for node in before if node.op_type in IN_INTEGERS]
