# A baseline, at its published size.
architecture: {name: faster_rcnn}
