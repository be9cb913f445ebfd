"""The data of the two equipment models."""
