"""Calling a chat model: bounded retries, plain errors and a count of what was spent."""

import re
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel, TypeAdapter, ValidationError

from mosaic.errors import ModelError, ModelOutputError
from mosaic.models import failures
from mosaic.models.chat import RoleModel
from mosaic.models.dialect import Dialect
from mosaic.models.stopping import until_stopped
from mosaic.models.thinking import ThoughtFilter
from mosaic.text.tokens import count_tokens

Answer = TypeVar("Answer", bound=BaseModel)

# With no callbacks, unchecked text reaches no stream, `astream_events` included.
_UNOBSERVED: RunnableConfig = {"callbacks": []}
_STOP_REASONS = ("finish_reason", "stop_reason", "done_reason", "stopReason")
_AT_THE_LIMIT = re.compile("length|max_|token_limit|context_window|incomplete")
_DECLINED = re.compile("refusal|filter|safety|prohibited|recitation|guardrail")
_BROKEN = re.compile("error|abort|insufficient|failed")
_OBJECT = TypeAdapter(dict[str, object])
_TRY_AGAIN = "Answer with one complete JSON object in the form shown, and no more."


@dataclass
class Meter:
    """What a stage spent, and what went wrong in it."""

    model: str | None = None
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    estimated: bool = False
    error: ModelError | None = None
    withheld: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.perf_counter)


@dataclass
class Draft:
    """An answer as it came: thoughts, tool calls and all."""

    pieces: list[AIMessage] = field(default_factory=list)
    stop_reason: str = ""
    """Under every name that a provider or LangChain gives it."""

    def add(self, piece: AIMessage) -> None:
        self.pieces.append(piece)
        for name in (*_STOP_REASONS, "normalized_finish_reason"):
            self.stop_reason += str(piece.response_metadata.get(name) or "").lower()
        self.stop_reason += "refusal" * bool(piece.additional_kwargs.get("refusal"))

    @property
    def tool_pieces(self) -> list[AIMessage]:
        return [p for p in self.pieces if p.tool_calls or getattr(p, "tool_call_chunks", None)]

    @property
    def reached_the_limit(self) -> bool:
        return bool(_AT_THE_LIMIT.search(self.stop_reason))

    @property
    def is_cut_short(self) -> bool:
        return self.reached_the_limit or bool(_DECLINED.search(self.stop_reason))


def stream(
    model: RoleModel,
    messages: Sequence[BaseMessage],
    meter: Meter,
    draft: Draft | None = None,
    *,
    watched: bool = False,
    **options: Any,
) -> Generator[str, None, None]:
    """The model's words in pieces, without its thoughts. Raises only `ModelError`.

    A caller's own model is streamed only if the reply is `watched`, as LangChain would do it.
    """
    meter.model, draft = model.name, draft or Draft()
    known = model.profile.dialect
    for dialect in (known, replace(known, overthinks=True)):
        is_last = dialect.overthinks or not model.own_client
        thoughts, spoke = ThoughtFilter(holding=known.thoughts != "marked"), False
        draft.pieces, draft.stop_reason = [], ""
        pieces = until_stopped(_pieces(model, dialect, messages, meter, draft, watched, options))
        with closing(pieces):
            for text in filter(None, map(thoughts.feed, pieces)):
                spoke = spoke or not text.isspace()
                yield text
        # An answer that is held to a schema cannot show how the model thinks when it is free to.
        is_free = "response_format" not in options.get("extra_body", ())
        if thoughts.met_unmarked:
            known.thoughts = "unmarked"
        elif known.thoughts == "unknown" and is_free and not draft.is_cut_short:
            known.thoughts = "marked"
        may_be_thought = thoughts.holding and (known.thoughts == "unmarked" or not is_last)
        rest = "" if may_be_thought and draft.reached_the_limit else thoughts.rest()
        if spoke or rest.strip() or draft.tool_pieces:
            yield rest
            return
        if is_last or not draft.reached_the_limit:
            break
    raise ModelOutputError(_why_empty(draft).format(model.name))


def _why_empty(draft: Draft) -> str:
    if draft.reached_the_limit:
        return "{} spent its whole output on thinking. Give it a larger limit, or less thinking."
    if _DECLINED.search(draft.stop_reason):
        return "{} declined to answer, or its content filter stopped it."
    return "{} gave an empty answer."


def _pieces(
    model: RoleModel,
    dialect: Dialect,
    messages: Sequence[BaseMessage],
    meter: Meter,
    draft: Draft,
    watched: bool,
    options: dict[str, Any],
) -> Generator[str, None, None]:
    try:
        started = time.monotonic()
        if model.own_client:
            pieces = _connect(model, dialect, messages, meter, options.get("extra_body"))
        else:  # it has retries of its own
            meter.calls += 1
            call = model.chat.stream if watched else model.chat.invoke
            answer = call(messages, _UNOBSERVED, **options)
            pieces = iter([answer]) if isinstance(answer, BaseMessage) else answer
        for piece in pieces:
            draft.add(piece)
            paused = time.monotonic()
            yield piece.text
            started += time.monotonic() - paused  # the guard's time is not the server's
            late = model.timeout and time.monotonic() - started > model.timeout
            if late and not draft.stop_reason:
                raise TimeoutError
    except Exception as error:
        raise failures.explain(error, model.name) from error
    finally:
        _count(draft, messages, meter)
    if model.own_client and (not draft.stop_reason or _BROKEN.search(draft.stop_reason)):
        raise failures.cut_off(model.name)


def _connect(
    model: RoleModel,
    dialect: Dialect,
    messages: Sequence[BaseMessage],
    meter: Meter,
    fields: Mapping[str, Any] | None,
) -> Iterator[AIMessage]:
    """Asks in one way after another, for as long as a refusal says what to change."""
    room = model.profile.room_to_think(_tokens_in(messages)) if dialect.overthinks else 0
    body = dialect.body(fields or model.fields, room)

    def first_and_rest() -> Iterator[AIMessage]:
        meter.calls += 1
        counted = "stream_options" not in dialect.refused
        asked = dialect.messages(messages)
        pieces = model.chat.stream(asked, _UNOBSERVED, extra_body=body, stream_usage=counted)
        return chain([*islice(pieces, 1)], pieces)

    try:
        pieces = failures.retrying(attempts=3)(first_and_rest)
    except Exception as error:
        if other := dialect.after(failures.refusal_in(error), body):
            return _connect(model, other, messages, meter, fields)
        raise
    model.profile.dialect.adopt(dialect)
    return pieces


def _count(draft: Draft, messages: Sequence[BaseMessage], meter: Meter) -> None:
    read = written = 0
    for usage in filter(None, (piece.usage_metadata for piece in draft.pieces)):
        if read and usage["input_tokens"]:  # a running total, as Gemini sends with every piece
            read = written = 0
        read, written = read + usage["input_tokens"], written + usage["output_tokens"]
    if draft.pieces and not (read or written):  # usage comes last, and the guard may stop early
        read, written = _tokens_in(messages), count_tokens("".join(p.text for p in draft.pieces))
        meter.estimated = True
    meter.tokens_in += read
    meter.tokens_out += written


def _tokens_in(messages: Sequence[BaseMessage]) -> int:
    return sum(count_tokens(message.text) for message in messages)


def ask(
    model: RoleModel,
    messages: Sequence[BaseMessage],
    form: type[Answer],
    meter: Meter,
    choices: Mapping[str, Sequence[object]] | None = None,
) -> Answer:
    """The model's answer as a valid `form`, with one more try if it is not.

    `choices` narrows fields of the form, where the server can be held to a schema. A field with
    one choice or none is not asked for.
    """
    options: dict[str, Any] = {}
    settled = {name: allowed[0] for name, allowed in (choices or {}).items() if len(allowed) == 1}
    if model.profile.json_schema:
        schema = form.model_json_schema()
        schema["additionalProperties"] = False
        for name, allowed in (choices or {}).items():
            schema["properties"][name] = {"enum": list(allowed)}
            if len(allowed) < 2:
                del schema["properties"][name]
        schema["required"] = list(schema["properties"])
        named = {"name": form.__name__, "schema": schema}
        options = model.sending(response_format={"type": "json_schema", "json_schema": named})
    try:
        return _parse(stream(model, messages, meter, **options), form, settled, model)
    except ModelOutputError:
        *earlier, last = messages
        nudged = [*earlier, HumanMessage(f"{last.text}\n\n{_TRY_AGAIN}")]
        return _parse(stream(model, nudged, meter), form, settled, model)


def _parse(
    pieces: Iterator[str], form: type[Answer], settled: dict[str, object], model: RoleModel
) -> Answer:
    text = "".join(pieces)
    try:
        fields = _OBJECT.validate_json(text[text.find("{") : text.rfind("}") + 1])
        return form.model_validate(settled | fields)
    except ValidationError as error:
        problem = error.errors()[0]
        fault = f"a wrong or missing {problem['loc'][0]}" if problem["loc"] else "no whole JSON"
        raise ModelOutputError(f"{model.name} answered with {fault}.") from None
