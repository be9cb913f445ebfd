"""index.html and surveys.csv, which list all surveys."""

import csv
import logging
import os
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from irinspect.batch.records import replace_surrogates
from irinspect.ingest.records import IngestedSurvey
from irinspect.runtime.errors import FileError
from irinspect.storage.atomic_writes import escape_formula
from irinspect.storage.output_directory import OutputDirectory

log = logging.getLogger("irinspect")
PAGE_NAME, TABLE_NAME = "index.html", "surveys.csv"
_COLUMNS = (
    *("survey", "status", "worst_grade", "fault_count", "site", "date", "measured_count", "not_inspected_count"),
    *("finished_at", "message", "report", "pdf", "history"),
)
_PAGE_FILE = "report.html"


def write_index(directory: OutputDirectory, surveys: Iterable[IngestedSurvey]) -> None:
    """Write the page and the table of `surveys`, newest first, unless they are up to date.

    An edited page or table is kept under another name. An error is logged, so that it stops no survey.
    """
    surveys = sorted(surveys, key=lambda survey: survey.name)
    surveys.sort(key=lambda survey: survey.finished_at or datetime.max, reverse=True)
    rows = [_build_row(survey) for survey in surveys]
    try:
        if _is_up_to_date(directory, rows):
            return
        from irinspect.reporting.pages import write_page

        for name in (PAGE_NAME, TABLE_NAME):
            if directory.get_state(name) == "modified":
                log.warning("%s was edited, and is kept as %s", name, directory.rename_to_backup(name).name)
        write_page(
            directory,
            PAGE_NAME,
            "ingest/templates/index.html",
            entries=[(survey, _list_links(survey)) for survey in surveys],
            status_counts=Counter(survey.status for survey in surveys),
        )
        directory.write_table(TABLE_NAME, _COLUMNS, rows)  # last, since it shows whether both are up to date
    except (FileError, OSError) as error:
        log.warning("The list of surveys is not up to date: %s", error)


def _is_up_to_date(directory: OutputDirectory, rows: list[list[str]]) -> bool:
    if directory.get_state(PAGE_NAME) == "absent" or directory.get_state(TABLE_NAME) != "managed":
        return False
    with (directory.path / TABLE_NAME).open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream)) == [list(map(escape_formula, row)) for row in (_COLUMNS, *rows)]


def _build_row(survey: IngestedSurvey) -> list[str]:
    paths, has_run = _list_paths(survey), survey.finished_at is not None
    cells = (
        *(survey.display_name, survey.status, survey.worst_grade, survey.fault_count if survey.measured_count else ""),
        *(survey.site, survey.date),
        *((survey.measured_count, survey.not_inspected_count) if has_run else ("", "")),
        survey.finished_at.isoformat(" ", "seconds") if survey.finished_at else "",
        *(survey.message, *(paths.get(title, "") for title in ("Page", "PDF", "History"))),
    )
    return [replace_surrogates(str(cell)) for cell in cells]


def _list_paths(survey: IngestedSurvey) -> dict[str, str]:
    """Return the POSIX path of each report by its title. It is absolute, or relative to the index."""
    names = {"Page": _PAGE_FILE, "PDF": "report.pdf", "Workbook": "report.xlsx"} if survey.finished_at else {}
    paths = {title: f"{survey.name}/{name}" for title, name in names.items()}
    if survey.history_directory:
        paths["History"] = Path(survey.history_directory, _PAGE_FILE).as_posix()
    return paths


def _list_links(survey: IngestedSurvey) -> dict[str, str]:
    return {
        title: Path(path).as_uri() if Path(path).is_absolute() else quote(os.fsencode(path))
        for title, path in _list_paths(survey).items()
    }
