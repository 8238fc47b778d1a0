"""One person's share of the store."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any, Literal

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

from mosaic.memory.store.database import Database
from mosaic.memory.store.index import BATCH, VectorIndex
from mosaic.memory.store.records import DERIVED, Entry, Person, StoredTurn, Tombstone
from mosaic.models.encoders.pretrained import Embedder, Vectors
from mosaic.state import TIERS, Tier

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

    def is_known(self) -> bool:
        """Whether anything was ever stored of them."""
        return self.person in self.session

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

    @property
    def tombstones(self) -> set[str]:
        mine = select(Tombstone.id).where(Tombstone.person == self.person.id)
        return set(self.session.scalars(mine))

    def is_tombstoned(self, *digests: str) -> bool:
        return any(self.session.get(Tombstone, digest) for digest in digests)

    def writing_later(self) -> AbstractContextManager[object]:
        """For work that waits on an encoder, and should hold no write open meanwhile."""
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
        self._index_pending()
        self._caught_up = True

    def finish_erasing(self) -> None:
        """Take what was deleted out of the index and off the disk. It can be interrupted."""
        self.session.commit()
        self.drop_checkpoints()
        indexed = {tier: set(self.session.scalars(self._indexed(Entry.id, tier))) for tier in TIERS}
        if any(indexed.values()) and self._index_is_sound():
            for tier in TIERS:
                self._index.erase(tier, self._index.ids(tier) - indexed[tier])
            self._index.close()
        else:
            self._discard_index()
        self.session.commit()
        self._database.scrub(self.session)
        self.person.erasing = False
        self.update_index()

    def drop_checkpoints(self) -> None:
        """Those of `mosaic serve`. Its threads go on without them."""
        self._database.drop_checkpoints(self.session, self.person.id)

    def fault(self) -> Literal["record", "index"] | None:
        if not self._database.is_whole(self.session):
            return "record"
        unused = self.person.embedding_model is None
        return None if unused or (self._index.is_intact() and self._index_is_sound()) else "index"

    def close(self) -> None:
        self._index.close()

    def _index_pending(self) -> None:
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
                    self._index_batch(tier, batch)
                    progress.update(len(batch))

    def _index_batch(self, tier: Tier, texts: dict[str, str]) -> None:
        self._index.add(tier, list(texts), self.embedder(list(texts.values())))
        self.session.execute(update(Entry).where(Entry.id.in_(texts)).values(indexed=True))
        self.session.commit()

    def _indexed(self, what: Any, tier: Tier) -> Select[Any]:
        return select(what).where(Entry.person == self.person.id, Entry.indexed, Entry.tier == tier)

    def _index_is_sound(self) -> bool:
        if self.person.embedding_model != self.embedder.name:
            return False
        counts = {tier: self.session.scalar(self._indexed(func.count(), tier)) for tier in TIERS}
        return all(self._index.count(tier) >= count for tier, count in counts.items() if count)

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
