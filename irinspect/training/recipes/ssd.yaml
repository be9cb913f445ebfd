# A baseline, at its published size.
architecture: {name: ssd}
