"""A personnel detector combined with the rules of a type of work."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irinspect.detection.boxes import compute_iou
from irinspect.detection.detector import Detector
from irinspect.frames.frame import Frame
from irinspect.personnel.rules import DEFAULT_RULE_BOOK_PATH, RuleBook, RuleSet
from irinspect.personnel.verdicts import LOW_CONFIDENCE_FACTOR, UNCERTAIN_PERSON_VERDICT, Person, evaluate_rules

_CROP_SCALE = 1.5
_MIN_MATCH_IOU = 0.5


class Inspector:
    """Gives each person in a photo a verdict under each rule, as `watch` does. Thread-safe.

    Args:
        detector: A personnel detector.
        rule_set: The rules. By default, those of general work.

    Example:
        >>> import numpy as np
        >>> from irinspect import Detector, Frame, Inspector
        >>> inspector = Inspector(Detector.load("personnel"))
        >>> inspector([Frame(np.zeros((240, 320, 3), np.uint8))])
        [[]]
    """

    def __init__(self, detector: Detector, rule_set: RuleSet | None = None) -> None:
        self.rule_set = rule_set or RuleBook.read(DEFAULT_RULE_BOOK_PATH).select_rules(None, detector.names)
        self.backend, self._thresholds = detector.backend, detector.thresholds
        self._detector = Detector(detector.spec, detector.backend)
        self._detector.thresholds = detector.thresholds * LOW_CONFIDENCE_FACTOR

    def __call__(self, frames: Sequence[Frame]) -> list[list[Person]]:
        """Evaluate photos. A violation that is inferred from a missing item is verified on a crop of its person.

        Args:
            frames: The photos.

        Returns:
            For each photo, its confidently detected people by descending score.
        """
        results = zip(frames, self.evaluate_video_frames(frames), strict=True)
        return [self.verify_with_crops(frame, people) for frame, people in results]

    def evaluate_video_frames(self, frames: Sequence[Frame]) -> list[list[Person]]:
        """Return each frame's people from one inference, with those of low confidence. Later frames verify them."""
        return self._evaluate_frames(frames, self.rule_set)

    def verify_with_crops(self, frame: Frame, people: Sequence[Person]) -> list[Person]:
        """Return the confident `people` of `frame`, with each inferred violation replaced by the verdict on a crop."""
        return [self._verify_person(frame, person) for person in people if person.is_confident]

    def _evaluate_frames(self, frames: Sequence[Frame], rule_set: RuleSet) -> list[list[Person]]:
        input_size = self._detector.spec.preprocessing.size
        return [
            evaluate_rules(
                detections, self._thresholds, (frame.width, frame.height), input_size, rule_set, frame.pixels[0]
            )
            for frame, detections in zip(frames, self._detector.detect_batch(frames), strict=True)
        ]

    def _verify_person(self, frame: Frame, person: Person) -> Person:
        violated_rules = [
            name
            for name, verdict in person.verdicts.items()
            if verdict.outcome == "violates"
            and not (self.rule_set.is_crew_rule(name) or name in self.rule_set.evidence_classes)
        ]
        if not violated_rules:
            return person
        box = np.array(person.box)
        centre, radius_px = (box[:2] + box[2:]) / 2, _CROP_SCALE * (box[2:] - box[:2]).max() / 2
        corners = np.concatenate([centre - radius_px, centre + radius_px])
        x1, y1, x2, y2 = corners.clip(min=0).round().astype(int).tolist()
        (crop_people,) = self._evaluate_frames([Frame(frame.pixels[y1:y2, x1:x2])], replace(self.rule_set, zones=()))
        crop_boxes = np.array([crop_person.box for crop_person in crop_people]).reshape(-1, 4)
        overlaps = compute_iou(crop_boxes, (box - (x1, y1, x1, y1))[None])[:, 0]
        if overlaps.max(initial=0) < _MIN_MATCH_IOU:
            verdicts = dict.fromkeys(violated_rules, UNCERTAIN_PERSON_VERDICT)
        else:
            verdicts = person.verdicts | crop_people[overlaps.argmax()].verdicts  # a crop has no zones
        return replace(person, verdicts=person.verdicts | {name: verdicts[name] for name in violated_rules})
