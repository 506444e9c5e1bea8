"""What each ONNX node is in opcert's ops. Every module has a table of its readers."""
