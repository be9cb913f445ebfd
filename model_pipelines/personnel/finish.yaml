# The packaged personnel model's last stage, which drops the class `hand` and tightens the boxes.
augmentation: {degrees: 0, scale: 0.35, mosaic: 0.5, plain_finish: 0.4, least_visible: 0}
epochs: 5
learning_rate: 0.0004
backbone_rate: 0.3
freeze: early
label_smoothing: 0.01
