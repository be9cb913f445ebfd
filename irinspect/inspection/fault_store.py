"""Merging a run's findings into faults, and storing the fault of each under a stable ID."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from irinspect.batch.frame_tables import frames_table, insert_rows, load_preview
from irinspect.inspection.fault_clusters import Cluster
from irinspect.inspection.fault_evidence import FrameContext, Peak, SheetLabels
from irinspect.inspection.fault_matching import cluster_peaks
from irinspect.inspection.faults import derive_fault_id
from irinspect.inspection.grid_codec import decode_grid
from irinspect.inspection.peak_signatures import SIGNATURE_TYPE
from irinspect.inspection.review_store import load_reviews
from irinspect.inspection.schema import (
    conditions_table,
    fault_ids_table,
    findings_table,
    merge_state_table,
    signatures_table,
)


def merge_findings(connection: Connection) -> None:
    """Store the fault of each finding in the database `connection`, unless no frame has changed."""
    frame_keys = connection.execute(select(*frames_table.c["file", "cache_key"]).order_by("file")).all()
    frames_key = hashlib.sha256(repr(frame_keys).encode()).hexdigest()
    if frames_key == connection.scalar(select(merge_state_table.c.frames_key)):
        return
    peaks, signatures = _load_peaks(connection)
    entries = {entry.finding_id: entry for entry in sorted(load_reviews(connection), key=lambda e: e.timestamp_ms)}
    reviewed_ids = {
        finding_id: entry.fault_id for finding_id, entry in entries.items() if finding_id and entry.fault_id
    }
    for index, peak in enumerate(peaks):
        if entry := entries.get(peak.finding_id):
            peaks[index] = peak._replace(reviewed_labels=SheetLabels.from_cells("", "", entry.asset, entry.phase))
    clusters = cluster_peaks(peaks, signatures, reviewed_ids, partial(_load_grid, connection))
    fault_ids = assign_fault_ids(clusters, peaks, dict(connection.execute(select(fault_ids_table)).all()))
    # A finding that a review has grouped keeps its row, which applies again if that decision is undone.
    rows = [{"finding_id": key, "fault_id": value} for key, value in fault_ids.items() if key not in reviewed_ids]
    insert_rows(connection, fault_ids_table, rows, replace=True)
    connection.execute(merge_state_table.delete())
    connection.execute(merge_state_table.insert(), {"frames_key": frames_key})


def assign_fault_ids(
    clusters: Sequence[Cluster], peaks: Sequence[Peak], previous_ids: Mapping[str, str]
) -> dict[str, str]:
    """Give each cluster an ID: the reviewer's, else the previous one of most of its findings, else a new one.

    Args:
        clusters: The faults.
        peaks: The findings that the clusters index.
        previous_ids: The faults after the previous merge, by `finding_id`.

    Returns:
        The fault of each finding, by `finding_id`.
    """
    finding_ids = {cluster: [peaks[index].finding_id for index in sorted(cluster.indices)] for cluster in clusters}
    fault_ids = {cluster: cluster.reviewed_id for cluster in clusters if cluster.reviewed_id}
    used_ids = set(fault_ids.values())
    claims = [
        (count, fault_id in map(derive_fault_id, finding_ids[cluster]), fault_id, cluster)
        for cluster in clusters
        for fault_id, count in Counter(filter(None, map(previous_ids.get, finding_ids[cluster]))).items()
    ]
    for *_, fault_id, cluster in sorted(claims, key=lambda claim: claim[:2], reverse=True):
        if cluster not in fault_ids and fault_id not in used_ids:
            used_ids.add(fault_ids.setdefault(cluster, fault_id))
    used_ids.update(previous_ids.values())
    for cluster in clusters:
        if cluster not in fault_ids:
            used_ids.add(fault_ids.setdefault(cluster, derive_fault_id(finding_ids[cluster][0], used_ids)))
    return {finding_id: fault_ids[cluster] for cluster in clusters for finding_id in finding_ids[cluster]}


def _load_peaks(connection: Connection) -> tuple[list[Peak], NDArray]:
    """Return the findings in the order in which their frames were taken, and their signatures."""
    frames = _load_frame_contexts(connection)
    columns = findings_table.c["finding_id", "file", "kind", "component", "max_c", "delta_k"]
    query = select(*columns, signatures_table.c.signature).join_from(
        findings_table,
        signatures_table,
        (findings_table.c.file == signatures_table.c.file)
        & (findings_table.c.finding_index == signatures_table.c.finding_index),
    )
    rows = sorted(
        connection.execute(query.order_by(*findings_table.primary_key)), key=lambda row: frames[row.file].index
    )
    peaks = [Peak(finding_id, frames[file], *values) for finding_id, file, *values, _ in rows]
    return peaks, np.frombuffer(b"".join(row.signature for row in rows), SIGNATURE_TYPE)


def _load_frame_contexts(connection: Connection) -> dict[str, FrameContext]:
    label_rows = connection.execute(select(*conditions_table.c["file", *SheetLabels._fields]))
    labels, no_labels = {file: SheetLabels.from_cells(*cells) for file, *cells in label_rows}, SheetLabels()
    columns = frames_table.c[
        "file", "width", "height", "camera", "serial_number", "captured_at", "latitude", "longitude"
    ]
    frames = [
        FrameContext(
            row.file,
            (str(PurePosixPath(row.file).parent), row.camera or "", row.serial_number or ""),
            0,
            (row.width, row.height),
            datetime.fromisoformat(row.captured_at).replace(tzinfo=None) if row.captured_at else None,
            (row.latitude, row.longitude) if row.latitude and row.longitude else None,  # zeros stand for no fix
            labels.get(row.file, no_labels),
        )
        for row in connection.execute(select(*columns).where(frames_table.c.status == "ok"))
    ]
    frames.sort(
        key=lambda f: (f.series, f.captured_at or datetime.min, f.file.rstrip("0123456789"), len(f.file), f.file)
    )
    return {frame.file: replace(frame, index=index) for index, frame in enumerate(frames)}


def _load_grid(connection: Connection, file: str) -> NDArray[np.float64]:
    width, height = connection.execute(select(*frames_table.c["width", "height"]).filter_by(file=file)).one()
    return decode_grid(load_preview(connection, file), width, height)
