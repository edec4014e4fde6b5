"""The rule of `cluster`: candidates, the signals that score them, and the choice."""
