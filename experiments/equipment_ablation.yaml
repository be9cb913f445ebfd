# The equipment paper's three changes, alone and together, from random weights.
data: ../data_configs/substation.yaml
recipe: {epochs: 60, quantise: false, augmentation: {least_visible: 0}}
models:
  YOLOv5: {architecture: {csp_faster: false, sknet: false, siou: false}}
  with CSP_Faster: {architecture: {sknet: false, siou: false}}
  with SKNet: {architecture: {csp_faster: false, siou: false}}
  with SIoU: {architecture: {csp_faster: false, sknet: false}}
  model A: {}
  model A tuned by HCSSA: {learning_rate: 0.00104, weight_decay: 0.328}  # from reports/tuning/model_a
