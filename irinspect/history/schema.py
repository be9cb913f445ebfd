"""The format of `history.sqlite`."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    DateTime,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

from irinspect.storage.database import Schema

DATABASE_NAME = "history.sqlite"
FORMAT_VERSION = 1
_TABLES = MetaData()


def _define_survey_key() -> Column[str]:
    return Column("run_id", Text, ForeignKey("surveys.run_id", ondelete="CASCADE"), primary_key=True)


# Copied from the runs. The columns are the fields of the classes in `records`.
surveys_table = Table(
    "surveys",
    _TABLES,
    Column("run_id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("name", "run_path", "site", "date_source")),
    Column("inputs", JSON, nullable=False),
    Column("is_synthetic", Boolean, nullable=False),
    Column("date", Date),
    Column("captured_at", DateTime),
)
frames_table = Table(
    "frames",
    _TABLES,
    _define_survey_key(),
    Column("row_index", Integer, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("file", "checksum")),
    *(Column(name, Text) for name in ("grid_id", "bay", "asset")),
    Column("captured_at", DateTime),
    *(Column(name, Float) for name in ("latitude", "longitude", "ambient_c", "load_a", "load_percent")),
)
findings_table = Table(
    "findings",
    _TABLES,
    _define_survey_key(),
    Column("row_index", Integer, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("file", "finding_id", "survey_fault_id", "grade", "grade_title")),
    *(Column(name, Text, nullable=False) for name in ("action", "repair", "part_name")),
    *(Column(name, Boolean, nullable=False) for name in ("is_grouped_by_review", "at_least", "is_voltage_heated")),
    *(Column(name, Integer, nullable=False) for name in ("x", "y", "reference_x", "reference_y")),
    *(Column(name, Float, nullable=False) for name in ("max_c", "delta_k", "severity")),
    Column("extent", JSON, nullable=False),
    Column("due_days", Integer),
    *(Column(name, Text) for name in ("asset", "phase")),
)
grids_table = Table(
    "grids",
    _TABLES,
    Column("grid_id", Text, primary_key=True),
    *(Column(name, Integer, nullable=False) for name in ("width", "height")),
    # In ascending size, since SQLite reads a row up to the last requested column.
    *(Column(name, LargeBinary, nullable=False) for name in ("global_descriptor", "features", "encoded_grid")),
)

# Stated by the user, or given to a maintenance system.
repairs_table = Table(
    "repairs",
    _TABLES,
    Column("row_index", Integer, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("fault_id", "user")),
    *(Column(name, Date, nullable=False) for name in ("marked_on", "min_survey_date")),
    Column("known_run_ids", JSON, nullable=False),
)
pinned_ids_table = Table(
    "pinned_ids",
    _TABLES,
    *(Column(name, Text, primary_key=True) for name in ("run_id", "finding_id")),
    Column("fault_id", Text, nullable=False),
)
exports_table = Table(
    "exports",
    _TABLES,
    Column("fault_id", Text, primary_key=True),
    Column("reopen_count", Integer, primary_key=True),
    Column("severity", Float, nullable=False),
)

# Derived from the tables above. A migration may empty them.
computations_table = Table(
    "computations",
    _TABLES,
    Column("key", Text, primary_key=True),
    Column("result", Text, nullable=False),
    sqlite_with_rowid=False,
)
scenes_table = Table(
    "scenes",
    _TABLES,
    Column("run_id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("input_digest", "result")),
)
snapshot_table = Table(
    "snapshot",
    _TABLES,
    Column("written_on", Date),  # None while the page and the tables are older than the database
    Column("history", Text, nullable=False),
)

HISTORY_SCHEMA = Schema(FORMAT_VERSION, (_TABLES,), migrations={})
