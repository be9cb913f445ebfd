# Fine-tuning an equipment model on real frames.
augmentation: {other_cameras: 0.2, weather: 0.3}
epochs: 30
learning_rate: 0.0005
