"""Objects that a server creates on first use, shares between requests, and closes when it stops."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from fastapi import Depends, Request

from irinspect.app.state import State


def depend_on_service(open_service: Callable[[], AbstractContextManager[Any]]) -> Any:
    """Return a FastAPI dependency on the value of `open_service`, which each server enters once."""

    async def get_service(request: Request, state: State) -> Any:  # on the event loop, so two requests cannot race
        if not hasattr(request.app.state, name := open_service.__qualname__):
            setattr(request.app.state, name, state.exit_stack.enter_context(open_service()))
        return getattr(request.app.state, name)

    return Depends(get_service)
