"""Turns what a PyTorch function does into a program. Only this package needs PyTorch to load."""

from opcert_checker.tracing import elementwise, indexing, norms, products, reductions, windows
from opcert_checker.tracing.tracer import Tracer

__all__ = ["Tracer", "elementwise", "indexing", "norms", "products", "reductions", "windows"]
