# The equipment paper's comparison, at matched small widths, from random weights, on one budget.
data: ../data_configs/substation.yaml
recipe: {epochs: 60, quantise: false, augmentation: {least_visible: 0}}
models:
  YOLOv5: {architecture: {csp_faster: false, sknet: false, siou: false}}
  YOLOv3: {architecture: {name: yolov3, width: 0.25, depth: 0.33}}
  YOLOv4: {architecture: {name: yolov4, width: 0.25, depth: 0.33}}
  YOLOv5nu: {architecture: {name: yolov5nu}}
  YOLO26n: {architecture: {name: yolo26n}}
  model A: {}
  starter: equipment
