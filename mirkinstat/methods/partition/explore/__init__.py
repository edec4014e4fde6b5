"""Partitions for several numbers of clusters, and the data of their interactive page."""
