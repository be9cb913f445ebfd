"""Bounded readers for tables and YAML; managed output directories, atomic writes and SQLite."""
