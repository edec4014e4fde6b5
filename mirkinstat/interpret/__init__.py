"""Cluster-by-feature statistics shared by the partition, divisive and PCA methods."""
