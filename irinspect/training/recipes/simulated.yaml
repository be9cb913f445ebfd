# The packaged equipment model's network on simulated frames alone, from random weights.
architecture: {activation: relu, aligned: true}
epochs: 6
batch: 16
learning_rate: 0.003
quantise: false
