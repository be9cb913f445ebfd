"""Errors, the settings base class, progress and executors."""
