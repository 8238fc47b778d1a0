"""One person's share of the store."""

import logging
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager

import numpy as np
from sqlalchemy import (
    ColumnElement,
    ColumnExpressionArgument,
    Select,
    delete,
    func,
    select,
    update,
)
from sqlalchemy.orm import Session
from tqdm import tqdm

from mosaic.errors import StoreError
from mosaic.memory.store.database import Database
from mosaic.memory.store.index import BATCH, VectorIndex
from mosaic.memory.store.records import DERIVED, Entry, Person, StoredTurn, Thread, Tombstone
from mosaic.models.encoders.pretrained import Embedder, Vectors
from mosaic.state import TIERS, Tier

log = logging.getLogger("mosaic")

Condition = ColumnExpressionArgument[bool]


class PersonStore:
    """One person's rows and index, while their lock is held."""

    def __init__(
        self,
        person: str,
        session: Session,
        database: Database,
        index: VectorIndex,
        embedder: Embedder,
    ) -> None:
        self.session = session
        self.embedder = embedder
        self.person = session.get(Person, person) or Person(id=person)
        self._database = database
        self._index = index
        self._caught_up = False

    def entries(self, *conditions: Condition) -> Select[Entry]:
        """The entries that are on a live branch and not merged into another."""
        return select(Entry).where(*self.visible, *conditions)

    @property
    def visible(self) -> tuple[ColumnElement[bool], ...]:
        return Entry.person == self.person.id, Entry.live.is_(True), Entry.merged_into.is_(None)

    def find(self, *conditions: Condition, newest: int | None = None) -> list[Entry]:
        """Visible entries, newest first."""
        query = self.entries(*conditions).order_by(Entry.number.desc(), Entry.id).limit(newest)
        return list(self.session.scalars(query))

    def merged_into(self, entry: Entry) -> list[Entry]:
        """The earlier tellings of it."""
        repeats = select(Entry).where(Entry.person == entry.person, Entry.merged_into == entry.id)
        return list(self.session.scalars(repeats))

    def people(self) -> list[str]:
        """Everyone whom a current fact is about."""
        current = Entry.tier == "semantic", Entry.superseded_by.is_(None), Entry.about.is_not(None)
        found = select(Entry.about).where(*self.visible, *current).distinct().order_by(Entry.about)
        return list(filter(None, self.session.scalars(found)))

    def has_memories(self) -> bool:
        return self.session.scalar(select(Entry.id).where(*self.visible).limit(1)) is not None

    def latest(self, entry: Entry) -> Entry | None:
        """The entry that now stands in this one's place; none if that was forgotten."""
        current: Entry | None = entry
        seen = set()
        while current and (newer := current.merged_into or current.superseded_by):
            seen.add(current.id)
            current = None if newer in seen else self.entry(newer)
        return current

    def turns(self, *conditions: Condition, newest: int | None = None) -> list[StoredTurn]:
        """Turns on any branch, newest first."""
        query = select(StoredTurn).where(StoredTurn.person == self.person.id, *conditions)
        return list(self.session.scalars(query.order_by(StoredTurn.number.desc()).limit(newest)))

    def entry(self, entry_id: str | None) -> Entry | None:
        entry = self.session.get(Entry, entry_id) if entry_id else None
        return entry if entry and entry.person == self.person.id else None

    def with_ids(self, ids: Collection[str]) -> list[Entry]:
        """On any branch, and merged or not."""
        # Filtered here, since with the person in the query SQLite scans all of their entries.
        found = self.session.scalars(select(Entry).where(Entry.id.in_(ids)))
        return [entry for entry in found if entry.person == self.person.id]

    def turn(self, turn_id: str | None) -> StoredTurn | None:
        turn = self.session.get(StoredTurn, turn_id) if turn_id else None
        return turn if turn and turn.person == self.person.id else None

    def tombstoned(self, digests: Iterable[str]) -> set[str]:
        mine = select(Tombstone.id).where(Tombstone.person == self.person.id)
        return set(self.session.scalars(mine)).intersection(digests)

    def writing_later(self) -> AbstractContextManager[object]:
        """For work that waits on an encoder: from a first write, SQLite keeps everyone else out."""
        return self.session.no_autoflush

    def next_number(self) -> int:
        self.session.add(self.person)
        self.person.turns += 1
        return self.person.turns

    def drop_themes(self) -> None:
        """Themes rest on many messages, so they go when any does. Consolidation forms them anew."""
        self.session.execute(
            delete(Entry).where(Entry.person == self.person.id, Entry.kind.in_(DERIVED))
        )

    def nearest(self, tier: Tier, vector: Vectors, count: int) -> dict[str, float]:
        return self.index().nearest(tier, vector, count)

    def index(self) -> VectorIndex:
        """The index, caught up with the record."""
        if not self._caught_up:
            self.update_index()
        return self._index

    def update_index(self) -> None:
        """Commit, then index what is not indexed yet. It can be interrupted at any point."""
        self.session.commit()
        if not (self._caught_up or self._index_is_sound()):
            self._discard_index()
        self._index_pending({})
        self._caught_up = True

    def finish_erasing(self) -> None:
        """Chroma's own delete erases nothing, so the survivors move to a fresh folder."""
        self.session.commit()
        survivors: dict[str, Vectors] = {}
        if self._index_is_sound():
            vectors = {id_: v for tier in TIERS for id_, v in self._index.vectors(tier).items()}
            unchanged = select(Entry.id).where(Entry.person == self.person.id, Entry.indexed)
            survivors = {i: vectors[i] for i in self.session.scalars(unchanged) if i in vectors}
        self.drop_checkpoints()
        self._discard_index()
        self._database.scrub()
        self.person.erasing = False
        self.session.commit()
        self._index_pending(survivors)

    def drop_checkpoints(self) -> None:
        """Those of `mosaic serve`. Its threads go on without them."""
        threads = self.session.scalars(select(Thread).where(Thread.person == self.person.id)).all()
        ids = {thread.checkpoint_id for thread in threads} - {""}
        self.session.commit()  # the checkpointer has a connection of its own
        if None in ids:
            saved = self._database.checkpointer.list(None)
            found = {checkpoint.config["configurable"]["thread_id"] for checkpoint in saved}
            ids |= {id_ for id_ in found if id_.startswith(f"{self.person.id}:")}
        for id_ in filter(None, ids):
            self._database.checkpointer.delete_thread(id_)
        for thread in threads:
            thread.checkpoint_id = thread.checkpoint_id or ""

    def close(self) -> None:
        self._index.close()

    def _index_pending(self, known: Mapping[str, Vectors]) -> None:
        mine = Entry.person == self.person.id
        pending = self.session.execute(
            select(Entry.tier, Entry.id, Entry.text).where(mine, Entry.indexed.is_(False))
        ).all()
        with tqdm(
            total=len(pending), desc="Indexing memories", delay=1, leave=False, disable=None
        ) as progress:
            for tier in TIERS:
                texts = {id_: text for of_tier, id_, text in pending if of_tier == tier}
                ids = list(texts)
                for start in range(0, len(ids), BATCH):
                    batch = {id_: texts[id_] for id_ in ids[start : start + BATCH]}
                    self._index_batch(tier, batch, known)
                    progress.update(len(batch))

    def _index_batch(self, tier: Tier, texts: dict[str, str], known: Mapping[str, Vectors]) -> None:
        reusable = {id_: known[id_] for id_ in texts if id_ in known}
        if new := [id_ for id_ in texts if id_ not in reusable]:
            reusable |= zip(new, self.embedder([texts[id_] for id_ in new]), strict=True)
        self._index.add(tier, list(reusable), np.stack(list(reusable.values())))
        self.session.execute(update(Entry).where(Entry.id.in_(texts)).values(indexed=True))
        self.session.commit()

    def _index_is_sound(self) -> bool:
        if self.person.embedding_model != self.embedder.name:
            return False
        indexed = select(Entry.tier, func.count()).where(
            Entry.person == self.person.id, Entry.indexed.is_(True)
        )
        counts = self.session.execute(indexed.group_by(Entry.tier)).all()
        try:
            return all(self._index.count(tier) >= count for tier, count in counts)
        except StoreError:  # a server that is down has lost nothing
            raise
        except Exception:  # whatever is wrong with it, the record can rebuild it
            log.warning("A search index was damaged, and is being rebuilt.")
            return False

    def _discard_index(self) -> None:
        self.session.add(self.person)
        self.person.embedding_model = None
        self.session.execute(
            update(Entry).where(Entry.person == self.person.id).values(indexed=False)
        )
        self.session.commit()
        self._index.discard()
        self.person.embedding_model = self.embedder.name
        self.session.commit()
