# The packaged equipment model's stage in simulated weather, on the same frames as `pretrain`.
augmentation: {other_cameras: 0.2, weather: 0.4, plain_finish: 0.2, least_visible: 0}
epochs: 5
batch: 16
learning_rate: 0.001
quantise: false
