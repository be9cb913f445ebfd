"""Model-labelling for the packaged models' training data. Not part of the installed package."""
