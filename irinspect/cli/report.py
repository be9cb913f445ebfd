"""`irinspect report`, which dispatches on the stored run type."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from irinspect.batch.inputs import Paths, to_path_list
from irinspect.batch.records import replace_surrogates
from irinspect.batch.run_database import require_run
from irinspect.runtime.errors import FileError


def report(
    run: str | PathLike[str],
    *,
    review: Paths = (),
    company: str | None = None,
    logo: str | PathLike[str] | None = None,
    unit: str | None = None,
    title: str | None = None,
    client: str | None = None,
    site: str | None = None,
    survey_date: str | None = None,
    summary: str | None = None,
    thermographer: str | None = None,
    certificate: str | None = None,
    camera: str | None = None,
    camera_serial: str | None = None,
    lens: str | None = None,
    calibration_date: str | None = None,
    not_inspected: str | Sequence[str] = (),
) -> Path:
    """Write a run's tables and page again from its database, without its inputs.

    An inspection also gets its reviews applied, and a PDF, a workbook and a map. The run keeps each detail for later
    calls; an empty text clears one. The company, logo, thermographer, certificate and camera details are also
    remembered for the user's next survey. A watch run uses none of the keyword arguments.

    Args:
        run: The run directory of `inspect` or `watch`.
        review: Review files to apply, besides the review*.json in `run`.
        company: The user's company.
        logo: Its logo, as a PNG or JPEG file.
        unit: `C` or `F`, for the page, the PDF and the workbook.
        title: The report's title. By default "Thermal inspection".
        client: Whom the report is for.
        site: The site, in place of the survey sheet's.
        survey_date: The date to print, in place of the files' and the survey sheet's.
        summary: The thermographer's own summary.
        thermographer: Who signs, in place of the survey sheet's name.
        certificate: The thermographer's certificate.
        camera: The camera's model. In a survey with several cameras, it selects one.
        camera_serial: Its serial number. It selects a camera too.
        lens: Its lens.
        calibration_date: The date of its last calibration, as it is to be printed.
        not_inspected: Entries to add to the list of what was not inspected. An empty one clears the list.

    Returns:
        The path of report.html.

    Raises:
        InputError: An argument or a review is invalid, or an edited file would be replaced. Nothing is changed.
    """
    details = {"company": company, "unit": unit, "title": title, "client": client, "site": site, "summary": summary}
    details |= {
        "survey_date": survey_date,
        "thermographer": thermographer,
        "certificate": certificate,
        "camera": camera,
    }
    details |= {"camera_serial": camera_serial, "lens": lens, "calibration_date": calibration_date}
    entries = [not_inspected] if isinstance(not_inspected, str) else not_inspected
    return write_run_reports(Path(run), review, details, Path(logo) if logo else None, entries)[-1]


def write_run_reports(
    run_directory: Path,
    review: Paths,
    details: Mapping[str, str | None],
    logo_path: Path | None,
    not_inspected: Sequence[str],
) -> list[Path]:
    """Do the work of `report`, whose text arguments are in `details`. Return the exported files with the page last."""
    match require_run(run_directory).run_type:
        case "inspect":
            from irinspect.inspection.report import write_inspection_reports

            return write_inspection_reports(
                run_directory,
                [Path(path) for path in to_path_list(review)],
                changes={name: replace_surrogates(text) for name, text in details.items() if text is not None},
                logo_path=logo_path,
                not_inspected=[replace_surrogates(text) for text in not_inspected],
            )
        case "watch":
            from irinspect.watching.page import write_watch_reports

            return [write_watch_reports(run_directory)]
        case run_type:
            raise FileError(
                run_directory, f"holds a run of `{run_type}`, which has no report; use `inspect` or `watch`."
            )
