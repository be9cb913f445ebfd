# The packaged personnel model's second stage, on completed labels. Bare hands, as a class of their own, are hard negatives for gloves.
augmentation: {degrees: 8, contrast: 0.55, least_visible: 0}
epochs: 36
learning_rate: 0.0012
backbone_rate: 0.3
freeze: early
label_smoothing: 0.01
