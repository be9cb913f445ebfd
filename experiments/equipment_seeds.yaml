# Four networks of equipment.yaml, with three seeds each.
data: ../data_configs/substation.yaml
recipe: {epochs: 60, quantise: false, augmentation: {least_visible: 0}}
seeds: [0, 1, 2]
models:
  YOLOv5: {architecture: {csp_faster: false, sknet: false, siou: false}}
  YOLOv3: {architecture: {name: yolov3, width: 0.25, depth: 0.33}}
  YOLO26n: {architecture: {name: yolo26n}}
  model A: {}
