"""A fact from the app or the person, outside any conversation."""

from datetime import datetime

from mosaic.errors import InputError
from mosaic.memory.backend import Backend
from mosaic.memory.classifiers import topics_of
from mosaic.memory.entries import entry_of
from mosaic.memory.facts.by_reader import TOPICS
from mosaic.memory.facts.filing import file_facts
from mosaic.memory.facts.people import whom
from mosaic.memory.facts.standing import CURRENT, PINNED_ON_PURPOSE, cost_of
from mosaic.memory.retrieval.ranking import NO_KEYWORDS
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn, offset_of
from mosaic.memory.vectors import note_vectors
from mosaic.text.days import day_meant
from mosaic.text.digest import digest

MAX_FACT_CHARACTERS = 1000
MAX_PINNED_TOKENS = 1000


def add(store: PersonStore, text: str, now: datetime, backend: Backend, *, pinned: bool) -> Entry:
    """Adding the same text again only changes whether it is pinned."""
    require_a_fact(text)
    added = store.find(*CURRENT, Entry.author == "app")
    with store.writing_later():
        same = (fact for fact in added if fact.text == text)
        id_ = digest(store.person.id, "added", text, now.isoformat())
        fact = next(same, None) or new_fact(store, id_, text, now, backend)
        note_vectors([fact], backend)
    if pinned:
        require_room_to_pin(store, fact)
    fact.pinned, fact.chosen = pinned, False
    file_facts(store, [fact], {}, backend)
    store.update_index()
    return fact


def require_room_to_pin(store: PersonStore, fact: Entry) -> None:
    others = store.find(*CURRENT, PINNED_ON_PURPOSE, Entry.id != fact.id)
    if sum(map(cost_of, [fact, *others])) > MAX_PINNED_TOKENS:
        raise InputError(
            f"Pinned facts reach every reply, so together they can have {MAX_PINNED_TOKENS:,} "
            "tokens. Unpin or forget one, or leave this one unpinned."
        )


def require_a_fact(text: str) -> None:
    if not 0 < len(text) <= MAX_FACT_CHARACTERS:
        raise InputError(f"A fact has from 1 to {MAX_FACT_CHARACTERS:,} characters.")


def new_fact(store: PersonStore, id_: str, text: str, now: datetime, backend: Backend) -> Entry:
    chances = topics_of(text, backend.reader)
    turn = StoredTurn(
        id=id_,
        person=store.person.id,
        number=store.next_number(),
        time=now,
        utc_offset=offset_of(now),
        message=text,
        message_id=id_,
        read_by="app",
    )
    store.session.add(turn)
    fact = entry_of(turn, "semantic", "fact", text, text)
    fact.author, fact.keywords, fact.importance = "app", NO_KEYWORDS, 3.0
    fact.topic = TOPICS[max(TOPICS, key=chances.__getitem__)]
    fact.about = whom(text, store.people())
    if fact.topic in ("event", "health"):
        fact.when = day_meant(text, now.date(), ahead=True)
        fact.awaited = fact.when is not None
    return fact
