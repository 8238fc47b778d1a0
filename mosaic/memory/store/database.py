"""What the record needs of a data folder, or of PostgreSQL."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver
from sqlalchemy import Connection, Engine
from sqlalchemy.orm import Session

PATIENCE_SECONDS = 120


class Database(Protocol):
    engine: Engine
    """For the tables that everyone shares."""

    def locked(self, person: str) -> AbstractContextManager[Connection]:
        """A connection to their rows too, once no other thread, process or machine has them."""

    def people(self) -> list[str]: ...

    def checkpointer(self, person: str) -> AbstractContextManager[BaseCheckpointSaver[Any]]:
        """LangGraph's, where forgetting can reach it."""

    def drop_checkpoints(self, session: Session, person: str) -> None: ...

    def scrub(self, session: Session) -> None:
        """Take this person's deleted text off the disk, as far as that is in our hands."""

    def is_whole(self, session: Session) -> bool:
        """Whether this person's rows can all be read."""
