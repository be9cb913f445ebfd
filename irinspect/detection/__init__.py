"""One `Detector` for every model: the model file, pre- and post-processing, and the back ends."""
