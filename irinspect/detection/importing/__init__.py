"""Detectors that ultralytics exported as ONNX: `irinspect import`, and the back end that runs their graphs."""
