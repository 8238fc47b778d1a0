"""A simulated endpoint on loopback: scripted words, at a pace fitted to the paper's Table 9."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Thread
from time import monotonic, sleep
from typing import Any

from pydantic import HttpUrl

from mosaic.settings import Settings
from mosaic.testing import ANALYSIS
from mosaic.text.tokens import count_tokens

# Tokens in, tokens out and seconds, by a phrase that tells the stage's prompt.
TABLE_9 = {
    "Think step by step before responding, then": (280, 70, 0.4),
    "You are the cognition agent": (520, 180, 1.3),
    "You are the event agent": (340, 90, 0.3),
    "from the notes of three other agents": (760, 140, 1.2),
}
_CHARACTERS_A_TOKEN = 4
# As long as the embedded model's. Each is new, or the guard would have read it before.
_REPLY = (
    "That makes {0} things to carry at once, which is a lot for anyone to hold alone. It is no "
    "wonder that you feel the weight of all {0} by the evening. Which of the {0} is hardest today?"
)
_MIND = json.loads(ANALYSIS) | {"believes": "nobody understands", "intends": "to ask for help"}
_CUES = ("the last {} weeks at work", "{} people close to them", "sleeping {} hours")

_replies = count(2)


@cache
def pace() -> tuple[float, ...]:
    """Seconds a call, a token in and a token out, by non-negative least squares."""
    from scipy.optimize import nnls

    rows = TABLE_9.values()
    return tuple(nnls([(1, *row[:2]) for row in rows], [row[2] for row in rows])[0].tolist())


@contextmanager
def simulated(settings: Settings, seconds: float | None = None) -> Iterator[Settings]:
    """The settings with every role on the endpoint. `seconds` a call replaces the fitted pace."""
    with _Endpoint(pace() if seconds is None else (seconds, 0, 0)) as endpoint:
        Thread(target=endpoint.serve_forever, args=(0.05,), daemon=True).start()
        url = HttpUrl(f"http://127.0.0.1:{endpoint.server_port}/v1")
        try:
            yield settings.model_copy(
                update={"base_url": url, "model": "simulated", "api_key": None, "roles": {}}
            )
        finally:
            endpoint.shutdown()


class _Endpoint(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, pace: tuple[float, ...]) -> None:
        super().__init__(("127.0.0.1", 0), _Call)
        self.pace = pace


class _Call(BaseHTTPRequestHandler):
    server: _Endpoint
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        started, (a_call, a_token_in, a_token_out) = monotonic(), self.server.pace
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        read = sum(count_tokens(message["content"]) for message in request["messages"])
        text, written = _answer(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        words = re.findall(r"\s*\S+", text)
        with suppress(ConnectionError):  # the guard has stopped listening
            for said, word in enumerate(words, 1):
                due = a_call + a_token_in * read + a_token_out * written * said / len(words)
                sleep(max(0, started + due - monotonic()))
                self._send({"role": "assistant", "content": word}, None)
            usage = {"prompt_tokens": read, "completion_tokens": written}
            self._send({}, "stop", usage=usage | {"total_tokens": read + written})
            self.wfile.write(b"data: [DONE]\n\n")

    def _send(self, delta: dict[str, str], finish: str | None, **more: Any) -> None:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        self.wfile.write(f"data: {json.dumps({'choices': [choice], **more})}\n\n".encode())

    def log_message(self, *_: Any) -> None:
        pass


def _answer(request: dict[str, Any]) -> tuple[str, int]:
    """The text, and the tokens that it stands for: Table 9's, for a stage of the paper's."""
    if form := request.get("response_format"):
        fields = form["json_schema"]["schema"]["properties"]
        mind = _MIND | {"cues": [cue.format(next(_replies)) for cue in _CUES]}
        answer = {
            name: field.get("enum", [mind.get(name, "")])[0] for name, field in fields.items()
        }
        text = json.dumps(answer, separators=(",", ":"))
    else:
        text = _REPLY.format(next(_replies))[: request["max_tokens"] * _CHARACTERS_A_TOKEN]
    system = request["messages"][0]["content"]
    stage = (row[1] for phrase, row in TABLE_9.items() if phrase in system)
    return text, next(stage, math.ceil(len(text) / _CHARACTERS_A_TOKEN))
