"""Agreement between two partitions."""
