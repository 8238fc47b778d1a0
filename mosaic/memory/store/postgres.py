"""The record in PostgreSQL, for several workers."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, cached_property
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from sqlalchemy import Connection, create_engine, func, make_url, select
from sqlalchemy.orm import Session

from mosaic.errors import SettingsError
from mosaic.memory.store.database import PATIENCE_SECONDS
from mosaic.memory.store.migrations import migrate
from mosaic.memory.store.records import Person, Thread
from mosaic.text.digest import digest

_CONNECTIONS = 20


class Postgres:
    def __init__(self, url: str) -> None:
        self._url = url
        try:
            self.engine = create_engine(
                make_url(url).set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 10},
                pool_size=_CONNECTIONS,
                max_overflow=0,
                pool_timeout=PATIENCE_SECONDS,
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ImportError:
            raise SettingsError("PostgreSQL needs: pip install 'mosaic-agent[postgres]'") from None
        with self.locked("format") as connection, connection.begin():
            migrate(connection, "The database")

    @contextmanager
    def locked(self, person: str) -> Iterator[Connection]:
        """The lock is the connection's, so it goes with a worker that is killed."""
        key = int(digest(person)[:15], 16)
        with self._connection_holding(key) as connection:
            try:
                yield connection
            finally:
                connection.rollback()
                connection.execute(select(func.pg_advisory_unlock(key)))
                connection.commit()

    def people(self) -> list[str]:
        with self.engine.connect() as connection:
            return list(connection.scalars(select(Person.id)))

    def checkpointer(self, person: str) -> AbstractContextManager[BaseCheckpointSaver[Any]]:
        return nullcontext(self._saver)

    def drop_checkpoints(self, session: Session, person: str) -> None:
        threads = session.scalars(select(Thread).where(Thread.person == person)).all()
        ids = {thread.checkpoint_id for thread in threads} - {""}
        session.commit()  # the checkpointer has a connection of its own
        if None in ids:
            found = {saved.config["configurable"]["thread_id"] for saved in self._saver.list(None)}
            ids |= {id_ for id_ in found if id_.startswith(f"{person}:")}
        for id_ in filter(None, ids):
            self._saver.delete_thread(id_)
        for thread in threads:
            thread.checkpoint_id = thread.checkpoint_id or ""

    def scrub(self, session: Session) -> None:
        """Dead rows, the log and backups are the server's own to clear."""

    def is_whole(self, session: Session) -> bool:
        return True  # the server refuses to read a damaged page

    def _connection_holding(self, key: int) -> Connection:
        """Waiting holds no connection, which others need, nor a snapshot, which blocks an index."""
        while True:
            with ExitStack() as unless_it_holds:
                connection = unless_it_holds.enter_context(self.engine.connect())
                if connection.scalar(select(func.pg_try_advisory_lock(key))):
                    connection.commit()
                    unless_it_holds.pop_all()
                    return connection
            time.sleep(0.01)

    @cached_property
    def _saver(self) -> BaseCheckpointSaver[Any]:
        from langgraph.checkpoint.postgres import PostgresSaver
        from psycopg.rows import dict_row
        from psycopg_pool import ConnectionPool

        options = {"autocommit": True, "row_factory": dict_row}
        pool: Any = ConnectionPool(
            self._url,
            kwargs=options,
            min_size=1,
            max_size=4,
            open=True,
            check=ConnectionPool.check_connection,
        )
        saver = PostgresSaver(pool)
        with self.locked("format"):
            saver.setup()
        return saver


postgres = cache(Postgres)  # one pool for the whole process
