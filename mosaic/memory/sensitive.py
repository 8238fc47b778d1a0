"""Gives back to recall what was hidden by a false alarm."""

from dataclasses import replace

from mosaic.memory.backend import Backend
from mosaic.memory.entries import harmless_rest_of
from mosaic.memory.reading import read_locally
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.safety.answers import is_yes
from mosaic.safety.levels import is_confirmed, is_new
from mosaic.text.sentences import sentences


def release_doubt(store: PersonStore) -> None:
    """If the carried risk was only a doubt, its message stands again in place of its rest."""
    carried = store.person.standing
    if carried is None or is_confirmed(carried["risk"]):
        return
    entries = store.find(Entry.turn == carried.get("turn"))
    hidden = [entry for entry in entries if entry.kind == "episode" and entry.sensitive]
    for entry in entries:
        if entry.kind == "episode" and not entry.sensitive:
            first = sentences(entry.text)[0]
            entry.merged_into = next((whole.id for whole in hidden if first in whole.text), None)
        entry.sensitive = entry.consolidated = False
    if turn := store.turn(carried.get("turn")):
        turn.read_by = None  # so consolidation looks for facts in all of it


def read_again(store: PersonStore, turn: StoredTurn, backend: Backend) -> None:
    """Up to format 3, a cruder screen hid whole messages. Those of a model or a yes stay so."""
    reading = read_locally(turn.message, backend)
    risk = turn.record["risk"] if turn.record else None
    if risk and is_new(risk) and (risk["source"] == "model" or is_yes(turn.message)):
        reading = replace(reading, evidence=turn.message)
    for entry in store.find(Entry.turn == turn.id):
        reading.describe(entry)
    for entry in harmless_rest_of(turn, reading):
        store.session.merge(entry)
