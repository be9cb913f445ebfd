# The equipment paper's network from random weights, on the budget of the experiments.
epochs: 60
quantise: false
