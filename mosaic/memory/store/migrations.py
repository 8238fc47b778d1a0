"""Brings an older record up to the current format."""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection, LargeBinary, Table, insert, select, update

from mosaic.errors import StoreError
from mosaic.memory.store.records import Format, Row, StoredPrompt, Token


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


def _add_sources(connection: Connection) -> None:
    for column in ("sources VARCHAR", "amended BOOLEAN NOT NULL DEFAULT false"):
        connection.exec_driver_sql(f"ALTER TABLE turns ADD COLUMN {column}")
    connection.exec_driver_sql(
        "ALTER TABLE entries ADD COLUMN chosen BOOLEAN NOT NULL DEFAULT false"
    )
    connection.exec_driver_sql("CREATE INDEX turns_of_message ON turns (person, message_id)")


# MIGRATIONS[n] takes a store from format n + 1 to format n + 2. Append; never change one.
MIGRATIONS: list[Callable[[Connection], None]] = [
    _add_tokens,
    _add_meanings,
    _add_prompts,
    _add_facts,
    _add_sources,
]
# From this format a data folder has a file for each person, and later migrations run in those.
FILE_A_PERSON = 6


def format_version() -> int:
    return len(MIGRATIONS) + 1


def migrate(
    connection: Connection,
    name: str,
    tables: Sequence[Table] | None = None,
    until: int | None = None,
) -> None:
    """Create the tables, or run the migrations that lead to format `until`. By default, all."""
    if not connection.dialect.has_table(connection, Format.__tablename__):
        Row.metadata.create_all(connection, tables)
        connection.execute(insert(Format).values(version=format_version()))
    found = connection.execute(select(Format.version)).scalar_one()
    for migration in due_from(found, name, until):
        migration(connection)
    if found < format_version():
        connection.execute(update(Format).values(version=format_version()))


def due_from(found: int, name: str, until: int | None = None) -> list[Callable[[Connection], None]]:
    if found > format_version():
        raise StoreError(
            f"{name} has format {found}, and this MOSAIC reads up to {format_version()}. "
            "Upgrade MOSAIC to open it."
        )
    return MIGRATIONS[found - 1 : (until or format_version()) - 1]
