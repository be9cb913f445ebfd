"""The exported reports of an inspection: the PDF, the workbook and the map."""

from irinspect.batch.runs import EXPORT_NAMES
from irinspect.inspection.export.geojson import format_geojson
from irinspect.inspection.export.letterhead import resolve_letterhead
from irinspect.inspection.export.pdf import render_pdf
from irinspect.inspection.export.workbook import write_report_workbook
from irinspect.inspection.survey import Survey
from irinspect.storage.output_directory import OutputDirectory

PDF_NAME, WORKBOOK_NAME, MAP_NAME = EXPORT_NAMES


def export_reports(survey: Survey, output_directory: OutputDirectory) -> None:
    """Write the PDF, the workbook and, if any frame has a position, the map.

    Args:
        survey: The inspection, with its database open.
        output_directory: The run directory.

    Raises:
        FileError: One of the files was edited, or is not irinspect's. None of them is written.
    """
    geojson, letterhead = format_geojson(survey), resolve_letterhead(survey.connection)
    output_directory.require_writable(PDF_NAME, WORKBOOK_NAME, *([MAP_NAME] if geojson else []))
    output_directory.write_bytes(PDF_NAME, render_pdf(survey, letterhead))
    with output_directory.write_file(WORKBOOK_NAME) as temporary_path:
        write_report_workbook(temporary_path, survey, letterhead)
    if geojson:
        output_directory.write_bytes(MAP_NAME, geojson)
    else:
        output_directory.delete_files([MAP_NAME])
