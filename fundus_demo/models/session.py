"""One ONNX model of a release, run on a box of a photograph."""

import onnxruntime

from fundus_demo import roi
from fundus_demo.geometry import Box, Floats, Pixels
from fundus_demo.release import GRAPHS, ModelName, Release


class Session:
    def __init__(self, release: Release, name: ModelName, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Three sessions take turns; one that spins while idle takes a core from the next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._size = release.config.input_sizes[name]
        self._session = onnxruntime.InferenceSession(release.read(GRAPHS[name]), options, ["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, pixels: Pixels, box: Box) -> dict[str, Floats]:
        view = roi.standardise(roi.crop(pixels, box, self._size, self._size))
        results = self._session.run(self._outputs, {"pixels": view[None]})
        return {name: result[0] for name, result in zip(self._outputs, results, strict=True)}
