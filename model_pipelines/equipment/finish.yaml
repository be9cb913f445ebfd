# After `anneal`: down to a low rate, with images that contain no equipment.
augmentation: {other_cameras: 0.2, weather: 0.25, stretch: 0.2, least_visible: 0.3, plain_finish: 0.25}
epochs: 4
batch: 16
learning_rate: 0.0005
keep: last
quantise: false
