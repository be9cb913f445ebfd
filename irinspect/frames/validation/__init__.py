"""Validation of a temperature grid: invalid pixels become NaN, and over-range pixels a lower bound."""
