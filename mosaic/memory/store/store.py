"""Opens the store, and lends out one person's share of it at a time."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from mosaic.errors import StoreError
from mosaic.memory.store.database import Database
from mosaic.memory.store.folder import SHARED_FILE, DataFolder
from mosaic.memory.store.index import ServedIndex, VectorIndex
from mosaic.memory.store.local_index import LocalIndex
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.postgres import postgres
from mosaic.models.encoders.pretrained import Embedder
from mosaic.settings import Settings


class Store:
    """Safe to share between threads and processes. Nothing is created until it is used."""

    def __init__(self, settings: Settings, embedder: Embedder) -> None:
        self.embedder = embedder
        self._settings = settings
        self.name = f"The data folder {settings.home} (MOSAIC_HOME)"
        if settings.database_url:
            self.name = "The database (MOSAIC_DATABASE_URL)"

    @cached_property
    def database(self) -> Database:
        url = self._settings.database_url
        return postgres(url.get_secret_value()) if url else DataFolder(self._settings.home)

    def exists(self) -> bool:
        return bool(self._settings.database_url) or (self._settings.home / SHARED_FILE).exists()

    def check(self) -> None:
        with self.session() as session:
            session.execute(select(1))
        if self._settings.chroma_url:
            ServedIndex(self._settings.chroma_url, "").check()

    def index_of(self, person: str) -> VectorIndex:
        url = self._settings.chroma_url
        return ServedIndex(url, person) if url else LocalIndex(self._settings.home, person)

    @contextmanager
    def session(self) -> Iterator[Session]:
        """For the tables that everyone shares."""
        with self._explained(), Session(self.database.engine, expire_on_commit=False) as session:
            yield session
            session.commit()

    @contextmanager
    def open(self, person: str) -> Iterator[PersonStore]:
        """Hold this person's lock for one piece of work, and commit when it ends."""
        with (
            self._explained(),
            self.database.locked(person) as connection,
            Session(connection, expire_on_commit=False) as session,
            closing(
                PersonStore(person, session, self.database, self.index_of(person), self.embedder)
            ) as person_store,
        ):
            if person_store.person.erasing:
                person_store.finish_erasing()
            yield person_store
            session.commit()

    @contextmanager
    def checkpointer(self, person: str) -> Iterator[BaseCheckpointSaver[Any]]:
        with self._explained(), self.database.checkpointer(person) as saver:
            yield saver

    def people(self) -> list[str]:
        with self._explained():
            return self.database.people()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            of_a_driver = type(error).__module__.startswith(("sqlite3", "psycopg"))
            if not (of_a_driver or isinstance(error, OSError | SQLAlchemyError)):
                raise
            # PostgreSQL's further lines can quote a row.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreError(f"{self.name} cannot be used: {cause}") from error
