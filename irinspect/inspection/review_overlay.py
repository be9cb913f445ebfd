"""The stored reviews of a run, applied frame by frame, so that a decision recomputes only its own frames."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import cache, partial
from typing import Self

from sqlalchemy import Connection, select

from irinspect.batch.identity import IdentityIndex
from irinspect.inspection.faults import derive_fault_id
from irinspect.inspection.frame_reviews import FrameReview, LoadGrid, apply_frame_review
from irinspect.inspection.frame_store import SurveyFrame, load_frame_grid
from irinspect.inspection.promotion import promote_candidates
from irinspect.inspection.report_details import ReportDetails, load_report_details
from irinspect.inspection.review_files import ReviewEntry
from irinspect.inspection.review_store import ReviewRows, load_frame_reviews, load_reviews
from irinspect.inspection.reviews import ReviewedFinding, find_entry_frame, review_findings
from irinspect.inspection.schema import fault_ids_table
from irinspect.thermal.grading import RulePack

_NO_FRAME = ""


class ReviewOverlay:
    """The frames and findings of a run after its reviews. It is not changed once `load` or `replace_rows` returns it.

    Args:
        stored_frames: The frames before any review, by name.
        merged_fault_ids: The fault of each finding by evidence alone, by `finding_id`.
        pack: The run's rule pack.
        load_grid: Returns the temperatures of a frame.

    Attributes:
        frames: The frames after their reviews, by name.
        details: The report's details.
    """

    def __init__(
        self,
        stored_frames: Mapping[str, SurveyFrame],
        merged_fault_ids: Mapping[str, str],
        pack: RulePack,
        load_grid: LoadGrid,
    ) -> None:
        self.stored_frames, self.merged_fault_ids = stored_frames, merged_fault_ids
        self.frames, self.details = dict(stored_frames), ReportDetails()
        self._pack, self._load_grid = pack, load_grid
        self._index = IdentityIndex((frame.record.identity, frame) for frame in stored_frames.values())
        self._used_ids = {finding_id for frame in stored_frames.values() for finding_id in frame.findings}
        self._entries: dict[str, tuple[ReviewEntry, ...]] = {}
        self._frame_reviews: dict[str, FrameReview] = {}
        self._findings: dict[str, list[ReviewedFinding]] = {file: [] for file in stored_frames}
        self._unmatched_entries: dict[str, list[ReviewEntry]] = {}

    @classmethod
    def load(cls, connection: Connection, stored_frames: Mapping[str, SurveyFrame], pack: RulePack) -> Self:
        """Apply the reviews in the run database `connection` to its `stored_frames`, and grade by `pack`."""
        merged_fault_ids: dict[str, str] = dict(connection.execute(select(fault_ids_table)).all())
        overlay = cls(stored_frames, merged_fault_ids, pack, partial(load_frame_grid, connection))
        rows = ReviewRows.model_construct(
            entries=tuple(load_reviews(connection)),
            frame_reviews=tuple(sorted(load_frame_reviews(connection), key=lambda review: review.timestamp_ms)),
            details=load_report_details(connection),
        )
        overlay._update_rows(ReviewRows(), rows)
        overlay._review_frames(stored_frames)
        return overlay

    def replace_rows(self, old_rows: ReviewRows, new_rows: ReviewRows) -> Self:
        """Return a copy in which `new_rows` replace `old_rows`."""
        overlay = copy(self)
        for name in ("frames", "_used_ids", "_entries", "_frame_reviews", "_findings", "_unmatched_entries"):
            setattr(overlay, name, copy(getattr(self, name)))
        overlay._review_frames(sorted(overlay._update_rows(old_rows, new_rows)))
        return overlay

    def list_findings(self) -> list[ReviewedFinding]:
        """Return every finding, in the order of the frames and without its `number`."""
        return [finding for findings in self._findings.values() for finding in findings]

    def list_unmatched_entries(self) -> list[ReviewEntry]:
        """Return the entries that match no finding."""
        unmatched_entries = (entry for entries in self._unmatched_entries.values() for entry in entries)
        return [*self._entries.get(_NO_FRAME, ()), *unmatched_entries]

    def get_findings(self, file: str) -> list[ReviewedFinding]:
        """Return the findings of the frame `file`, without their `number`."""
        return self._findings[file]

    def get_frame_review(self, file: str) -> FrameReview | None:
        """Return the review of the whole frame `file`, if it has one."""
        return self._frame_reviews.get(file)

    def get_stored_rows(self, rows: ReviewRows) -> ReviewRows:
        """Return the stored rows that have the keys of `rows`."""
        entries = [
            stored
            for entry in rows.entries
            for stored in self._entries.get(self._find_file(entry), ())
            if stored.key == entry.key
        ]
        frame_reviews = {
            stored.key: stored
            for review in rows.frame_reviews
            for frame in self._index.find_values(review.identity)
            if (stored := self._frame_reviews.get(frame.file)) and stored.key == review.key
        }
        details = self.details if rows.details else None
        return ReviewRows(entries=tuple(entries), frame_reviews=tuple(frame_reviews.values()), details=details)

    def find_fault_ids(self, *row_sets: ReviewRows) -> tuple[str, ...]:
        """Return the faults of the findings that the rows of `row_sets` concern."""
        fault_ids: list[str] = []
        for review in (review for rows in row_sets for review in rows.list_reviews()):
            for frame in self._index.find_values(review.identity):
                fault_ids += (
                    finding.fault_id
                    for finding in self._findings[frame.file]
                    if isinstance(review, FrameReview) or finding.finding_id == review.finding_id
                )
        return tuple(dict.fromkeys(fault_ids))

    def _find_file(self, entry: ReviewEntry) -> str:
        return frame.file if (frame := find_entry_frame(self._index, entry)) else _NO_FRAME

    def _update_rows(self, old_rows: ReviewRows, new_rows: ReviewRows) -> set[str]:
        """Replace the rows, and return the names of the frames that they belong to."""
        files, self.details = set(), new_rows.details or self.details
        for entry in old_rows.entries:
            files.add(file := self._find_file(entry))
            self._entries[file] = tuple(stored for stored in self._entries.get(file, ()) if stored.key != entry.key)
        for entry in new_rows.entries:
            files.add(file := self._find_file(entry))
            self._entries[file] = (*self._entries.get(file, ()), entry)
        for review in old_rows.frame_reviews:
            for frame in self._index.find_values(review.identity):
                files.add(frame.file)
                self._frame_reviews.pop(frame.file, None)
        for review in new_rows.frame_reviews:
            for frame in self._index.find_values(review.identity):
                files.add(frame.file)
                self._frame_reviews[frame.file] = review
        return files - {_NO_FRAME}

    def _review_frames(self, files: Iterable[str]) -> None:
        for file in files:
            frame, frame_review = self.stored_frames[file], self._frame_reviews.get(file)
            entries = sorted(self._entries.get(file, ()), key=lambda entry: (entry.timestamp_ms, entry.key))
            self._used_ids -= {finding.finding_id for finding in self._findings[file]} - frame.findings.keys()
            if frame_review:
                frame = apply_frame_review(frame, frame_review, self._pack, self._load_grid, self._used_ids)
            if entries:
                frame = promote_candidates(frame, entries, self._pack, self._used_ids)
            get_grid = partial(self._load_grid, frame)
            findings, self._unmatched_entries[file] = review_findings(
                frame, entries, self._pack, cache(get_grid) if entries else get_grid, self._used_ids
            )
            self._used_ids.update(finding.finding_id for finding in findings)
            self.frames[file] = frame
            self._findings[file] = [replace(finding, fault_id=self._get_fault_id(finding)) for finding in findings]

    def _get_fault_id(self, finding: ReviewedFinding) -> str:
        reviewed_id = finding.review.fault_id if finding.review else ""
        return reviewed_id or self.merged_fault_ids.get(finding.finding_id) or derive_fault_id(finding.finding_id)
