"""The OpenAI-compatible routes."""

import json
import secrets
import time
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Request
from fastapi.responses import StreamingResponse
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from pydantic import BaseModel, ConfigDict, Field

from mosaic.context import Context
from mosaic.errors import InputError, NotFoundError
from mosaic.memory.conversation import PRIVATE
from mosaic.memory.store.records import Token
from mosaic.safety.disclosure import NOTICE
from mosaic.server.access import THREAD_NAME, Holder, thread_of, user_for
from mosaic.server.refusals import described
from mosaic.server.turns import Ask, Record, Text
from mosaic.text.escaping import storable

router = APIRouter(tags=["chat"])

MODELS = ("mosaic", "mosaic-incognito", "maps")
MAX_MESSAGES = 10_000

# Invisible. A resent history has no ids, so this is how an incognito reply is known again.
_OFF_THE_RECORD = "\u2063"

_KINDS: dict[str, Callable[[str], BaseMessage]] = {"user": HumanMessage, "assistant": AIMessage}
_KINDS |= dict.fromkeys(("system", "developer"), SystemMessage)


class Part(BaseModel):
    type: str
    text: str = ""


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else []
        text = "\n".join(part.text for part in parts if part.text) if parts else self.content
        return storable(str(text or ""))


class Options(Context):
    """MOSAIC's own fields. `user_id` is ignored."""

    thread: str | None = Field(default=None, pattern=THREAD_NAME)
    """The conversation's name."""
    notice_apart: bool = False
    """Whether you show `mosaic.notice` yourself. If not, it opens the content."""


class StreamOptions(BaseModel):
    include_usage: bool = False


class ChatRequest(BaseModel):
    """Fields that are not named here, such as `temperature` and `tools`, are ignored."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    model: str = Field(max_length=200)
    messages: list[ChatMessage] = Field(max_length=MAX_MESSAGES)
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = 1
    user: str | None = None
    """The person, when the token is a service's."""
    mosaic: Options = Options()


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
    x_mosaic_thread: Annotated[str | None, Header(pattern=THREAD_NAME)] = None,
) -> dict[str, Any] | StreamingResponse:
    """One turn. The answer, or a stream's last choice, carries the turn record as `mosaic`."""
    get_model(body.model, holder)
    ask = _ask(body, holder, x_mosaic_thread)
    pieces = _as_content(
        _delivered(ask, request),
        with_notice=not body.mosaic.notice_apart,
        private=ask.context.incognito,
    )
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
    message = {"role": "assistant", "content": "".join(map(str, texts))}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return head | {
        "object": "chat.completion",
        "choices": [choice],
        "usage": _usage(record),
        "mosaic": record,
    }


async def _delivered(ask: Ask, request: Request) -> AsyncIterator[Text | Record]:
    turns, heard = request.app.state.turns, False
    private = turns.unheard.add(ask.person, ask.messages) if ask.context.incognito else None
    try:
        async for event in turns.run(ask):
            heard = isinstance(event, dict) and not await request.is_disconnected()
            yield event
    finally:
        if private:
            turns.unheard.settle(private, heard=heard)


def _ask(body: ChatRequest, holder: Token, header: str | None) -> Ask:
    user, thread = user_for(holder, body.user), body.mosaic.thread or header
    said = [message for message in body.messages if message.role in _KINDS]
    speakers = [m.role for m in said if _KINDS[m.role] is not SystemMessage]
    if speakers[-1:] != ["user"] and not body.mosaic.opens:
        raise InputError("The last message must be the user's.")
    messages = [_as_langchain(message) for message in said]
    private = body.mosaic.incognito or body.model == "mosaic-incognito"
    context = body.mosaic.model_copy(update={"user_id": user, "incognito": private})
    return Ask(messages, context, thread and thread_of(user, thread), maps=body.model == "maps")


def _as_langchain(message: ChatMessage) -> BaseMessage:
    if message.role != "assistant":
        return _KINDS[message.role](message.text)
    private = f"{secrets.token_hex(8)}{PRIVATE}" if _OFF_THE_RECORD in message.text else None
    text = message.text.removeprefix(NOTICE).replace(_OFF_THE_RECORD, "").lstrip()
    return AIMessage(text, id=private)


async def _as_content(
    events: AsyncIterator[Text | Record], *, with_notice: bool, private: bool
) -> AsyncIterator[str | Record]:
    """A chat front end shows only the content, so the notice and the speakers' names go in it."""
    last: Text | None = None
    async for event in events:
        if not isinstance(event, Text):
            yield event
        elif event.text:
            lead = f"{event.notice}\n\n" if with_notice and event.notice and not last else ""
            if event.speaker and not (last and last.message == event.message):
                lead += "\n\n" * bool(last) + f"{event.speaker}: "
            yield lead + event.text + _OFF_THE_RECORD * (private and not last)
            last = event


async def _chunks(
    first: str | Record, rest: AsyncIterator[str | Record], head: dict[str, Any], *, counted: bool
) -> AsyncIterator[str]:
    def chunk(delta: dict[str, str], finish: str | None = None, **more: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return _event(head | {"choices": [choice], **more})

    yield chunk({"role": "assistant", "content": ""})
    piece = first
    try:
        while isinstance(piece, str):
            yield chunk({"content": piece})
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
