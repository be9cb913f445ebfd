# The personnel paper's two stages.
task: personnel
architecture: {name: mobilenet_yolov4}
preprocessing: {size: 416, channels: rgb, gamma: 1.2}
frozen_stage: {epochs: 100, batch: 8, learning_rate: 0.001}
epochs: 100
batch: 4
learning_rate: 0.0001
final_learning_rate: 0.000001
warmup: 0.1
label_smoothing: 0.01
nms_iou: 0.3
