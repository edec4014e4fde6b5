"""Helpers for matplotlib figures."""
