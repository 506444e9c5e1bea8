"""Runs a sweep, and keeps what it finds."""
