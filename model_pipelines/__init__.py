"""How the packaged models are trained. Not shipped."""
