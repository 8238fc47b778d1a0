"""The OpenAI-compatible routes."""

import json
import secrets
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request
from fastapi.responses import StreamingResponse

from mosaic.errors import NotFoundError
from mosaic.server.access import Holder
from mosaic.server.asks import OFF_THE_RECORD, Ask, ask_of
from mosaic.server.refusals import described
from mosaic.server.turns import Piece, Record, Text
from mosaic.server.wire import ChatHeaders, ChatRequest
from mosaic.state import Help

router = APIRouter(tags=["chat"])

MODELS = ("mosaic", "mosaic-incognito", "maps")

Content = str | list[Help] | Record


@router.get("/models")
def list_models(holder: Holder) -> dict[str, Any]:
    return {"object": "list", "data": [get_model(name, holder) for name in MODELS]}


@router.get("/models/{name}")
def get_model(name: str, holder: Holder) -> dict[str, Any]:
    if name not in MODELS:
        raise NotFoundError(f"There is no model {name}. The models are {', '.join(MODELS)}.")
    return {"id": name, "object": "model", "created": 0, "owned_by": "mosaic"}


@router.post("/chat/completions", response_model=None)
async def complete(
    body: ChatRequest,
    holder: Holder,
    request: Request,
    headers: Annotated[ChatHeaders, Header()],
) -> dict[str, Any] | StreamingResponse:
    """One turn. The answer, or a stream's last choice, carries the turn record as `mosaic`."""
    get_model(body.model, holder)
    request.app.state.token_cache.require_one_user(holder, headers.x_openwebui_user_id)
    ask = ask_of(body, headers, holder)
    pieces = _as_content(_delivered(ask, request), ask, with_notice=not body.mosaic.notice_apart)
    head = {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "created": int(time.time()),
        "model": body.model,
    }
    if body.stream:
        first = await anext(pieces)  # until now, a failure can still have its own status
        counted = bool(body.stream_options and body.stream_options.include_usage)
        chunks = _chunks(first, pieces, head | {"object": "chat.completion.chunk"}, counted=counted)
        return StreamingResponse(chunks, media_type="text/event-stream")
    *texts, record = [piece async for piece in pieces]
    assert isinstance(record, dict)
    message = {"role": "assistant", "content": "".join(t for t in texts if isinstance(t, str))}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return head | {
        "object": "chat.completion",
        "choices": [choice],
        "usage": _usage(record),
        "mosaic": record,
    }


async def _delivered(ask: Ask, request: Request) -> AsyncIterator[Piece | Record]:
    turns, heard = request.app.state.turns, False
    is_secret = ask.private and ask.kind == "turn"
    private = turns.unheard.add(ask.person, ask.messages) if is_secret else None
    try:
        async for event in turns.run(ask):
            heard = isinstance(event, dict) and not await request.is_disconnected()
            yield event
    finally:
        if private:
            turns.unheard.settle(private, heard=heard)


async def _as_content(
    events: AsyncIterator[Piece | Record], ask: Ask, *, with_notice: bool
) -> AsyncIterator[Content]:
    """A chat front end shows only the content, so the notice and the speakers' names go in it."""
    last: Text | None = None
    marked = ask.private and ask.kind != "chore"
    async for event in events:
        if not isinstance(event, Text):
            yield event
        elif event.text:
            lead = f"{event.notice}\n\n" if with_notice and event.notice and not last else ""
            if ask.kind == "continuation" and not last:
                lead = " "  # it is joined to the reply before
            if event.speaker and not (last and last.message == event.message):
                lead += "\n\n" * bool(last) + f"{event.speaker}: "
            yield lead + event.text + OFF_THE_RECORD * (marked and not last)
            last = event


async def _chunks(
    first: Content, rest: AsyncIterator[Content], head: dict[str, Any], *, counted: bool
) -> AsyncIterator[str]:
    def chunk(delta: dict[str, str], finish: str | None = None, **more: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return _event(head | {"choices": [choice], **more})

    yield chunk({"role": "assistant", "content": ""})
    piece = first
    try:
        while not isinstance(piece, dict):
            if isinstance(piece, str):
                yield chunk({"content": piece})
            else:
                yield chunk({"content": ""}, mosaic_help=piece)
            piece = await anext(rest)
    except Exception as error:
        yield _event(described(error)[1])
        return
    yield chunk({}, "stop", mosaic=piece)
    if counted:
        yield _event(head | {"choices": [], "usage": _usage(piece)})
    yield "data: [DONE]\n\n"


def _event(data: dict[str, Any]) -> str:
    return f"data: {json.dumps(data)}\n\n"


def _usage(record: Record) -> dict[str, int]:
    read, written = (
        sum(step[key] for step in record["trace"]) for key in ("tokens_in", "tokens_out")
    )
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
