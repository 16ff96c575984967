"""One ONNX model, run on a view of a photograph."""

import onnxruntime

from fundus_demo.core.geometry import Floats, Pixels

# Named, because onnxruntime also offers a provider that sends its input to a server.
CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class Session:
    def __init__(self, graph: bytes, size: int, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Three sessions take turns; one that spins while idle takes a core from the next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # CUDA has no integer convolutions, so it would be slower, and would give other readings.
        on_cuda = CUDA in onnxruntime.get_available_providers() and b"QuantizeLinear" not in graph
        self.size = size
        self._session = onnxruntime.InferenceSession(graph, options, [CUDA, CPU] if on_cuda else [CPU])
        self._outputs = [output.name for output in self._session.get_outputs()]

    @property
    def provider(self) -> str:
        return self._session.get_providers()[0]

    def run(self, standardised: Pixels) -> dict[str, Floats]:
        results = self._session.run(self._outputs, {"pixels": standardised[None]})
        return {name: result[0] for name, result in zip(self._outputs, results, strict=True)}
