"""The part of a conversation that a reply may see."""

from collections.abc import Sequence
from dataclasses import replace

from mosaic.memory.conversation import (
    MAX_MESSAGE_CHARACTERS,
    MOST_IN_A_ROW,
    ChatTurn,
    off_the_record_key,
    text_key,
)
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Tombstone
from mosaic.memory.traces import FORGOTTEN, Traces
from mosaic.state import Exchange
from mosaic.text.digest import digest
from mosaic.text.tokens import count_tokens, shorten
from mosaic.text.words import stems

_FRAMING = 10  # the tokens around an exchange


def without_forgotten(store: PersonStore, turns: list[ChatTurn]) -> list[ChatTurn]:
    """A checkpointer or a client may still hold what the person asked us to forget."""
    tombstones, person = store.tombstones, store.person.id

    def is_gone(turn: ChatTurn) -> bool:
        keys = [turn.id, text_key(person, turn.message)]
        keys += [] if turn.reply else [off_the_record_key(person, turn.message)]
        lines = (text_key(person, line) for line in turn.message.split("\n")[:MOST_IN_A_ROW])
        known = not tombstones.isdisjoint(keys) or all(key in tombstones for key in lines)
        return turn.time is None and known

    gone = set(filter(is_gone, turns)) if tombstones else set()
    kept = [turn for turn in turns if turn not in gone]
    if not gone:
        return kept
    said = {stem for turn in kept for stem in stems(turn.message)}
    traces = Traces("\n".join(turn.message for turn in gone), said)
    # Those that the store knows have been seen to.
    return [t if t.time else replace(t, reply=traces.taken_from(t.reply)) for t in kept]


def keep_off_the_record(store: PersonStore, message: str) -> None:
    """An incognito message is known again by its reply. One that got none leaves a digest."""
    key = off_the_record_key(store.person.id, message)
    store.session.merge(Tombstone(id=key, person=store.person.id, blanket=False))


def within_limits(thread: list[Exchange]) -> list[Exchange]:
    """A client may send again, as history, a message that was refused for its length."""
    most = MAX_MESSAGE_CHARACTERS
    return [
        past | {"message": past["message"][:most], "reply": past["reply"][:most]} for past in thread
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
