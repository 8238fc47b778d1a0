"""Reads a history from plain messages or LangChain's objects, and checks all of it first."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from langchain_core.messages import BaseMessage
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from mosaic.errors import AmbiguousError, InputError
from mosaic.files import text_of
from mosaic.files.times import read_time
from mosaic.memory.conversation import MAX_MESSAGE_CHARACTERS
from mosaic.text.escaping import storable

_ROLES = {
    **dict.fromkeys(("user", "human", "humanmessagechunk"), "user"),
    **dict.fromkeys(("assistant", "ai", "aimessagechunk", "bot", "model"), "assistant"),
    **dict.fromkeys(("system", "developer", "tool", "function"), "other"),
}
_SPEAKER_LABEL = re.compile(r"([A-Z][\w.'-]{1,20}(?: [A-Z][\w.'-]{0,20})?): ")


def _role(value: Any) -> Any:
    return _ROLES.get(str(value).strip().lower(), value)


def _label(value: Any) -> str | None:
    return None if value is None else storable(str(value)).strip() or None


Label = Annotated[str | None, BeforeValidator(_label)]


class Message(BaseModel):
    """One message of a history. A note is an app's fact. A time with no zone is taken as UTC."""

    role: Annotated[Literal["user", "assistant", "note", "other"], BeforeValidator(_role)] = Field(
        validation_alias=AliasChoices("role", "type")
    )
    content: Annotated[str, Field(max_length=MAX_MESSAGE_CHARACTERS), BeforeValidator(text_of)] = (
        Field(validation_alias=AliasChoices("content", "text"))
    )
    id: Label = None
    name: Label = None
    time: Annotated[datetime | None, BeforeValidator(read_time)] = Field(
        None, validation_alias=AliasChoices("time", "timestamp", "created_at", "date")
    )


def messages_in(source: Any, speaker: str | None = None) -> list[Message]:
    """The messages of a list, a chat session, a chat history or a chat loader.

    In a chat between several people, `speaker` says which one is the person.
    """
    messages = []
    for number, fields in enumerate(_flatten(source), start=1):
        try:
            messages.append(Message.model_validate(fields))
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"Message {number}, {problem['loc'][0]}: {cause}.") from None
    messages = [message for message in messages if message.role != "other" and message.content]
    if not messages:
        raise InputError(
            'There are no messages in it. Each needs a "role" of user or assistant, and "content". '
            "A chat loader that finds none may not know this export's format."
        )
    _name_speakers(messages, speaker)
    return messages


def _flatten(source: Any, depth: int = 0) -> Iterator[dict[str, Any]]:
    if hasattr(source, "lazy_load"):
        source = source.lazy_load()
    source = getattr(source, "messages", source)
    if isinstance(source, BaseMessage):
        source = source.model_dump()
    if isinstance(source, tuple) and len(source) == 2 and isinstance(source[0], str):
        source = {"role": source[0], "content": source[1]}
    if isinstance(source, Mapping):
        fields = {str(key).strip().lower(): value for key, value in source.items()}
        if "messages" in fields and depth < 3:
            yield from _flatten(fields["messages"], depth + 1)
        elif fields:
            yield _unwrapped(fields)
    elif isinstance(source, Iterable) and not isinstance(source, str | bytes) and depth < 4:
        for item in source:
            yield from _flatten(item, depth + 1)
    else:
        raise InputError('Expected messages like {"role": "user", "content": "..."}.')


def _unwrapped(fields: dict[str, Any]) -> dict[str, Any]:
    """LangChain wraps a stored message in `data`, and its loaders add the sender and time."""
    if isinstance(fields.get("data"), dict):
        fields = {"type": fields.get("type"), **fields["data"]}
    if isinstance(extra := fields.get("additional_kwargs"), dict):
        event = next(iter(extra.get("events") or [{}]))
        fields = fields | {"name": fields.get("name") or extra.get("sender")}
        fields.setdefault("time", event.get("message_time") or extra.get("message_time"))
        if extra.get("sender"):
            fields["role"] = "assistant" if fields.get("type") == "ai" else "user"
    return fields


def _name_speakers(messages: list[Message], person: str | None) -> None:
    senders = {message.name for message in messages if message.name and message.role == "user"}
    if person and person not in senders:
        raise InputError(f"Nobody in it is called {person}. The senders are {sorted(senders)}.")
    if not person and len(senders) > 1:
        names = sorted(senders)
        problem = f"Several people speak in it: {names}. Name one as the speaker."
        raise AmbiguousError(problem, "speaker", names)
    for message in messages:
        if person and message.name not in (None, person):
            message.role = "assistant"  # searchable, and never taken as the person's own words
    labels = [_SPEAKER_LABEL.match(message.content) for message in messages]
    if len(messages) > 3 and sum(map(bool, labels)) >= len(messages) * 0.8:  # a transcript
        for message, label in zip(messages, labels, strict=True):
            message.name = message.name or (label[1] if label else None)
