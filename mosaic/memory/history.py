"""The part of a conversation that a reply may see."""

from collections.abc import Sequence
from dataclasses import replace

from langchain_core.messages import BaseMessage
from sqlalchemy import Text, cast, select

from mosaic.memory.conversation import ChatTurn, text_key
from mosaic.memory.erasure import FORGOTTEN, redact, unique_stems
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import StoredTurn
from mosaic.state import Exchange
from mosaic.text.digest import digest
from mosaic.text.masking import masked
from mosaic.text.tokens import count_tokens, shorten

_LOOKED_UP = 1000
_FRAMING = 10  # the tokens around an exchange


def without_forgotten(store: PersonStore, turns: list[ChatTurn]) -> list[ChatTurn]:
    """A checkpointer or a client may still hold what the person asked us to forget."""
    keys = {turn: (turn.id, text_key(store.person.id, turn.message)) for turn in turns}
    tombstoned = store.tombstoned(key for pair in keys.values() for key in pair)
    kept = [turn for turn in turns if tombstoned.isdisjoint(keys[turn])]
    if len(kept) < len(turns):
        gone = " ".join(turn.message for turn in set(turns).difference(kept))
        unique = unique_stems(gone, (turn.message for turn in kept))
        kept = [replace(turn, reply=redact(turn.reply, unique)) for turn in kept]
    echoes = store.turns(
        StoredTurn.id.in_([turn.id for turn in kept[-_LOOKED_UP:]]),
        cast(StoredTurn.record, Text).contains(FORGOTTEN),
    )
    replies = {stored.id: stored.record["reply"] for stored in echoes if stored.record}
    return [replace(turn, reply=replies[turn.id]) if turn.id in replies else turn for turn in kept]


def dated(store: PersonStore, turns: list[ChatTurn]) -> list[ChatTurn]:
    """A thread can last for months, and its messages carry no time."""
    ids = [turn.id for turn in turns[-_LOOKED_UP:]]
    rows = store.session.execute(
        select(StoredTurn.id, StoredTurn.time).where(StoredTurn.id.in_(ids))
    )
    times = dict(rows.all())
    return [replace(turn, time=times[turn.id]) if turn.id in times else turn for turn in turns]


def forgotten_in(store: PersonStore, said: ChatTurn) -> list[BaseMessage]:
    """Forgotten messages that were never answered, and so would count as part of the new one."""
    waiting = [m for m in said.messages if m.type == "human"][:-1]
    return [
        m for m in waiting if store.tombstoned([text_key(store.person.id, masked(m.text.strip()))])
    ]


def fitting(turns: list[ChatTurn], tokens: int) -> list[Exchange]:
    """The recent turns that fit the budget, without the marks of what was forgotten."""

    def exchange(turn: ChatTurn) -> Exchange:
        reply = turn.reply.replace(FORGOTTEN, "").strip() or ("…" if turn.reply else "")
        past: Exchange = {"message": turn.message, "reply": reply}
        return past | {"time": turn.time.isoformat()} if turn.time else past

    return recent([exchange(turn) for turn in turns[-tokens // _FRAMING - 1 :]], tokens)


def recent(exchanges: Sequence[Exchange], tokens: int) -> list[Exchange]:
    """The last exchanges that fit the budget, each long one shortened."""
    kept: list[Exchange] = []
    spent = 0
    for exchange in reversed(exchanges):
        past = shortened(exchange, tokens)
        spent += count_tokens(past["message"]) + count_tokens(past["reply"]) + _FRAMING
        if spent > tokens:
            # A start chosen by content holds for several turns, so the prompt stays cached.
            starts = (i for i, first in enumerate(kept[:-2]) if int(digest(first), 16) % 3 == 0)
            return kept[next(starts, 0) :]
        kept.insert(0, past)
    return kept


def shortened(exchange: Exchange, tokens: int) -> Exchange:
    message, reply = exchange["message"], exchange["reply"]
    return exchange | {
        "message": shorten(message, tokens // 2),
        "reply": shorten(reply, tokens // 3),
    }
