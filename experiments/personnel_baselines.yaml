# The other baselines of the personnel paper, on the budget of personnel.yaml, with which it can share --trained.
data: ../data_configs/personnel.yaml
recipe:
  task: personnel
  preprocessing: {size: 256, channels: rgb}
  pretrained: false
  epochs: 15
  quantise: false
  augmentation: {least_visible: 0}
models:
  model B: {architecture: {name: mobilenet_yolov4}}
  YOLOv3: {architecture: {name: yolov3, width: 0.25, depth: 0.33}}
  SSD: {architecture: {name: ssd, small: true}}
  Faster R-CNN: {architecture: {name: faster_rcnn, small: true}, learning_rate: 0.0003}
