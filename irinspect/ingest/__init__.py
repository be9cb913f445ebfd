"""Unattended inspection of the surveys in a drop directory."""
