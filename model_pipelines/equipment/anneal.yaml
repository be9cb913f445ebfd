# After `lengthen`, whose best epoch may be one at a high rate: a short decay to a low one.
augmentation: {other_cameras: 0.2, weather: 0.3, stretch: 0.2, least_visible: 0.3, plain_finish: 0.5}
epochs: 3
batch: 16
learning_rate: 0.0006
quantise: false
