"""The reviews in the run database."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

from sqlalchemy import Connection, select

from irinspect.batch.frame_tables import frames_table, insert_rows
from irinspect.batch.identity import FileIdentity, IdentityIndex
from irinspect.inspection.frame_reviews import FrameReview
from irinspect.inspection.report_details import ReportDetails, save_report_details
from irinspect.inspection.review_files import ReviewEntry
from irinspect.inspection.reviews import ReviewedFinding, has_changed_since_review
from irinspect.inspection.schema import (
    decisions_table,
    fault_ids_table,
    finding_ids_table,
    frame_reviews_table,
    remeasured_grids_table,
    reviews_table,
)
from irinspect.runtime.settings import Settings

log = logging.getLogger("irinspect")
_FIELDS_ABSENT_IN_VERSION1 = ("part", "phase", "probable_causes", "repair", "fault_id")


class ReviewRows(Settings):
    """The stored values that one decision reads or writes. `details` is None unless it concerns them."""

    entries: tuple[ReviewEntry, ...] = ()
    frame_reviews: tuple[FrameReview, ...] = ()
    details: ReportDetails | None = None

    def list_reviews(self) -> list[ReviewEntry | FrameReview]:
        """Return `entries` and `frame_reviews`."""
        return [*self.entries, *self.frame_reviews]

    def list_versions(self) -> list[object]:
        """Return values that are equal for two sets of rows unless a decision or an import came between them."""
        return [*((review.key, review.timestamp_ms) for review in self.list_reviews()), self.details]


def replace_review_rows(connection: Connection, old_rows: ReviewRows, new_rows: ReviewRows) -> None:
    """Delete `old_rows` and store `new_rows`. The caller commits."""
    for table, reviews in ((reviews_table, old_rows.entries), (frame_reviews_table, old_rows.frame_reviews)):
        for review in reviews:
            connection.execute(
                table.delete().filter_by(**dict(zip(table.primary_key.c.keys(), review.key, strict=True)))
            )
    _save_reviews(connection, new_rows.entries)
    rows = [
        {"crc32": review.key[0], "sha256": review.key[1], "review": review.model_dump(mode="json")}
        for review in new_rows.frame_reviews
    ]
    insert_rows(connection, frame_reviews_table, rows, replace=True)
    if new_rows.details:
        save_report_details(connection, new_rows.details)


def load_frame_reviews(connection: Connection) -> list[FrameReview]:
    """Return the stored reviews of whole frames."""
    return [FrameReview.model_validate(values) for values in connection.scalars(select(frame_reviews_table.c.review))]


def load_reviews(connection: Connection) -> list[ReviewEntry]:
    """Return the stored entries."""
    entries = []
    for row in connection.execute(select(reviews_table).order_by(*reviews_table.primary_key)):
        values = row._asdict()
        x, y = values.pop("reference_x"), values.pop("reference_y")
        entries.append(ReviewEntry.model_validate(values | {"reference": None if x is None else (x, y)}))
    return entries


def import_reviews(connection: Connection, entries: Iterable[ReviewEntry]) -> None:
    """Store each of `entries`, unless the same or a later entry for its finding is stored."""
    latest_entries = {entry.key: entry for entry in sorted(entries, key=lambda entry: entry.timestamp_ms)}
    for stored in load_reviews(connection) if latest_entries else ():
        if (entry := latest_entries.pop(stored.key, None)) and entry.timestamp_ms > stored.timestamp_ms:
            absent_names = set(_FIELDS_ABSENT_IN_VERSION1) - entry.model_fields_set
            latest_entries[stored.key] = entry.model_copy(update=stored.model_dump(include=absent_names))
    _save_reviews(connection, latest_entries.values())


def select_reviews_of_run(
    connection: Connection, entries_by_path: Mapping[Path, list[ReviewEntry]], log_others: bool = True
) -> list[ReviewEntry]:
    """Return the entries whose frame is in the run. The others, such as those of a replaced run, stay in their file."""
    if not entries_by_path:
        return []
    index, stored_keys = _index_frames(connection), {entry.key for entry in load_reviews(connection)}
    selected_entries = []
    for path, entries in entries_by_path.items():
        matches = [entry for entry in entries if entry.key in stored_keys or index.find_values(entry.identity)]
        selected_entries += matches
        if log_others and (other_count := len(entries) - len(matches)):
            log.warning(
                "%s: %d reviews are of images that are not in this run, and are ignored", path.name, other_count
            )
    return selected_entries


def has_unrecorded_state(connection: Connection) -> bool:
    """Return whether some entry lacks what `record_reviewed_state` adds."""
    return connection.execute(select(reviews_table).where(reviews_table.c.reviewed_grade.is_(None))).first() is not None


def record_reviewed_state(connection: Connection, findings: Iterable[ReviewedFinding]) -> None:
    """Complete the entries of `findings` with what version 1 lacks, so that a later change is noticed."""
    completed_entries = []
    for reviewed in findings:
        entry, computed, identity = reviewed.review, reviewed.computed, reviewed.frame.record.identity
        if entry is None:
            continue
        values: dict[str, object] = {"sha256": identity and identity.sha256, "finding_id": reviewed.finding_id}
        if not has_changed_since_review(entry, computed):
            values |= {
                "reviewed_max_c": computed.max_c,
                "reviewed_delta_k": computed.delta_k,
                "reviewed_grade": computed.grade,
            }
        if missing_values := {name: value for name, value in values.items() if getattr(entry, name) is None}:
            completed_entries.append(entry.model_copy(update=missing_values))
    _save_reviews(connection, completed_entries)


def delete_reviews_of_other_frames(connection: Connection) -> int:
    """Delete the reviews, decisions and IDs whose frame is not in the run, and return their number."""
    index, deleted_count = _index_frames(connection), 0
    for table in (reviews_table, frame_reviews_table, remeasured_grids_table, finding_ids_table):
        for sha256, crc32 in connection.execute(select(table.c.sha256, table.c.crc32).distinct()).all():
            if not index.find_values(FileIdentity(sha256, crc32)):
                query = table.delete().where(table.c.sha256 == sha256, table.c.crc32 == crc32)
                deleted_count += connection.execute(query).rowcount
    for decision_id, *values in connection.execute(select(*decisions_table.c["decision_id", "before", "after"])).all():
        row_sets = [ReviewRows.model_validate(rows) for rows in values]
        identities = [review.identity for rows in row_sets for review in rows.list_reviews()]
        if not all(map(index.find_values, identities)):
            deleted_count += connection.execute(decisions_table.delete().filter_by(decision_id=decision_id)).rowcount
    connection.execute(
        fault_ids_table.delete().where(fault_ids_table.c.finding_id.not_in(select(finding_ids_table.c.finding_id)))
    )
    return deleted_count


def _index_frames(connection: Connection) -> IdentityIndex[str]:
    rows = connection.execute(select(*frames_table.c["file", "sha256", "crc32"]))
    return IdentityIndex((FileIdentity(sha256, crc32), file) for file, sha256, crc32 in rows if crc32)


def _save_reviews(connection: Connection, entries: Iterable[ReviewEntry]) -> None:
    rows = []
    for entry in entries:
        reference_x, reference_y = entry.reference or (None, None)
        rows.append(entry.model_dump(exclude={"reference"}) | {"reference_x": reference_x, "reference_y": reference_y})
    insert_rows(connection, reviews_table, rows, replace=True)
