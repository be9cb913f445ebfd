"""The ASGI application: the page, the routers, and the translation of errors into responses."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from irinspect.app.guard import RequestGuard
from irinspect.app.routes import ROUTERS
from irinspect.app.state import AppState
from irinspect.batch.records import replace_surrogates
from irinspect.inspection.review_session import RevisionConflictError
from irinspect.runtime.errors import InputError

_STATIC_DIRECTORY = Path(__file__).with_name("static")


def create_application(state: AppState, token: str, port: int) -> ASGIApp:
    """Return the application for `state`, which admits requests that have `token` and are addressed to `port`."""
    application = FastAPI(
        openapi_url=None,  # its pages load scripts from a CDN
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers=dict.fromkeys((InputError, OSError, RequestValidationError, Exception), _format_error),
    )
    application.state.irinspect = state
    page = Path(__file__).with_name("index.html").read_text("utf-8").replace("{token}", token)
    application.add_route("/", lambda _: HTMLResponse(page))
    application.mount("/static", StaticFiles(directory=_STATIC_DIRECTORY))
    for router in ROUTERS:
        application.include_router(router)
    return RequestGuard(application, token, port)


async def _format_error(_: Request, error: Exception) -> JSONResponse:
    """Return `error` as `{"detail": message}`, the form in which FastAPI returns an `HTTPException`."""
    match error:
        case RequestValidationError():
            status, message = 422, " ".join(f"{entry['loc'][-1]}: {entry['msg']}." for entry in error.errors())
        case RevisionConflictError():
            status, message = 409, str(error)
        case InputError():
            status, message = 400, str(error)
        case OSError():
            status, message = 500, str(error)
        case _:
            status, message = 500, f"Internal error ({error!r}). The terminal shows the traceback."
    return JSONResponse({"detail": replace_surrogates(message)}, status)
