"""The survey sheet: the user's table of site, asset and conditions for each file."""
