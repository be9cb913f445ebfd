# The packaged equipment model's last stage, on real frames alone, at the rate and decay that `tune` found.
augmentation: {other_cameras: 0.2, weather: 0.5, least_visible: 0}
epochs: 8
learning_rate: 0.000114
weight_decay: 0.0123
