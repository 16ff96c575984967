"""The three ONNX models, run by onnxruntime."""
