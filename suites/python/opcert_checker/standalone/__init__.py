"""Calls a kernel on given tensors, under guard.

This package is copied into every saved failure, so it imports nothing of opcert, and itself only
by relative names.
"""
