"""Labelled matrices and contingency tables."""
