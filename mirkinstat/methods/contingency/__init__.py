"""Correspondence analysis and aggregation of contingency tables."""
