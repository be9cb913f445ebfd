"""The middleware that admits only requests of the app's own page."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_ADDRESS = "127.0.0.1"
_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; font-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the page's URL holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class RequestGuard:
    """ASGI middleware that answers 403 unless a request has the token, the server's Host, and no foreign Origin.

    The token is in the query of each request. A cookie would also be sent to every other port of the same host.

    Attributes:
        app: The application that receives the admitted requests.
        token: The secret of this server process.
        port: The port on which the server listens.
    """

    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "http" and (reason := self._validate_request(HTTPConnection(scope))):
            await PlainTextResponse(reason, 403)(scope, receive, send_with_headers)
        else:
            await self.app(scope, receive, send_with_headers)

    def _validate_request(self, request: HTTPConnection) -> str | None:
        """Return the reason to refuse `request`, or None."""
        host = f"{LOOPBACK_ADDRESS}:{self.port}".removesuffix(":80")  # browsers omit the default port
        if request.headers.getlist("host") != [host]:
            return f"The Host header must be {host}."
        if request.headers.getlist("origin") not in ([], [f"http://{host}"]):
            return "Requests from another origin are refused."
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self.token.encode()):
            return "The token is missing or out of date. Open the address that `irinspect app` printed."
        return None
