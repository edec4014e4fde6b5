"""Principal components of a feature table."""
