"""The HTTP API of the app, one router a module."""

from irinspect.app.routes import boxes, directories, frames, history, report, review, session, surveys, uploads, watch

ROUTERS = (
    session.router,
    frames.router,
    review.router,
    report.router,
    boxes.router,
    directories.router,
    uploads.router,
    surveys.router,
    history.router,
    watch.router,
)
