# The personnel paper's attention and scales (its Table 2), all from ImageNet.
data: ../data_configs/personnel.yaml
recipe:
  task: personnel
  architecture: {name: mobilenet_yolov4}
  preprocessing: {size: 256, channels: rgb}
  epochs: 8
  backbone_rate: 0.25
  freeze: early
  quantise: false
  augmentation: {least_visible: 0}
models:
  no attention: {architecture: {attention: none, scales: 3}}
  SE: {architecture: {attention: se, scales: 3}}
  CBAM: {architecture: {attention: cbam, scales: 3}}
  ECA: {architecture: {scales: 3}}
  ECA, four scales: {}
