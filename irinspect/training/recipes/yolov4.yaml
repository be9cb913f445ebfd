# A baseline, at its published size.
architecture: {name: yolov4}
