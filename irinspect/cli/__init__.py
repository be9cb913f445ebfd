"""Argument parsing and printing. Each command imports its work when it runs, which keeps `--help` fast."""

import atexit
import gc
import io
import logging
import sys
import traceback

import typer

from irinspect.cli import (
    dataset,
    history,
    imports,
    ingest,
    models,
    report_command,
    scores,
    serve,
    surveys,
    tuning,
    watch,
)
from irinspect.runtime.errors import InputError

_GC_THRESHOLD = 50_000
app = typer.Typer(
    help="Find and grade faults in substation thermograms, and check workers' protective equipment.\n\n"
    "Exit status: 0 done; 1 done, but some inputs failed or a thermogram could not be measured; "
    "2 nothing could be done; 3 a finding reached the grade of --fail-on.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(serve.app)
app.add_typer(surveys.app)
app.add_typer(ingest.app)
app.add_typer(report_command.app)
app.add_typer(history.app)
app.add_typer(watch.app)
app.add_typer(models.app)
app.add_typer(imports.app)
app.add_typer(tuning.app)
app.add_typer(scores.app)
app.add_typer(dataset.app, name="dataset")


class _StderrHandler(logging.Handler):
    """Looks up `sys.stderr` for each record, because a progress bar replaces it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def _skip_final_collection() -> None:
    if "torch" not in sys.modules:  # triton, which torch imports, reports uncollected objects as leaks
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    """Run the command line `arguments`, by default those of the process, and exit with its status."""
    if arguments is None:
        # The imports create many objects and no garbage, so collections during them and at exit only cost time.
        gc.set_threshold(_GC_THRESHOLD)
        atexit.register(_skip_final_collection)
    log = logging.getLogger("irinspect")
    log.handlers, log.propagate = [_StderrHandler()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end the command
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="irinspect")
    except (InputError, OSError) as error:
        log.error("Error: %s", error)
        sys.exit(2)
    except Exception:  # Python's own status for a crash, 1, would say that the work was done
        log.error(traceback.format_exc())
        sys.exit(2)
