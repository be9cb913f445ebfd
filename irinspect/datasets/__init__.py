"""Data configs, label formats, splits and synthetic scenes."""
