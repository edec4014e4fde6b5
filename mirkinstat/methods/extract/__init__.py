"""Extraction of user-defined patterns from a matrix."""
