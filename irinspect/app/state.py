"""What the server holds between requests, and the dependencies through which routes receive it."""

import getpass
import logging
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Request

from irinspect.batch.run_database import read_run_metadata
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.inspection.decisions import Decision
from irinspect.inspection.export.profile import load_profile
from irinspect.inspection.review_session import ReviewSession, open_review
from irinspect.runtime.errors import FileError, InputError

log = logging.getLogger("irinspect")
type DirectoryType = Literal["inspect", "watch", "history"]


class AppState:
    """The state of one server process.

    Attributes:
        initial_directory: The run or history that the page shows first, if any.
        reviewer: The name that is stored with each decision.
        exit_stack: Closed when the server stops.
    """

    def __init__(self, initial_directory: Path | None = None) -> None:
        self._chosen_directories: frozenset[Path] = frozenset()
        self.initial_directory = initial_directory and self.choose_directory(initial_directory)
        self.reviewer = load_profile().thermographer or getpass.getuser()
        self.exit_stack = ExitStack()
        self._reviews: dict[tuple[Path, int], ReviewSession] = {}
        self._reviews_lock = threading.Lock()

    def choose_directory(self, path: Path) -> Path:
        """Allow requests for `path` and everything under it, and return it resolved."""
        self._chosen_directories |= {path := path.resolve()}
        return path

    def require_chosen(self, path: Path) -> Path:
        """Return `path` resolved; raise a 403 unless it then is in a directory that the user has chosen."""
        resolved = None if "\0" in str(path) else path.resolve()
        if resolved is None or self._chosen_directories.isdisjoint([resolved, *resolved.parents]):
            raise HTTPException(403, f"{path} is outside the directories that were chosen in this app.")
        return resolved

    def get_review(self, run_directory: Path) -> ReviewSession:
        """Return the session of the inspection in the resolved `run_directory`, which all requests share."""
        try:  # a connection to a database that was deleted or replaced would store decisions where nobody finds them
            key = run_directory, (run_directory / RUN_DATABASE_NAME).stat().st_ino
        except FileNotFoundError:
            raise FileError(run_directory, f"has no {RUN_DATABASE_NAME}; the run was moved or deleted.") from None
        with self._reviews_lock:
            if key not in self._reviews:
                review = self.exit_stack.enter_context(open_review(run_directory))
                self.exit_stack.callback(_update_reports, review, review.list_decisions(1))
                self._reviews[key] = review
            return self._reviews[key]


def _update_reports(review: ReviewSession, initial_decisions: list[Decision]) -> None:
    """Write the tables and reports of `review` again, unless its latest decision still is `initial_decisions`."""
    try:
        if review.list_decisions(1) != initial_decisions:
            log.info("Updating the tables and reports in %s", review.run_directory)
            review.write_reports()
    except (InputError, OSError) as error:
        log.warning("Your decisions are saved, but the reports are out of date; run `irinspect report`. %s", error)


def get_directory_type(directory: Path) -> DirectoryType:
    """Return what `directory` holds; raise `FileError` if the app cannot open it."""
    if (directory / "history.sqlite").is_file():
        return "history"
    if (metadata := read_run_metadata(directory)) is None:
        raise FileError(directory, "holds no run and no history. To inspect its images, start a new survey in the app.")
    if metadata.run_type == "detect":
        raise FileError(directory, "holds a run of `detect`; the app opens runs of `inspect` and `watch`.")
    return metadata.run_type


async def _get_state(request: Request) -> AppState:
    return request.app.state.irinspect


State = Annotated[AppState, Depends(_get_state)]


def _require_directory(directory: Path, state: State) -> Path:
    return state.require_chosen(directory)


ChosenDirectory = Annotated[Path, Depends(_require_directory)]
"""The `directory` query parameter, resolved and checked against the chosen directories."""


def _get_review(directory: ChosenDirectory, state: State) -> ReviewSession:
    return state.get_review(directory)


Review = Annotated[ReviewSession, Depends(_get_review)]
"""The review session of the inspection that the `directory` query parameter names."""
