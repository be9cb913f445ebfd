"""Report pages, tables and plots."""
