"""Divisive hierarchies of a feature table."""
