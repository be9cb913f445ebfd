"""The changes that a reviewer can request. Each is JSON with an `action`, so that a route can take it as its body."""

from typing import Annotated, Literal

from pydantic import Field

from irinspect.inspection.frame_reviews import Box
from irinspect.inspection.report_details import LongText, ReportDetails, ShortText
from irinspect.inspection.review_files import Coordinate, ReviewStatus
from irinspect.runtime.settings import Settings

MAX_BOX_COUNT = 1000
_MAX_ID_COUNT = 20_000
type Pixel = tuple[Coordinate, Coordinate]


class EditFault(Settings):
    """Decide on a fault, or describe it. A field that is None keeps its value, and an empty one is cleared.

    Attributes:
        fault_id: The fault. The change applies to all of its observations.
        status: `accepted` or `rejected`.
        grade: One of `RulePack.grade_names`, in place of the computed grade.
        comment: Free text.
        asset: The asset's name.
        part: The part's name. If it is the name or title of a part of the rule pack, the fault is graded as that.
        phase: The phase's name.
        probable_causes: The text in place of the rule pack's.
        repair: The same for the repair.
    """

    action: Literal["edit_fault"] = "edit_fault"
    fault_id: ShortText
    status: ReviewStatus | None = None
    grade: ShortText | None = None
    comment: LongText | None = None
    asset: ShortText | None = None
    part: ShortText | None = None
    phase: ShortText | None = None
    probable_causes: LongText | None = None
    repair: LongText | None = None


class MergeFaults(Settings):
    """Make one fault of `fault_ids`. It keeps the first of these IDs."""

    action: Literal["merge_faults"] = "merge_faults"
    fault_ids: tuple[ShortText, ...] = Field(min_length=2, max_length=_MAX_ID_COUNT)


class SplitFault(Settings):
    """Move the observations `finding_ids` of a fault to a new fault, with `status` if that is given."""

    action: Literal["split_fault"] = "split_fault"
    fault_id: ShortText
    finding_ids: tuple[ShortText, ...] = Field(min_length=1, max_length=_MAX_ID_COUNT)
    status: ReviewStatus | None = None


class PromoteCandidate(Settings):
    """Make an accepted finding of the suppressed candidate at (`x`, `y`) in the frame `file`."""

    action: Literal["promote_candidate"] = "promote_candidate"
    file: str
    x: Coordinate
    y: Coordinate


class AddFinding(Settings):
    """Add an accepted finding at (`x`, `y`) in the frame `file`, graded against the pixel `reference`."""

    action: Literal["add_finding"] = "add_finding"
    file: str
    x: Coordinate
    y: Coordinate
    reference: Pixel


class MoveReference(Settings):
    """Grade a finding against the pixel `reference`. None restores the computed reference."""

    action: Literal["move_reference"] = "move_reference"
    finding_id: ShortText
    reference: Pixel | None


class RemeasureFrame(Settings):
    """Measure the frame `file` with other settings. None stands for the value of the survey sheet or of the file."""

    action: Literal["remeasure_frame"] = "remeasure_frame"
    file: str
    emissivity: float | None = None
    reflected_c: float | None = None
    distance_m: float | None = None


class CorrectBoxes(Settings):
    """Replace all equipment boxes of the frame `file`. None restores the detections."""

    action: Literal["correct_boxes"] = "correct_boxes"
    file: str
    boxes: tuple[Box, ...] | None = Field(max_length=MAX_BOX_COUNT)


class EditDetails(Settings):
    """Replace the report's details."""

    action: Literal["edit_details"] = "edit_details"
    details: ReportDetails


type FindingChange = EditFault | MergeFaults | SplitFault | PromoteCandidate | AddFinding | MoveReference
type FrameChange = RemeasureFrame | CorrectBoxes
type Change = Annotated[FindingChange | FrameChange | EditDetails, Field(discriminator="action")]
