import cv2
import numpy as np

from irinspect import Detections, Frame
from irinspect.datasets.simulator.solids import CLASS_NAMES


def make_detections(*rows, names=CLASS_NAMES, score=0.9):
    """Return the detections of (label, box) rows."""
    boxes = np.array([box for _, box in rows], np.float32).reshape(-1, 4)
    classes = np.array([names.index(label) for label, _ in rows], np.intp)
    return Detections(boxes, np.full(len(rows), score, np.float32), classes, names)


def make_sky(sky_c=-10):
    return np.full((288, 384), sky_c, np.float32)


def make_frame(celsius):
    """Return `celsius` as a camera sees it, with blur and noise."""
    noise = np.random.default_rng(0).normal(0, 0.05, celsius.shape).astype(np.float32)
    return Frame(cv2.GaussianBlur(celsius, (0, 0), 0.8) + noise, has_temperatures=True)
