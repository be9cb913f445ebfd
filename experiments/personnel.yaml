# The personnel paper's main comparison, at small sizes. Neither starts from ImageNet, which YOLOv4 has no weights for.
data: ../data_configs/personnel.yaml
recipe:
  task: personnel
  preprocessing: {size: 256, channels: rgb}
  pretrained: false
  epochs: 15
  quantise: false
  augmentation: {least_visible: 0}
models:
  YOLOv4: {architecture: {name: yolov4, width: 0.25, depth: 0.33}}
  model B: {architecture: {name: mobilenet_yolov4}}
  starter: personnel
