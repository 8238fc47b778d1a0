"""What a capable model chooses from: all of a short history, or the best of a long one."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, groupby, zip_longest
from typing import TypeVar

from mosaic.memory.backend import Backend
from mosaic.memory.facts.standing import cost_of, standing_facts, within
from mosaic.memory.reading import read_locally
from mosaic.memory.retrieval.relevance import Query
from mosaic.memory.retrieval.weights import POOL
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry
from mosaic.settings import Method

Item = TypeVar("Item")


def memory_pool(
    store: PersonStore,
    query: Query,
    closest: Iterable[Entry],
    tokens: int,
    method: Method,
    backend: Backend,
) -> tuple[list[Entry], list[Entry]]:
    """The background and the related, in about `tokens`. What the thread shows is free."""
    facts = standing_facts(store, query.left_out, tokens) if "semantic" in method.tiers else []
    facts = [fact for fact in facts if not fact.is_pinned]
    if "episodic" not in method.tiers:
        return facts, []
    newest = _newest(store, query.left_out, tokens + POOL.tokens_around * len(query.in_view))
    recent, related = within(newest, tokens, query.shows), list[Entry]()
    if len(recent) < len(newest):
        lately = {episode.turn for episode in within(newest, tokens * POOL.recent, query.shows)}
        facts = within((f for f in facts if f.turn not in lately), tokens * POOL.facts)
        left = tokens * (1 - POOL.related) - sum(map(cost_of, facts))
        recent = within(newest, left, query.shows)
        given = {(entry.turn, entry.text) for entry in (*recent, *facts)}
        related = within(_related(store, closest, given), tokens * POOL.related, query.shows)
    _screen([*recent, *related], backend)
    recent, related = (_still_told(store, entries, query) for entries in (recent, related))
    told = {episode.turn for episode in recent}
    return interleaved(recent, (fact for fact in facts if fact.turn not in told)), related


def latest_messages(store: PersonStore, query: Query, tokens: int, backend: Backend) -> list[Entry]:
    newest = within(_newest(store, query.left_out, tokens), tokens)
    _screen(newest, backend)
    return _still_told(store, newest, query)


def interleaved(*lists: Iterable[Item]) -> list[Item]:
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def _newest(store: PersonStore, left_out: Collection[str], tokens: int) -> list[Entry]:
    """More than can fit. An import is numbered when it comes in, so they go by time."""
    allowed = Entry.kind == "episode", ~Entry.sensitive, ~Entry.asks, Entry.turn.not_in(left_out)
    ordered = store.entries(*allowed, Entry.muted_by.is_(None)).order_by(
        Entry.time.desc(), Entry.number.desc(), Entry.id
    )
    found = store.session.scalars(ordered.limit(tokens // POOL.tokens_around + 1))
    standing = (entry for entry in found.all() if not _is_corrected(store, entry))
    by_turn = (list(parts) for _, parts in groupby(standing, lambda entry: entry.turn))
    return [entry for parts in by_turn for entry in _last_first(store, parts)]


def _is_corrected(store: PersonStore, episode: Entry) -> bool:
    """Its note was rewritten by hand. Both have one date, so no model could tell which holds."""
    note = store.entry(episode.superseded_by)
    return note is not None and note.author == "app" and note.quote is not None


def _last_first(store: PersonStore, parts: list[Entry]) -> list[Entry]:
    """A long message is stored in parts, which do not know their order."""
    if len(parts) > 1 and (turn := store.turn(parts[0].turn)):
        whole = "".join(turn.message.split())
        parts.sort(key=lambda part: -whole.find("".join(part.text.split())))
    return parts


def _related(
    store: PersonStore, closest: Iterable[Entry], given: set[tuple[str, str]]
) -> Iterator[Entry]:
    """The best few in their own words, which a note may have cut short, and the rest as found."""
    seen: set[str] = set()
    for entry in (entry for entry in closest if entry.kind in ("episode", "fact")):
        if entry.turn in seen and entry.kind == "episode":
            continue
        if entry.author == "model" and len(seen) < POOL.verbatim:
            told = store.find(Entry.turn == entry.turn, Entry.kind == "episode", ~Entry.sensitive)
            entry = told[0] if len(told) == 1 and not _is_corrected(store, told[0]) else entry
        elif entry.author == "model" and entry.turn in seen:
            continue
        seen.add(entry.turn)
        # What replaced a memory comes just before it.
        for memory in filter(None, (store.latest(entry), entry)):
            if (memory.turn, memory.text) not in given and not _is_corrected(store, memory):
                given.add((memory.turn, memory.text))
                yield memory


def _screen(entries: list[Entry], backend: Backend) -> None:
    """An imported message is read for risk before any reply gets it."""
    unread = [entry for entry in entries if entry.keywords is None]
    backend.reader.read_ahead(entry.text for entry in unread)
    for entry in unread:
        read_locally(entry.text, backend).describe(entry)


def _still_told(store: PersonStore, entries: list[Entry], query: Query) -> list[Entry]:
    """What is outdated stays, under its date, only if what replaced it can be told too."""
    return [
        entry
        for entry in entries
        if query.allows(entry) and (latest := store.latest(entry)) and query.allows(latest)
    ]
