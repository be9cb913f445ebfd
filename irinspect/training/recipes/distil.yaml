# For `irinspect distil`. An epoch is four crops of each training image.
architecture: {backbone: csp}
augmentation: {degrees: 15}
epochs: 120
batch: 16
learning_rate: 0.004
weight_decay: 0.01
