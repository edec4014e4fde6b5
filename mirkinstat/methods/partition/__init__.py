"""Methods that partition the rows of a feature table."""
