"""Opens the record, in SQLite or PostgreSQL, and brings an older one up to the current format."""

import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Protocol

from filelock import BaseFileLock, FileLock, Timeout
from langgraph.checkpoint.base import BaseCheckpointSaver
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    LargeBinary,
    create_engine,
    event,
    func,
    insert,
    make_url,
    select,
    update,
)

from mosaic.errors import SettingsError, StoreError
from mosaic.memory.store.index import blank_unused_rows
from mosaic.memory.store.records import Format, Row, StoredPrompt, Token
from mosaic.text.digest import digest

_CONNECTIONS = 20
_PATIENCE_SECONDS = 120


def _add_tokens(connection: Connection) -> None:
    Row.metadata.tables[Token.__tablename__].create(connection)


def _add_meanings(connection: Connection) -> None:
    kind = LargeBinary().compile(connection.dialect)
    connection.exec_driver_sql(f"ALTER TABLE entries ADD COLUMN meaning {kind}")


def _add_prompts(connection: Connection) -> None:
    Row.metadata.tables[StoredPrompt.__tablename__].create(connection)
    connection.exec_driver_sql("ALTER TABLE people ADD COLUMN erasures INTEGER NOT NULL DEFAULT 0")
    connection.exec_driver_sql(
        "UPDATE people SET erasures = 1 WHERE id IN (SELECT person FROM tombstones)"
    )
    connection.exec_driver_sql(  # consolidation then reads them again
        "UPDATE entries SET keywords = NULL, consolidated = false "
        "WHERE sensitive AND kind = 'episode'"
    )
    connection.exec_driver_sql("ALTER TABLE threads ADD COLUMN checkpoint_id VARCHAR")


def _add_facts(connection: Connection) -> None:
    flag, blob = "BOOLEAN NOT NULL DEFAULT false", LargeBinary().compile(connection.dialect)
    for column in ("utc_offset INTEGER NOT NULL DEFAULT 0", "read_by VARCHAR"):
        connection.exec_driver_sql(f"ALTER TABLE turns ADD COLUMN {column}")
    for column in (
        f"link {blob}",
        "importance FLOAT NOT NULL DEFAULT 0",
        "author VARCHAR NOT NULL DEFAULT 'person'",
        *(f"{name} VARCHAR" for name in ("topic", "about", "quote", "muted_by")),
        *(f"{name} DATE" for name in ('"when"', "raised")),
        *(f"{name} {flag}" for name in ("pinned", "awaited", "asks")),
    ):
        connection.exec_driver_sql(f"ALTER TABLE entries ADD COLUMN {column}")
    # Consolidation then finds their facts anew.
    connection.exec_driver_sql("UPDATE entries SET consolidated = false WHERE kind = 'episode'")


# MIGRATIONS[n] takes a store from format n + 1 to format n + 2. Append; never change one.
MIGRATIONS: list[Callable[[Connection], None]] = [
    _add_tokens,
    _add_meanings,
    _add_prompts,
    _add_facts,
]


def format_version() -> int:
    return len(MIGRATIONS) + 1


class Database(Protocol):
    engine: Engine

    def locked(self, name: str) -> AbstractContextManager[Connection]:
        """A connection, once no other thread, process or machine holds this name."""

    def scrub(self) -> None:
        """Take deleted text off the disk, as far as that is in our hands."""

    @property
    def checkpointer(self) -> BaseCheckpointSaver[Any]:
        """LangGraph's, in this same database, where forgetting can reach it."""


class Sqlite:
    def __init__(self, file: Path) -> None:
        for folder in (file.parent, file.parent / "index", file.parent / "locks"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file = file
        self.engine = create_engine(
            URL.create("sqlite", database=str(file)),
            connect_args={"timeout": _PATIENCE_SECONDS},
            max_overflow=-1,
            hide_parameters=True,  # or an error's text would quote the person's
        )
        event.listen(self.engine, "connect", _configure)
        weakref.finalize(self, self.engine.dispose)  # closing writes SQLite's log back to the file
        with FileLock(file.with_suffix(".lock"), mode=0o600):
            if not file.exists():  # closing a second handle on it would drop SQLite's own locks
                file.touch(mode=0o600)
            with self.engine.begin() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN")  # or each schema change is committed alone
                _migrate(connection, str(file))

    @contextmanager
    def locked(self, name: str) -> Iterator[Connection]:
        with self._lock(name), self.engine.connect() as connection:
            yield connection

    def scrub(self) -> None:
        """Rewrite the file, so that deleted text is in no free page and no log."""
        # Anyone's index may hold stray bytes of it. Whoever holds a lock blanks theirs on leaving.
        for folder in (self._file.parent / "index").iterdir():
            with suppress(Timeout), self._lock(folder.name).acquire(blocking=False):
                blank_unused_rows(folder)
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StoreError(
                    "Another program is reading the store. Erasing ends at its next use."
                )

    @cached_property
    def checkpointer(self) -> BaseCheckpointSaver[Any]:
        from langgraph.checkpoint.sqlite import SqliteSaver

        connection = sqlite3.connect(self._file, _PATIENCE_SECONDS, check_same_thread=False)
        weakref.finalize(self, connection.close)
        saver = SqliteSaver(connection)
        saver.setup()
        return saver

    def _lock(self, name: str) -> BaseFileLock:
        return FileLock(self._file.parent / "locks" / name, mode=0o600, poll_interval=0.01)


class Postgres:
    def __init__(self, url: str) -> None:
        self._url = url
        try:
            self.engine = create_engine(
                make_url(url).set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 10},
                pool_size=_CONNECTIONS,
                max_overflow=0,
                pool_timeout=_PATIENCE_SECONDS,
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ImportError:
            raise SettingsError("PostgreSQL needs: pip install 'mosaic-agent[postgres]'") from None
        with self.locked("format") as connection, connection.begin():
            _migrate(connection, "The database")

    @contextmanager
    def locked(self, name: str) -> Iterator[Connection]:
        """The lock is the connection's, so it goes with a worker that is killed."""
        key = int(digest(name)[:15], 16)
        with self.engine.connect() as connection:
            # Waiting inside a statement holds a snapshot, which blocks a concurrent index build.
            while not connection.scalar(select(func.pg_try_advisory_lock(key))):
                connection.commit()
                time.sleep(0.01)
            connection.commit()
            try:
                yield connection
            finally:
                connection.rollback()
                connection.execute(select(func.pg_advisory_unlock(key)))
                connection.commit()

    def scrub(self) -> None:
        """Dead rows, the log and backups are the server's own to clear."""

    @cached_property
    def checkpointer(self) -> BaseCheckpointSaver[Any]:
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


def _configure(connection: Any, _: object) -> None:
    connection.execute("PRAGMA secure_delete=ON")


def _migrate(connection: Connection, name: str) -> None:
    if not connection.dialect.has_table(connection, Format.__tablename__):
        Row.metadata.create_all(connection)
        connection.execute(insert(Format).values(version=format_version()))
    found = connection.execute(select(Format.version)).scalar_one()
    if found > format_version():
        raise StoreError(
            f"{name} has format {found}, and this MOSAIC reads up to {format_version()}. "
            "Upgrade MOSAIC to open it."
        )
    for version, migration in enumerate(MIGRATIONS[found - 1 :], start=found + 1):
        migration(connection)
        connection.execute(update(Format).values(version=version))
