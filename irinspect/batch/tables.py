"""The CSV tables that `detect` and `inspect` share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from irinspect.batch.records import DetectionRecord, FrameRecord
from irinspect.storage.output_directory import OutputDirectory

type TableRow = Mapping[str, Any]
"""Cells by column name. An absent column is an empty cell."""

# Both commands write the same headers. `detect` leaves the columns of an inspection empty.
FRAME_COLUMNS = (
    *("file", "status", "message", "width", "height", "min_c", "max_c", "mean_c"),
    *("format", "camera", "taken", "latitude", "longitude", "emissivity", "reflected_c", "distance_m"),
    *("site", "bay", "asset", "thermographer", "weather", "ambient_c", "humidity_percent", "wind_m_s"),
    *("load_a", "rated_a", "load_percent", "related_file", "serial_number", "lens"),
)
DETECTION_COLUMNS = ("file", *DetectionRecord._fields, "min_c", "max_c", "mean_c")


def build_frame_row(record: FrameRecord) -> dict[str, Any]:
    """Return the cells of frames.csv that `record` holds."""
    row = {"file": record.file, "status": record.status, "message": record.message, "related_file": record.related_file}
    if record.metadata is None:
        return row
    values = dict(vars(record.metadata))
    captured_at = values.pop("captured_at")
    return row | values | {"taken": captured_at and captured_at.isoformat(" ")}


def select_cells(columns: Sequence[str], rows: Iterable[TableRow]) -> Iterator[list[Any]]:
    """Yield the cells of each of `rows` in the order of `columns`."""
    return (list(map(row.get, columns)) for row in rows)


def write_rows(directory: OutputDirectory, name: str, columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    """Write `rows` to the CSV file `name` in `directory`, under the header `columns`."""
    directory.write_table(name, columns, select_cells(columns, rows))
