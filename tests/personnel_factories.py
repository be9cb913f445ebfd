"""Constructed detections of workers, in a frame of 640 x 400 pixels."""

from dataclasses import replace

import numpy as np

from irinspect import Detections
from irinspect.personnel.rules import DEFAULT_RULE_BOOK_PATH, RuleBook
from irinspect.personnel.verdicts import evaluate_rules

RULE_BOOK = RuleBook.read(DEFAULT_RULE_BOOK_PATH)
EVIDENCE_CLASSES = ("person", "helmet", "glove", "head", "hand", "vest", "badge", "operatingbar", "powerchecker")
_ITEM_BOXES = {
    "person": (0, 0, 80, 240),
    "helmet": (22, 0, 58, 28),
    "carried helmet": (48, 120, 84, 148),
    "head": (24, 0, 56, 40),
    "left glove": (0, 115, 16, 135),
    "right glove": (64, 115, 80, 135),
    "left hand": (0, 115, 16, 135),
    "right hand": (64, 115, 80, 135),
    "vest": (10, 45, 70, 130),
    "carried vest": (65, 130, 105, 215),
    "badge": (0, 60, 16, 76),
    "operatingbar": (70, -40, 130, 135),
    "powerchecker": (70, 70, 100, 135),
}


def make_worker(x=100, y=50, size=1.0, *items):
    """Return (class, box, score) rows for a person, 80 x 240 at size 1, and for each of `items` on them."""
    return [(name.split()[-1], np.array(_ITEM_BOXES[name]) * size + (x, y, x, y), 0.9) for name in ("person", *items)]


def make_detections(rows, classes):
    """Return the (class, box, score) `rows` as the detections of a model with `classes`."""
    names, boxes, scores = zip(*sorted(rows, key=lambda row: -row[2]), strict=True)
    class_ids = np.array([classes.index(name) for name in names])
    return Detections(np.array(boxes, np.float32), np.array(scores, np.float32), class_ids, classes)


def evaluate_rows(rows, work=None, classes=EVIDENCE_CLASSES, top_row=None, zones=()):
    """Return the people of `rows`, from left to right. Every threshold is 0.5."""
    rule_set = replace(RULE_BOOK.select_rules(work, classes), zones=zones)
    thresholds = np.full(len(classes), 0.5)
    people = evaluate_rules(make_detections(rows, classes), thresholds, (640, 400), 416, rule_set, top_row)
    return sorted(people, key=lambda person: person.box[0])
