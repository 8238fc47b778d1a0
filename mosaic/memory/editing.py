"""Correcting a memory. What repeated the old words gets the new ones, and nothing else changes."""

from mosaic.errors import InputError
from mosaic.memory import sources
from mosaic.memory.backend import Backend
from mosaic.memory.conversation import text_key
from mosaic.memory.echoes import correct_echoes, still_said, take_out
from mosaic.memory.entries import episodes_of, feeling_of, harmless_rest_of, terms_of
from mosaic.memory.erasure import drop_entries, erase_from_disk, erase_from_facts, turns_behind
from mosaic.memory.facts.adding import require_a_fact
from mosaic.memory.facts.by_reader import facts_in
from mosaic.memory.facts.people import whom
from mosaic.memory.reading import read_locally
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn, Tombstone
from mosaic.memory.traces import Correction
from mosaic.memory.vectors import note_vectors
from mosaic.text.days import day_meant
from mosaic.text.words import is_small_talk, stems, words


def edit(store: PersonStore, entry: Entry, text: str, backend: Backend) -> Entry:
    """Rewrite the entry's words in the messages that it came from, and read those anew."""
    if entry.kind not in ("episode", "fact", "reply"):
        raise InputError(f"A {entry.kind} is drawn from messages. Edit one of those, or forget it.")
    if is_small_talk(text):
        raise InputError("The new text says nothing to remember. To remove a memory, forget it.")
    if entry.quote or entry.author == "app":
        return _edit_a_note(store, entry, text, backend)
    repeats = {e.turn: e.text for e in store.merged_into(entry)} | {entry.turn: entry.text}
    changed = {turn: turn.message for turn in store.turns(StoredTurn.id.in_(repeats))}
    sources.note_the_missing(store, min(turn.number for turn in changed))
    before = {(e.kind, e.text): e for e in store.find(Entry.turn.in_(repeats))}
    for old in before.values():
        store.session.expunge(old)
    with store.writing_later():
        renewed = [
            e for turn in changed for e in _rewrite(store, turn, repeats[turn.id], text, backend)
        ]
    drop_entries(store, changed)

    same = [e for e in renewed if e.turn == entry.turn and e.kind == entry.kind and e.text in text]
    result = same[0] if same else next(e for e in renewed if e.turn == entry.turn)
    if same and all(e.id != entry.id for e in renewed):
        result.id = entry.id
    for new in renewed:  # what was outdated stays so
        rewritten = next((e for e in before.values() if e.kind == "episode"), None)
        rewritten = None if new.kind == "feeling" else rewritten
        if was := entry if new is result else before.get((new.kind, new.text), rewritten):
            new.superseded_by, new.outcome = was.superseded_by, was.outcome
            new.muted_by, new.raised = was.muted_by, was.raised
            new.chosen = was.chosen and new.kind == "fact"
    store.session.add_all(renewed)
    _pass_on(store, changed, entry.text, text)
    return result


def _edit_a_note(store: PersonStore, fact: Entry, text: str, backend: Backend) -> Entry:
    require_a_fact(text)
    turn = store.session.get_one(StoredTurn, fact.turn)
    sources.note_the_missing(store, turn.number)
    changed = {turn: turn.message}
    with store.writing_later():
        former = _reword(store, fact, text, backend)
    _pass_on(store, changed, former, text)
    return fact


def _pass_on(store: PersonStore, changed: dict[StoredTurn, str], old: str, new: str) -> None:
    """Correct what was made from these turns, which are given with their former messages."""
    correction = Correction(old, new, still_said(store))
    for turn, former in changed.items():
        if turn.record:  # its own record loses the old words, even if they are said elsewhere
            take_out(store, turn, Correction(old, new, stems(turn.message)))
        turn.amended |= turn.message != former
    messages = {former: turn.message for turn, former in changed.items()}
    since = min(turn.number for turn in changed)
    correct_echoes(store, messages, correction, since, erase_from_facts(store, correction))
    erase_from_disk(store)


def _rewrite(
    store: PersonStore, turn: StoredTurn, old: str, new: str, backend: Backend
) -> list[Entry]:
    before = text_key(turn.person, turn.message)
    spaced = turn.message if old in turn.message else " ".join(turn.message.split())
    turn.message = spaced.replace(old, new) if old in spaced else new
    reading = read_locally(turn.message, backend)
    if before != text_key(turn.person, turn.message):
        store.session.merge(Tombstone(id=before, person=turn.person, blanket=False))
    if turn.record:
        risk = turn.record["risk"].copy()
        risk.pop("evidence", None)
        turn.record = {**turn.record, "perception": reading.perception, "risk": risk}
    episodes = list(map(reading.describe, episodes_of(turn)))
    if turn.role != "user":
        return episodes
    episodes += harmless_rest_of(turn, reading)
    facts, turn.read_by = facts_in(store, turn, episodes, backend), "reader"
    note_vectors([*episodes, *facts], backend)
    return [*episodes, *facts, *feeling_of(turn, reading)]


def _reword(store: PersonStore, fact: Entry, text: str, backend: Backend) -> str:
    """A fact that is not in their words is corrected, and outdates them. Returns its old text."""
    old, turn = fact.text, store.session.get_one(StoredTurn, fact.turn)
    if turn.read_by == "app":
        turn.message = text
    if fact.quote:
        cited = Entry.turn.in_(turns_behind(store, [fact])), Entry.kind == "episode"
        for episode in store.find(*cited, Entry.text.contains(fact.quote, autoescape=True)):
            episode.superseded_by, episode.when = fact.id, None
    fact.text, fact.terms, fact.author = text, terms_of(text), "app"
    if day := day_meant(text, turn.day, ahead=fact.awaited):
        fact.when, fact.raised = day, None
    if fact.about and not set(words(fact.about)) & set(words(text)):
        fact.about = whom(text, store.people())
    fact.meaning, fact.link, fact.indexed = None, None, False
    note_vectors([fact], backend)
    return old
