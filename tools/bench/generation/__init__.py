"""Text generation with SmolLM2-135M, beside ONNX Runtime and llama.cpp."""
