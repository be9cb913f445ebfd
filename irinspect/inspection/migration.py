"""The database format of an inspection, and its migration from format version 2."""

import base64
from collections.abc import Collection

from sqlalchemy import Connection

from irinspect.batch.frame_tables import FRAME_TABLES, FrameKeys, convert_version2_frame, insert_frames
from irinspect.batch.run_database import RunSchema
from irinspect.batch.settings import convert_version2_settings, save_settings
from irinspect.batch.tasks import TaskResult
from irinspect.batch.version2 import Version2Run
from irinspect.inspection.export.letterhead import Letterhead, save_letterhead
from irinspect.inspection.finding_ids import FindingIdAllocator
from irinspect.inspection.frame_analysis import EquipmentTemperatures, FrameAnalysis
from irinspect.inspection.frame_store import save_analyses, save_conditions
from irinspect.inspection.review_files import ReviewEntry
from irinspect.inspection.review_store import import_reviews
from irinspect.inspection.schema import INSPECTION_TABLES, STORED_SHEET, InspectSettings, settings_table
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.grading import RulePack
from irinspect.thermal.migration import migrate_finding, migrate_qualifiers


def _migrate_version2(connection: Connection, old_run: Version2Run) -> None:
    header = old_run.read_header()
    old_settings, pack = header["settings"], RulePack.model_validate(header["settings"]["pack"])
    allocator, conditions = FindingIdAllocator(), {}
    for result in old_run.read_frames():
        insert_frames(connection, [(record := convert_version2_frame(result), FrameKeys())])
        if record.metadata is None:
            continue
        facts, (preview, photo) = result["facts"], old_run.read_images(record.file)
        conditions[record.file] = Conditions.model_construct(**facts["conditions"])
        analysis = FrameAnalysis(
            preview or b"",
            photo or b"",
            (facts["scale_min_c"], facts["scale_max_c"]) if record.status == "ok" else None,
            migrate_qualifiers(facts.get("qualifiers", "")),
            tuple(
                EquipmentTemperatures(row["min_c"], row["max_c"], row["mean_c"]) if "max_c" in row else None
                for row in result["detections"]
            ),
            tuple(migrate_finding(row, pack, conditions[record.file]) for row in result["findings"]),
        )
        save_analyses(connection, allocator, [TaskResult(record, analysis)])
    save_conditions(connection, conditions)
    ambient_c, survey = _infer_condition_settings(set(conditions.values()))
    save_settings(
        connection,
        settings_table,
        InspectSettings(
            **convert_version2_settings(old_settings), ambient_c=ambient_c, survey=survey, standard=pack.name
        ),
        rule_pack=old_settings["pack"] | {"max_full_load_delta_k": None},  # so that reviewed rows stay as they were
        class_names=list(old_settings["thresholds"]),
        sheet_notes=header.get("sheet_notes", []),
    )
    import_reviews(connection, map(ReviewEntry.model_validate, old_run.read_reviews()))
    if (values := header.get("letterhead")) is not None:
        save_letterhead(connection, Letterhead(**values | {"logo": base64.b64decode(values.get("logo", ""))}))


def _infer_condition_settings(distinct_conditions: Collection[Conditions]) -> tuple[float | None, str | None]:
    """Return `ambient_c` and `survey`, which version 2 stored only as their effect on each frame."""
    values = [conditions.to_dict() for conditions in distinct_conditions]
    if len(values) > 1 or any(fields.keys() - {"ambient_c"} for fields in values):
        return None, STORED_SHEET
    return next((conditions.ambient_c for conditions in distinct_conditions), None), None


INSPECT_SCHEMA = RunSchema("inspect", (FRAME_TABLES, INSPECTION_TABLES), _migrate_version2)
