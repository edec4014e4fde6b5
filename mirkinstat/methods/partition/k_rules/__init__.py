"""The named rules for the number of clusters."""
