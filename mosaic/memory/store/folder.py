"""The record in a data folder: a small SQLite file that all share, and one for each person.

So nobody waits for another's writes, and erasing rewrites one person's file alone. A person's
file is attached to the connection while their lock is held. No file has a write-ahead log, in
which deleted text would linger.
"""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout
from langgraph.checkpoint.base import BaseCheckpointSaver
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.orm import Session

from mosaic.memory.store.database import PATIENCE_SECONDS
from mosaic.memory.store.local_index import LocalIndex
from mosaic.memory.store.migrations import FILE_A_PERSON, due_from, format_version, migrate
from mosaic.memory.store.records import PERSONAL, SHARED, Row

SHARED_FILE = "mosaic.db"

_CHECKPOINT_TABLES = ("checkpoints", "writes")


class DataFolder:
    def __init__(self, home: Path) -> None:
        for name in ("", "people", "index", "open", "locks"):
            (home / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        self._home, file = home, home / SHARED_FILE
        self.engine = create_engine(
            URL.create("sqlite", database=str(file)),
            connect_args={"timeout": PATIENCE_SECONDS},
            max_overflow=-1,
            hide_parameters=True,  # or an error's text would quote the person's
        )
        event.listen(self.engine, "connect", _configure)
        weakref.finalize(self, self.engine.dispose)
        with FileLock(file.with_suffix(".lock"), mode=0o600), self.engine.connect() as connection:
            file.chmod(0o600)
            connection.exec_driver_sql("PRAGMA journal_mode=DELETE")
            with _as_one_change(connection):
                migrate(connection, str(file), SHARED, until=FILE_A_PERSON)
            if _has_table(connection, "turns"):
                self._move_everyone_out(connection)

    @contextmanager
    def locked(self, person: str) -> Iterator[Connection]:
        with (
            self._lock(person),
            self.engine.connect() as connection,
            self._attached(connection, person),
        ):
            yield connection

    def people(self) -> list[str]:
        return sorted(file.stem for file in (self._home / "people").glob("*.db"))

    @contextmanager
    def checkpointer(self, person: str) -> Iterator[BaseCheckpointSaver[Any]]:
        from langgraph.checkpoint.sqlite import SqliteSaver

        file = _private(self._file_of(person, "checkpoints"))
        with closing(sqlite3.connect(file, PATIENCE_SECONDS, check_same_thread=False)) as opened:
            saver = SqliteSaver(opened)
            saver.setup()
            yield saver

    def drop_checkpoints(self, session: Session, person: str) -> None:
        for log in ("-wal", "-shm", ""):
            self._file_of(person, f"checkpoints{log}").unlink(missing_ok=True)

    def scrub(self, session: Session) -> None:
        """Rewrite their file: even with `secure_delete`, a page keeps bytes of rows that moved."""
        session.connection().exec_driver_sql("VACUUM person")
        # An index that a killed process left open may hold stray bytes of anyone's text.
        for left_open in (self._home / "open").iterdir():
            with suppress(Timeout), self._lock(left_open.name).acquire(blocking=False):
                if left_open.exists():
                    LocalIndex(self._home, left_open.name).discard()

    def is_whole(self, session: Session) -> bool:
        return bool(
            session.connection().exec_driver_sql("PRAGMA person.quick_check").scalar() == "ok"
        )

    @contextmanager
    def _attached(self, connection: Connection, person: str) -> Iterator[None]:
        """Looking someone up leaves no file behind."""
        file, run = self._file_of(person, "db"), connection.exec_driver_sql
        is_new = not file.exists()
        run("ATTACH ? AS person", (str(_private(file)),))
        try:
            _bring_up_to_date(connection, str(file))
            changes = _changes(connection)
            try:
                yield
            finally:
                is_new = is_new and changes == _changes(connection)
        finally:
            _detach(connection)
            if is_new:
                file.unlink()

    def _move_everyone_out(self, connection: Connection) -> None:
        """Up to format 5, one file held everyone. If this is interrupted, it is done again."""
        run = connection.exec_driver_sql
        owners = {table: "id" if table.name == "people" else "person" for table in PERSONAL}
        everyone = " UNION ".join(f"SELECT {o} FROM main.{t.name}" for t, o in owners.items())
        for person in run(everyone).scalars().all():
            with self._attached(connection, person):
                for table, owner in owners.items():
                    columns = run(f"SELECT name FROM pragma_table_info('{table.name}', 'main')")
                    names = ", ".join(f'"{name}"' for name in columns.scalars().all())
                    run(
                        f"INSERT OR IGNORE INTO person.{table.name} ({names}) "
                        f"SELECT {names} FROM main.{table.name} WHERE {owner} = ?",
                        (person,),
                    )
                connection.commit()
            self._move_checkpoints(connection, person)
        with _as_one_change(connection):
            for name in (*(table.name for table in PERSONAL), *_CHECKPOINT_TABLES):
                run(f"DROP TABLE IF EXISTS {name}")
        run("VACUUM")

    def _move_checkpoints(self, connection: Connection, person: str) -> None:
        run, theirs = connection.exec_driver_sql, f"WHERE thread_id GLOB '{person}:*'"
        if not _has_table(connection, "checkpoints"):
            return
        if run(f"SELECT 1 FROM checkpoints {theirs} LIMIT 1").scalar():
            with self.checkpointer(person):
                run("ATTACH ? AS saved", (str(self._file_of(person, "checkpoints")),))
            for name in _CHECKPOINT_TABLES:
                run(f"INSERT OR IGNORE INTO saved.{name} SELECT * FROM main.{name} {theirs}")
            connection.commit()
            run("DETACH saved")

    def _file_of(self, person: str, kind: str) -> Path:
        return self._home / "people" / f"{person}.{kind}"

    def _lock(self, person: str) -> BaseFileLock:
        return FileLock(self._home / "locks" / person, mode=0o600, poll_interval=0.01)


def _bring_up_to_date(connection: Connection, name: str) -> None:
    found = connection.exec_driver_sql("PRAGMA person.user_version").scalar_one()
    if found == format_version():
        return
    with _as_one_change(connection):
        for migration in due_from(found, name) if found else ():
            migration(connection)
        if not found:
            connection.execution_options(schema_translate_map={None: "person"})
            Row.metadata.create_all(connection, PERSONAL, checkfirst=False)
            connection.execution_options(schema_translate_map=None)
        connection.exec_driver_sql(f"PRAGMA person.user_version = {format_version()}")


def _changes(connection: Connection) -> int:
    connection.rollback()
    count: int = connection.exec_driver_sql("SELECT total_changes()").scalar_one()
    connection.commit()
    return count


def _detach(connection: Connection) -> None:
    try:
        connection.rollback()
        connection.exec_driver_sql("DETACH person")
        connection.commit()
    except BaseException:
        connection.invalidate()  # nobody else may get it from the pool
        raise


@contextmanager
def _as_one_change(connection: Connection) -> Iterator[None]:
    connection.exec_driver_sql("BEGIN")  # or each schema change is committed alone
    yield
    connection.commit()


def _has_table(connection: Connection, name: str) -> bool:
    return connection.dialect.has_table(connection, name, "main")


def _private(file: Path) -> Path:
    if not file.exists():  # closing a second handle on it would drop SQLite's own locks
        file.touch(mode=0o600)
    return file


def _configure(connection: Any, _: object) -> None:
    connection.execute("PRAGMA secure_delete=ON")
