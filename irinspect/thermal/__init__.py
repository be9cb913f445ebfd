"""Measuring and grading: pure functions of a frame and its detections."""
