# A baseline, at its published size.
architecture: {name: yolo26n}
