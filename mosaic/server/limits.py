"""What every request passes: the size limit, the browser's headers and a log with no content."""

import logging
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mosaic.server.refusals import response_to

log = logging.getLogger("mosaic.server")

_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
_SWAGGER = "; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


class RequestLimits:
    def __init__(self, app: ASGIApp, most_bytes: int) -> None:
        self._app, self._most_bytes = app, most_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, received = time.perf_counter(), 0, 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._require_fit(received)
            return message

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _POLICY + _SWAGGER * (scope["path"] == "/docs")
                headers["Cache-Control"], headers["Referrer-Policy"] = "no-store", "no-referrer"
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        try:
            self._require_fit(int(Headers(scope=scope).get("content-length", 0)))
            await self._app(scope, counting, sending)
        except Exception as error:
            refusal = response_to(error)
            if not status:
                await refusal(scope, receive, sending)
        # The route's pattern, since a real path or query can hold a name.
        route = getattr(scope.get("route"), "path", "-")
        is_routine = status < 400 and route in ("-", "/page/counts")  # the page's files and polling
        log.log(
            logging.DEBUG if is_routine else logging.INFO,
            "%s %s %d %.0f ms",
            scope["method"],
            route,
            status,
            1000 * (time.perf_counter() - started),
        )
        return None

    def _require_fit(self, size: int) -> None:
        if size > self._most_bytes:
            raise HTTPException(413, f"A request can have at most {self._most_bytes:,} bytes.")
