# The personnel paper's split ratios (its Table 3). The test set is fixed; the training set shrinks in the paper's proportions.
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
  5 to 5: {train_images: 887}
  6 to 4: {train_images: 1064}
  7 to 3: {train_images: 1241}
  8 to 2: {train_images: 1419}
  9 to 1: {}  # all 1,596
