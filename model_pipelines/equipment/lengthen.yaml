# The packaged equipment model's longest stage: the faster activation, on simulated and real frames in simulated weather.
architecture: {activation: relu, aligned: true}
augmentation: {other_cameras: 0.2, weather: 0.2, stretch: 0.3, least_visible: 0.3, degrees: 8, plain_finish: 0.15}
epochs: 16
batch: 16
learning_rate: 0.002
quantise: false
