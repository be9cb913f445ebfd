"""The `tune` job: a search over a recipe's settings, with HCSSA as an Optuna sampler."""
