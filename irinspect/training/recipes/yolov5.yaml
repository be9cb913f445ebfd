# A baseline, at its published size for the nano model.
architecture: {csp_faster: false, sknet: false, siou: false}
