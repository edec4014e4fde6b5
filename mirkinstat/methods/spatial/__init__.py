"""Hierarchies of signals and images."""
