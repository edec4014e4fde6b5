"""The comparison of an outcome between clusters."""
