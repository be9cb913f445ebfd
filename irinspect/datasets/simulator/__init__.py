"""Synthetic thermograms of substations and lines, with exact boxes and faults of known size."""
