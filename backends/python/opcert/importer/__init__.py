"""Finds the layers of an ONNX model that opcert can check. docs/import.md has the rules."""
