"""The ops in PyTorch's own: a module for each family, with a function for each op."""
