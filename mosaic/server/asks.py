"""What a chat request asks for, and for whom."""

import secrets
from dataclasses import dataclass
from typing import Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from mosaic.context import Context
from mosaic.errors import InputError
from mosaic.memory.conversation import PRIVATE, is_private, person_key, split_turns
from mosaic.memory.store.records import Token
from mosaic.safety.disclosure import NOTICE
from mosaic.server import front_ends
from mosaic.server.access import thread_of, user_for
from mosaic.server.wire import ChatHeaders, ChatMessage, ChatRequest

# Invisible. A resent history has no ids, so this is how an incognito reply is known again.
OFF_THE_RECORD = "\u2063"

_GO_ON = "Continue."


@dataclass(frozen=True)
class Ask:
    kind: Literal["turn", "continuation", "chore"]
    messages: list[BaseMessage]
    context: Context
    thread: str | None
    maps: bool
    private: bool
    """Whether the person chose incognito. A continuation is not stored either way."""
    stoppable: bool

    @property
    def person(self) -> str:
        return str(person_key(self.context.user_id))


def ask_of(body: ChatRequest, headers: ChatHeaders, holder: Token) -> Ask:
    # The header comes first, since Open WebUI's users can put what they like in the body.
    user = user_for(holder, headers.x_openwebui_user_id or body.user or body.safety_identifier)
    thread = body.mosaic.thread or headers.x_mosaic_thread or headers.x_openwebui_chat_id
    private = body.mosaic.incognito or body.model == "mosaic-incognito"
    private |= headers.x_openwebui_chat_id.startswith(front_ends.TEMPORARY_CHATS)
    messages = [_as_langchain(m) for m in body.messages if m.role not in ("tool", "function")]
    speakers = [message.type for message in messages if message.type != "system"]
    kind: Literal["turn", "continuation", "chore"] = "turn"
    if (messages and headers.x_mosaic_chore) or front_ends.is_a_chore(messages):
        kind = "chore"
    elif speakers[-1:] != ["human"] and not body.mosaic.opens:
        if not speakers:
            raise InputError("There is no message from the user.")
        kind, messages = "continuation", _to_continue(messages, private=private)
    elif body.mosaic.retries and speakers[-1:] == ["human"]:
        next(m for m in reversed(messages) if m.type == "human").id = body.mosaic.retries
    context = body.mosaic.model_copy(
        update={"user_id": user, "incognito": private or kind != "turn"}
    )
    named = thread_of(user, thread) if thread else None
    maps, stoppable = body.model == "maps", body.mosaic.stoppable
    return Ask(kind, messages, context, named, maps, private, stoppable)


def _to_continue(messages: list[BaseMessage], *, private: bool) -> list[BaseMessage]:
    """What it adds goes into later, stored turns, so it must not echo an incognito one."""
    turns = [] if private else filter(is_private, split_turns(messages, None, None))
    hidden = {id(message) for turn in turns for message in turn.messages}
    return [*(m for m in messages if id(m) not in hidden), HumanMessage(_GO_ON)]


def _as_langchain(message: ChatMessage) -> BaseMessage:
    if message.role == "user":
        return front_ends.their_message(message.parts)
    if message.role != "assistant":
        return SystemMessage(message.text)
    private = f"{secrets.token_hex(8)}{PRIVATE}" if OFF_THE_RECORD in message.text else None
    text = message.text.removeprefix(NOTICE).replace(OFF_THE_RECORD, "").lstrip()
    return AIMessage(text, id=private)
