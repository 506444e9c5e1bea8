"""The checker behind opcert.check. docs/python.md is its manual."""
