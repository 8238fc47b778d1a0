"""Changes to a thread's own `messages`, as updates for LangGraph's reducer."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from langchain_core.messages import BaseMessage, RemoveMessage

from mosaic.memory.conversation import ChatTurn


def removal(messages: Iterable[BaseMessage]) -> list[BaseMessage]:
    return [RemoveMessage(id_) for id_ in dict.fromkeys(m.id for m in messages) if id_]


def without_refused(
    messages: Sequence[BaseMessage], last_accepted: str | None
) -> list[BaseMessage]:
    """Refused input is already in the thread. Left there, it would join the next message."""
    return removal(
        takewhile(lambda m: m.type != "ai" and m.id != last_accepted, reversed(messages))
    )


def without_old(turns: list[ChatTurn], kept: int | None) -> list[BaseMessage]:
    """A checkpointer saves the whole thread at every step. System messages stay."""
    old = turns[: -kept - 1] if kept and turns[-kept - 1 :][0].names_itself else []
    return removal(message for past in old for message in past.messages if message.type != "system")


def without_forgotten(earlier: list[ChatTurn], visible: list[ChatTurn]) -> list[BaseMessage]:
    """`visible` are those of `earlier` that are left, as they now read."""
    left = {id(past.messages): past for past in visible}
    changes: list[BaseMessage] = []
    for past in earlier:
        if (kept := left.get(id(past.messages))) is None:
            changes += removal(past.messages)
            continue
        if kept.reply != past.reply:
            stale = (m for m in past.messages if m.type == "ai" and m.text == past.reply)
            changes += [m.model_copy(update={"content": kept.reply}) for m in stale]
        if kept.message != past.message:
            *joined, last = (message for message in past.messages if message.type == "human")
            changes += [*removal(joined), last.model_copy(update={"content": kept.message})]
    return changes
