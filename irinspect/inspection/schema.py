"""The database tables of an inspection, beside those in `batch.frame_tables`."""

from dataclasses import dataclass

from sqlalchemy import JSON, Boolean, Column, Float, Integer, LargeBinary, MetaData, Table, Text

from irinspect.batch.frame_tables import define_frame_key
from irinspect.batch.settings import BatchSettings, define_settings_columns

INSPECTION_TABLES = MetaData()
STORED_SHEET = ""
"""The `survey` setting of a migrated run that used a sheet, whose path was not stored."""


@dataclass(frozen=True)
class InspectSettings(BatchSettings):
    """`BatchSettings`, and the further arguments of `inspect`. `survey` is an absolute path or `STORED_SHEET`."""

    ambient_c: float | None = None
    survey: str | None = None
    encoding: str | None = None
    standard: str | None = None


settings_table = Table(
    "settings",
    INSPECTION_TABLES,
    *define_settings_columns(),
    Column("ambient_c", Float),
    Column("survey", JSON),
    Column("encoding", Text),
    Column("standard", JSON),
    Column("rule_pack", JSON, nullable=False),
    Column("class_names", JSON, nullable=False),
    Column("sheet_notes", JSON, nullable=False),
)
letterhead_table = Table(
    "letterhead",
    INSPECTION_TABLES,
    Column("company", Text, nullable=False),
    Column("logo", LargeBinary, nullable=False),
    Column("fahrenheit", Boolean, nullable=False),
    Column("is_draft", Boolean, nullable=False),
    Column("profile", JSON, nullable=False),
)
# Written for every input before any is read, so that an interrupted run keeps them.
conditions_table = Table(
    "conditions",
    INSPECTION_TABLES,
    Column("file", Text, primary_key=True),
    *(
        Column(name, Text)
        for name in ("site", "bay", "asset", "thermographer", "weather", "part", "phase", "date", "unit")
    ),
    *(Column(name, Float) for name in ("ambient_c", "humidity_percent", "wind_m_s", "load_a", "rated_a")),
    *(Column(name, Float) for name in ("load_percent", "emissivity", "distance_m", "reflected_c", "scale", "offset_c")),
)
# The cells of the survey sheet's other columns, by header. Written as `conditions` is.
extra_cells_table = Table(
    "extra_cells", INSPECTION_TABLES, Column("file", Text, primary_key=True), Column("cells", JSON, nullable=False)
)
thermograms_table = Table(
    "thermograms",
    INSPECTION_TABLES,
    define_frame_key(),
    Column("preview_name", Text, nullable=False),
    Column("photo_name", Text),
    Column("scale_min_c", Float),
    Column("scale_max_c", Float),
    Column("min_clipped_c", Float),
    Column("qualifiers", JSON, nullable=False),
    Column("ambiguous_indices", JSON, nullable=False),
)
equipment_table = Table(
    "equipment_temperatures",
    INSPECTION_TABLES,
    define_frame_key(),
    Column("detection_index", Integer, primary_key=True),
    *(Column(name, Float, nullable=False) for name in ("min_c", "max_c", "mean_c")),
    sqlite_with_rowid=False,
)
findings_table = Table(
    "findings",
    INSPECTION_TABLES,
    define_frame_key(),
    Column("finding_index", Integer, primary_key=True),
    Column("finding_id", Text, nullable=False, unique=True),
    *(Column(name, Text, nullable=False) for name in ("kind", "basis", "equipment", "position", "part")),
    *(Column(name, Integer, nullable=False) for name in ("x", "y", "reference_x", "reference_y")),
    *(Column(name, Float, nullable=False) for name in ("max_c", "reference_c", "delta_k")),
    *(Column(name, Float) for name in ("above_ambient_k", "relative_percent", "full_load_delta_k")),
    Column("at_least", Boolean, nullable=False),
    Column("grade", Text, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("action", "component", "probable_causes", "repair")),
    Column("qualifiers", JSON, nullable=False),
    Column("reason", JSON, nullable=False),
)
signatures_table = Table(
    "signatures",
    INSPECTION_TABLES,
    define_frame_key(),
    Column("finding_index", Integer, primary_key=True),
    Column("signature", LargeBinary, nullable=False),
)
suppressed_candidates_table = Table(
    "suppressed_candidates",
    INSPECTION_TABLES,
    define_frame_key(),
    Column("candidate_index", Integer, primary_key=True),
    Column("observation", JSON, nullable=False),
    Column("reason", Text, nullable=False),
)
# Where each ID was last used. A row outlives its finding, so that the finding gets the ID back when it is recomputed.
finding_ids_table = Table(
    "finding_ids",
    INSPECTION_TABLES,
    Column("finding_id", Text, primary_key=True),
    Column("file", Text, nullable=False),
    Column("sha256", Text),
    Column("crc32", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("x", Integer, nullable=False),
    Column("y", Integer, nullable=False),
)
# The result of merging on evidence. A finding without a row is a fault of its own.
fault_ids_table = Table(
    "fault_ids",
    INSPECTION_TABLES,
    Column("finding_id", Text, primary_key=True),
    Column("fault_id", Text, nullable=False),
)
# A digest of the frames that `fault_ids` was computed from.
merge_state_table = Table("merge_state", INSPECTION_TABLES, Column("frames_key", Text, nullable=False))
# The fields of `ReviewEntry`. A row outlives its frame and its finding.
reviews_table = Table(
    "reviews",
    INSPECTION_TABLES,
    *(Column(name, Text, primary_key=True) for name in ("file", "crc32", "kind")),
    *(Column(name, Integer, primary_key=True) for name in ("x", "y")),
    Column("sha256", Text),
    Column("finding_id", Text),
    Column("timestamp_ms", Integer, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("status", "grade", "comment", "asset")),
    Column("reference_x", Integer),
    Column("reference_y", Integer),
    Column("added", Boolean, nullable=False),
    Column("reviewed_max_c", Float),
    Column("reviewed_delta_k", Float),
    Column("reviewed_grade", Text),
    *(Column(name, Text, nullable=False) for name in ("part", "phase", "probable_causes", "repair")),
    *(Column(name, Text, nullable=False) for name in ("fault_id", "reviewer")),
)
# A `FrameReview` in each row, which outlives its frame. `sha256` is empty for a frame of a migrated run.
frame_reviews_table = Table(
    "frame_reviews",
    INSPECTION_TABLES,
    *(Column(name, Text, primary_key=True) for name in ("crc32", "sha256")),
    Column("review", JSON, nullable=False),
)
# A row stays when its review is replaced, so that the replacement can be undone without the original file.
remeasured_grids_table = Table(
    "remeasured_grids",
    INSPECTION_TABLES,
    Column("preview_name", Text, primary_key=True),
    Column("crc32", Text, nullable=False),
    Column("sha256", Text),
    Column("preview", LargeBinary, nullable=False),
)
report_details_table = Table("report_details", INSPECTION_TABLES, Column("details", JSON, nullable=False))
# Rows are only appended. `before` and `after` are the `ReviewRows` that the decision replaced and stored.
decisions_table = Table(
    "decisions",
    INSPECTION_TABLES,
    Column("decision_id", Integer, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("action", "description", "reviewer")),
    Column("timestamp_ms", Integer, nullable=False),
    Column("fault_ids", JSON, nullable=False),
    Column("undone_decision_id", Integer, index=True),
    *(Column(name, JSON, nullable=False) for name in ("before", "after")),
    sqlite_autoincrement=True,
)
