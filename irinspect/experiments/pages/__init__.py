"""The tables, plots and pages that the experiments write."""
