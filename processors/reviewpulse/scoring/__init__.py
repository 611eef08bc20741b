"""The trained networks, served by ONNX Runtime, and their n-gram side branch."""
