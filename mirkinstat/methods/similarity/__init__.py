"""Additive clustering of a similarity matrix: model, search and model selection."""
