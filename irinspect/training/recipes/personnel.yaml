# A personnel model from ImageNet weights, in one short stage.
task: personnel
architecture: {name: mobilenet_yolov4}
preprocessing: {size: 416, channels: rgb, gamma: 1.2}
augmentation: {degrees: 2}
epochs: 70
batch: 8
learning_rate: 0.0015
backbone_rate: 0.25
freeze: early
label_smoothing: 0.01
