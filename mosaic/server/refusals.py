"""Errors in the form, and with the status, that OpenAI's clients expect."""

import logging
import traceback
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from mosaic.errors import (
    AmbiguousError,
    InputError,
    ModelError,
    ModelRejectedError,
    MosaicError,
    NotFoundError,
)
from mosaic.text.escaping import storable

log = logging.getLogger("mosaic.server")

_KINDS = {
    401: ("invalid_request_error", "invalid_api_key"),
    404: ("invalid_request_error", "not_found"),
    413: ("invalid_request_error", "request_too_large"),
    429: ("rate_limit_error", "rate_limit_exceeded"),
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def install(app: FastAPI) -> None:
    for kind in (MosaicError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _handle)


def response_to(error: Exception) -> JSONResponse:
    status, body = described(error)
    return JSONResponse(body, status, _HEADERS.get(status))


def described(error: Exception) -> tuple[int, dict[str, Any]]:
    status, message = _status_and_message(error)
    kind, code = _KINDS.get(
        status, ("invalid_request_error" if status < 500 else "server_error", None)
    )
    body: dict[str, Any] = {"message": storable(message), "type": kind, "param": None, "code": code}
    if isinstance(error, ModelError):
        body["code"] = "model_refused" if status == 502 else "model_unavailable"
    if isinstance(error, AmbiguousError):
        body |= {"code": "ambiguous", "param": error.option, "choices": error.choices}
    return status, {"error": body}


async def _handle(request: Request, error: Exception) -> JSONResponse:
    return response_to(error)


def _status_and_message(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            problem = error.errors()[0]
            return 400, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        case InputError():
            return 404 if isinstance(error, NotFoundError) else 400, str(error)
        case ModelError():
            log.warning("%s", error)
            return 502 if isinstance(error, ModelRejectedError) else 503, str(error)
        case MosaicError():  # its text names the operator's paths and hosts
            log.error("%s", error)
            return 503, "The server cannot use its store or settings. Its log says why."
    # Any other error's text may quote a message, so only its kind and place are logged.
    frames = traceback.extract_tb(error.__traceback__)
    log.error("%s at %s", type(error).__name__, [f"{f.filename}:{f.lineno}" for f in frames[-3:]])
    return 500, "The server failed."
