"""Matching, metrics and precision-recall curves, for any model."""
