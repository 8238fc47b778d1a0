"""Stores a history: each message once, and a forgotten one never."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import delete, select
from tqdm import tqdm

from mosaic.memory.backend import Backend
from mosaic.memory.conversation import text_key
from mosaic.memory.entries import episodes_of
from mosaic.memory.facts.adding import MAX_FACT_CHARACTERS, new_fact
from mosaic.memory.facts.filing import file_facts
from mosaic.memory.importers.messages import Message
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import StoredTurn, Tombstone, offset_of
from mosaic.memory.vectors import note_vectors
from mosaic.text.digest import digest
from mosaic.text.masking import masked


@dataclass
class Imported:
    """How many messages were added, were there already, or had been forgotten."""

    added: int = 0
    known: int = 0
    forgotten: int = 0


def import_messages(store: PersonStore, messages: Sequence[Message], backend: Backend) -> Imported:
    """Store and index them, with no chat model. Consolidation reads them later."""
    intake, now, seen = Intake(store), datetime.now(UTC), Counter[str]()
    parent, notes = None, []
    for message in messages:
        identity = digest(
            store.person.id, message.id, message.role, message.content, str(message.time)
        )
        seen[identity] += 1
        turn_id = digest(identity, seen[identity])
        admitted = intake.admits(turn_id, text := masked(message.content))
        if admitted and message.role == "note" and len(text) <= MAX_FACT_CHARACTERS:
            notes.append((turn_id, text, message.time or now))
        elif admitted:
            turn = StoredTurn(
                id=turn_id,
                person=store.person.id,
                number=store.next_number(),
                time=message.time or now,
                utc_offset=offset_of(message.time or now),
                message=text,
                message_id=message.id or turn_id,
                role="assistant" if message.role == "assistant" else "user",
                speaker=message.name,
                parent=parent,
            )
            store.session.add_all([turn, *episodes_of(turn)])
        parent = turn_id
    for note in tqdm(notes, "Filing", delay=2, leave=False, disable=None):
        with store.writing_later():
            note_vectors([fact := new_fact(store, *note, backend)], backend)
        file_facts(store, [fact], {}, backend)
        store.session.commit()
    store.update_index()
    return intake.counts


class Intake:
    """Lets each message in once, and a forgotten one never."""

    def __init__(self, store: PersonStore) -> None:
        self.counts = Imported()
        self._person = person = store.person.id
        scalars = store.session.scalars
        store.session.execute(
            delete(Tombstone).where(Tombstone.person == person, Tombstone.blanket)
        )
        self._known = set(scalars(select(StoredTurn.id).where(StoredTurn.person == person)))
        self._tombstoned = store.tombstones

    def is_forgotten(self, turn_id: str, text: str) -> bool:
        keys = {turn_id, text_key(self._person, text)}
        return turn_id not in self._known and not self._tombstoned.isdisjoint(keys)

    def admits(self, turn_id: str, text: str) -> bool:
        if turn_id in self._known:
            self.counts.known += 1
        elif self.is_forgotten(turn_id, text):
            self.counts.forgotten += 1
        else:
            self.counts.added += 1
            self._known.add(turn_id)
            return True
        return False
