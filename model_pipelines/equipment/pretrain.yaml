# The packaged equipment model's long stage, on simulated and real frames together.
augmentation: {other_cameras: 0.25, plain_finish: 0.15, least_visible: 0}
epochs: 18
batch: 16
learning_rate: 0.002
quantise: false
