"""Pinning a fact, so that every reply gets it, and muting a memory, so that none brings it up."""

from mosaic.errors import InputError
from mosaic.memory.erasure import turns_behind
from mosaic.memory.facts.adding import require_room_to_pin
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry


def pin(store: PersonStore, fact: Entry, *, pinned: bool) -> Entry:
    if fact.kind != "fact" or fact.superseded_by or fact.sensitive or fact.merged_into:
        raise InputError("Only a fact that holds now can be pinned.")
    if pinned:
        require_room_to_pin(store, fact)
        if fact.muted_by:
            mute(store, fact, muted=False)
    fact.chosen, fact.pinned = pinned, fact.pinned and pinned
    return fact


def mute(store: PersonStore, entry: Entry, *, muted: bool) -> Entry:
    """A fact takes the messages that tell it along, and a message takes its facts."""
    if entry.kind not in ("episode", "fact"):
        raise InputError("Only a fact, or something that they said, can be muted.")
    told = store.find(Entry.turn.in_(turns_behind(store, [entry])))
    apart = [
        other
        for other in told
        if other.kind == "fact" and other is not entry and (entry.kind == "fact" or other.is_pinned)
    ]
    still_muted = {fact.turn for fact in apart if fact.muted_by}
    for other in (*told, entry):
        if other is entry or not (other in apart or other.turn in still_muted):
            other.muted_by = entry.turn if muted else None
    store.drop_themes()
    return entry
