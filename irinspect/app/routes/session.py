"""What the shell shows on every screen: the open directory and the reviewer."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import BaseModel, StringConstraints

from irinspect.app.state import ChosenDirectory, DirectoryType, State, get_directory_type
from irinspect.inspection.export.profile import load_profile, save_profile

router = APIRouter(prefix="/api/session")
_ReviewerName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Session(BaseModel):
    reviewer: str
    initial_directory: Path | None


class DirectoryInfo(BaseModel):
    path: Path
    name: str
    type: DirectoryType


@router.get("")
def get_session(state: State) -> Session:
    return Session(reviewer=state.reviewer, initial_directory=state.initial_directory)


@router.put("/reviewer")
def set_reviewer(name: Annotated[_ReviewerName, Body(embed=True)], state: State) -> Session:
    """Use `name` for the following decisions, and remember it as the user's."""
    state.reviewer = name
    save_profile(load_profile().model_copy(update={"thermographer": name}))
    return get_session(state)


@router.get("/directory")
def get_directory(directory: ChosenDirectory) -> DirectoryInfo:
    return DirectoryInfo(path=directory, name=directory.name, type=get_directory_type(directory))
