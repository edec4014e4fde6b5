"""K-Means, K-Medians and anomalous patterns."""
