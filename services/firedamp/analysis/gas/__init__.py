"""The gas fingerprint pipeline: clusters that are free of concentration and follow drift."""
