"""What a model's failure means: whether to try again, when, and what to tell the user."""

import re
from contextlib import suppress

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from mosaic.errors import (
    ModelError,
    ModelOutputError,
    ModelRejectedError,
    ModelUnavailableError,
    SelfHarmFilterError,
)

_PASSING = (408, 429, 500, 502, 503, 504, 529)
_LONGEST_WAIT = 10  # seconds, for someone who is waiting for a reply
# Azure lists every category with its verdict. OpenRouter lists only the reasons.
_SELF_HARM_FILTER = re.compile(r"'self_harm': \{[^}]*'filtered': True|'reasons': \[[^]]*self.harm")


def retrying(attempts: int) -> Retrying:
    return Retrying(
        retry=retry_if_exception(_may_pass),
        stop=stop_after_attempt(attempts),
        wait=_wait,
        reraise=True,
    )


def refusal_in(error: BaseException) -> str:
    """The server's words, if it may have refused the request's form."""
    status, words = _status(error), _words(error)
    # llama.cpp reports a template's complaint as its own error.
    return words if status in (400, 422) or (status == 500 and "role" in words) else ""


def explain(error: Exception, name: str) -> ModelError:
    """Names the cause without the server's own words, which can quote the key or the message."""
    kind = type(error).__name__
    if _status(error) in (400, 403) and _SELF_HARM_FILTER.search(_words(error)):
        return SelfHarmFilterError(
            f"The content filter of {name} refused the request as self-harm."
        )
    match _status(error):
        case 400 | 403 if re.search(r"content_filter|'reasons': \[", _words(error)):
            return ModelOutputError(f"The content filter of {name} refused the request.")
        case 400 | 401 | 403 as status if status != 400 or "api key" in _words(error).lower():
            return ModelRejectedError(f"The key for {name} was refused. Check MOSAIC_API_KEY.")
        case 402 | 429 as status if _lacks_credit(error):
            return ModelRejectedError(f"The account for {name} is out of credit (HTTP {status}).")
        case 404:
            return ModelRejectedError(
                f"The model {name} was not found. Check MOSAIC_MODEL, and MOSAIC_BASE_URL, "
                "which usually ends in /v1."
            )
        case 400 | 413 | 422 as status:
            return ModelOutputError(
                f"{name} refused the request (HTTP {status}). Check MOSAIC_MODEL, any "
                "MOSAIC_EXTRA_BODY, and that MOSAIC_CONTEXT_TOKENS is no larger than its context."
            )
        case 402 | 429 as status:
            wait = f" It asks for {asked:.0f} s." if (asked := _asked_wait(error)) else ""
            return ModelUnavailableError(f"{name} is over its rate limit (HTTP {status}).{wait}")
        case int(status):
            return ModelUnavailableError(f"{name} failed with a server error (HTTP {status}).")
    if "Timeout" in kind:
        return ModelUnavailableError(f"{name} timed out. MOSAIC_TIMEOUT sets how long to wait.")
    if "Connect" in kind:
        return ModelUnavailableError(
            f"Cannot connect to {name}. Check that its server is running, and MOSAIC_BASE_URL."
        )
    if "Protocol" in kind or "ReadError" in kind:
        return cut_off(name)
    return ModelUnavailableError(f"{name} failed with {kind}.")


def cut_off(name: str) -> ModelError:
    return ModelUnavailableError(f"The answer of {name} was cut off before its end.")


def _may_pass(error: BaseException) -> bool:
    lasting = refusal_in(error) or _lacks_credit(error) or _asked_wait(error) > _LONGEST_WAIT
    return _status(error) in (402, *_PASSING) and not lasting


def _lacks_credit(error: BaseException) -> bool:
    """OpenRouter's 402 with a time to wait is only a limit on what may be under way."""
    unpaid = _status(error) == 402 and not _asked_wait(error)
    return unpaid or "insufficient_quota" in _words(error)


def _wait(attempt: RetryCallState) -> float:
    error = attempt.outcome and attempt.outcome.exception()
    return max(_asked_wait(error) if error else 0, 0.125 * (1 << attempt.attempt_number))


def _asked_wait(error: BaseException) -> float:
    with suppress(AttributeError, KeyError, ValueError):
        return float(error.response.headers["retry-after"])  # type: ignore[attr-defined]
    return 0


def _status(error: BaseException) -> int | None:
    return getattr(error, "status_code", None)


def _words(error: BaseException) -> str:
    return str(getattr(error, "body", ""))
