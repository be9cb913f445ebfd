# The personnel paper's gamma (its Table 6): one model, at ten gamma values. The packaged model was trained at 1.2.
data: ../data_configs/personnel.yaml
models:
  gamma 0.2: {model: personnel, gamma: 0.2}
  gamma 0.4: {model: personnel, gamma: 0.4}
  gamma 0.6: {model: personnel, gamma: 0.6}
  gamma 0.8: {model: personnel, gamma: 0.8}
  gamma 1: {model: personnel, gamma: 1}
  gamma 1.2: {model: personnel, gamma: 1.2}
  gamma 1.4: {model: personnel, gamma: 1.4}
  gamma 1.6: {model: personnel, gamma: 1.6}
  gamma 1.8: {model: personnel, gamma: 1.8}
  gamma 2: {model: personnel, gamma: 2}
