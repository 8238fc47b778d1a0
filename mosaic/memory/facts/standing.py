"""What holds of a person now, the weightiest first."""

import math
from collections.abc import Callable, Collection, Iterable
from datetime import datetime

from sqlalchemy import select

from mosaic.memory.retrieval.weights import POOL
from mosaic.memory.store.person import Condition, PersonStore
from mosaic.memory.store.records import Entry
from mosaic.text.tokens import count_tokens

CURRENT: tuple[Condition, ...] = (
    Entry.kind == "fact",
    Entry.superseded_by.is_(None),
    Entry.sensitive.is_(False),
)
SPEAKABLE = (*CURRENT, Entry.muted_by.is_(None))
PINNED_ON_PURPOSE = Entry.chosen | (Entry.pinned & (Entry.author == "app"))


def standing_facts(
    store: PersonStore, left_out: Collection[str], tokens: float, until: datetime | None = None
) -> list[Entry]:
    """Importance fades with age, and an event's fades faster."""
    earlier = [Entry.time <= until] if until else []
    rows = store.session.execute(
        select(Entry.id, Entry.topic, Entry.importance, Entry.time).where(
            *store.visible,
            *SPEAKABLE,
            *earlier,
            Entry.tier == "semantic",
            ~Entry.turn.in_(left_out),
        )
    ).all()
    last = max((time for *_, time in rows), default=None)
    weights = {
        id_: importance
        - (POOL.event_fading if topic == "event" else POOL.fading)
        * math.log1p((last.date() - time.date()).days / 30)
        for id_, topic, importance, time in rows
        if last
    }
    best = sorted(weights, key=lambda id_: (-weights[id_], id_))[: int(tokens) // POOL.least_tokens]
    found = {fact.id: fact for fact in store.with_ids(best)}
    return within((found[id_] for id_ in best), tokens)


def pinned_facts(store: PersonStore, left_out: Collection[str], *, small: bool) -> list[Entry]:
    """What an app or the person pinned, and then their weightiest and newest wishes."""
    allowed = *SPEAKABLE, Entry.tier == "semantic", ~Entry.turn.in_(left_out)
    tokens = POOL.small_wishes if small else POOL.wishes
    wishes = store.find(*allowed, Entry.pinned, ~PINNED_ON_PURPOSE)
    wishes.sort(key=lambda wish: -round(wish.importance))
    fitting = within((wish for wish in wishes if cost_of(wish) <= tokens), tokens)
    return store.find(*allowed, PINNED_ON_PURPOSE) + fitting


def within(
    entries: Iterable[Entry], tokens: float, is_free: Callable[[Entry], bool] = lambda _: False
) -> list[Entry]:
    kept = []
    for entry in entries:
        tokens -= 0 if is_free(entry) else cost_of(entry)
        if tokens < 0:
            break
        kept.append(entry)
    return kept


def cost_of(entry: Entry) -> int:
    return count_tokens(entry.text) + POOL.tokens_around
