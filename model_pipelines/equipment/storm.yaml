# The packaged equipment model's stage with the most weather. The lower white point keeps a lightning channel, or a large
# fault, from compressing the rest of the frame into a few dark levels.
preprocessing: {window: [0.005, 0.99]}
augmentation: {other_cameras: 0.2, weather: 0.55, stretch: 0.2, least_visible: 0.3, plain_finish: 0.34}
epochs: 6
batch: 16
learning_rate: 0.0007
keep: last
