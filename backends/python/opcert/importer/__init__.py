"""Finds the layers of a model that opcert can check. docs/import.md has the rules."""
