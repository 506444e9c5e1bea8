"""The op library in PyTorch's own ops: a module for each family, with a function for each op."""
