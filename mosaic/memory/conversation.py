"""Finds the turn in a list of messages, and its place in the conversation."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from mosaic.text.digest import digest
from mosaic.text.escaping import storable
from mosaic.text.masking import masked

MAX_MESSAGE_CHARACTERS = 100_000
MOST_IN_A_ROW = 10  # the messages of one turn that are also known singly
PRIVATE = "-private"  # ends the id of an incognito reply

_OUR_REPLY = re.compile(r"mosaic-([0-9a-f]{24})-[0-9a-f]+(?:-private)?")
_OUR_OPENING = re.compile(r"mosaic-opening-(\d+)-[0-9a-f]+")


def person_key(user_id: str | None, thread: str | None = None) -> str | None:
    """Whose memory a run uses. There is no shared default person."""
    if user_id:
        return digest("user", user_id)
    return digest("thread", thread) if thread else None


def text_key(person: str | None, text: str) -> str:
    return digest(person, "text", text)


def off_the_record_key(person: str | None, text: str) -> str:
    return digest(person, "incognito", text)


def replay_id(turn_id: str, message_id: str) -> str:
    """For a message whose usual id is taken. Only that very message, replayed, gets it again."""
    return digest(turn_id, "again", message_id)


def new_reply_id(turn_id: str, *, private: bool) -> str:
    """A reply names its turn, so a history that was trimmed still shows where it ends."""
    return f"mosaic-{turn_id}-{secrets.token_hex(4)}" + (PRIVATE if private else "")


def new_opening_id(erasures: int) -> str:
    return f"mosaic-opening-{erasures}-{secrets.token_hex(4)}"


def stale_openings(messages: Sequence[BaseMessage], erasures: int) -> list[BaseMessage]:
    """Those written before something was erased, which they may speak of."""
    ours = ((m, _OUR_OPENING.fullmatch(m.id or "")) for m in messages)
    return [message for message, found in ours if found and int(found[1]) != erasures]


@dataclass(eq=False)
class ChatTurn:
    """What the person said, in one message or several in a row, and the answer."""

    id: str = ""
    texts: list[str] = field(default_factory=list)
    message_id: str | None = None
    reply: str = ""
    messages: list[BaseMessage] = field(default_factory=list)
    answered: bool = False
    time: datetime | None = None
    """Known once it is found in the store."""

    @property
    def message(self) -> str:
        return "\n".join(dict.fromkeys(filter(None, self.texts)))  # a resend is not said twice

    @property
    def names_itself(self) -> bool:
        """Whether its id would be the same without the turns before it."""
        return any(map(is_ours, self.messages))

    def through(self, message_id: str | None) -> list[BaseMessage]:
        """Its messages up to an earlier one that went unanswered, if that is among them."""
        ids = [message.id for message in self.messages[:-1]]
        return self.messages[: ids.index(message_id) + 1] if message_id in ids else []


def is_ours(message: BaseMessage) -> bool:
    """Whether it is a reply that went through the guard."""
    return bool(_OUR_REPLY.fullmatch(message.id or ""))


def is_a_summary(message: BaseMessage) -> bool:
    """LangChain's summarisation middleware writes in the user's role."""
    return message.additional_kwargs.get("lc_source") == "summarization"


def is_private(turn: ChatTurn) -> bool:
    return any((message.id or "").endswith(PRIVATE) for message in turn.messages)


def opening_of(messages: Sequence[BaseMessage]) -> str:
    """What the app said first. A reply of ours, left by trimming, may echo what was forgotten."""
    before = takewhile(lambda message: message.type != "human", messages)
    said = (m for m in before if m.type == "ai" and not is_ours(m))
    return "\n".join(storable(m.text) for m in said if not (m.id or "").endswith(PRIVATE)).strip()


def split_turns(
    messages: Sequence[BaseMessage],
    person: str | None,
    thread: str | None,
    stands_alone: Callable[[ChatTurn, str], bool] = lambda *_: False,
) -> list[ChatTurn]:
    """The turns of a conversation. Summaries, and system and tool messages, are nobody's words.

    Messages in a row are one turn, unless what came first `stands_alone` before the next text.
    """
    turns: list[ChatTurn] = []
    for message in messages:
        if is_a_summary(message):
            continue
        if isinstance(message, HumanMessage):
            text, last = masked(storable(message.text).strip()), turns[-1] if turns else None
            if not last or last.answered or (text != last.texts[-1] and stands_alone(last, text)):
                turns.append(ChatTurn())
            turns[-1].texts.append(text)
            turns[-1].message_id = message.id
        elif not turns:
            continue
        elif isinstance(message, AIMessage):
            turns[-1].answered = True
            text = storable(message.text)
            if _OUR_OPENING.fullmatch(message.id or ""):  # of a later visit in the same thread
                text = f"{turns[-1].reply}\n{text}".strip()
            turns[-1].reply = text or turns[-1].reply
        turns[-1].messages.append(message)
    anchor = digest(person, thread)  # the history so far
    for turn in turns:
        turn.id = digest(anchor, turn.message)
        anchor = digest(turn.id, turn.reply)
        for message in turn.messages:
            if ours := _OUR_REPLY.fullmatch(message.id or ""):
                turn.id, anchor = ours[1], digest(person, thread, message.id)
    return turns
