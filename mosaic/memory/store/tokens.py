"""Bearer tokens. Only a hash is stored, so a token is shown once."""

import hashlib
import secrets
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, select

from mosaic.context import DEVELOPER, Context
from mosaic.errors import InputError, NotFoundError
from mosaic.memory.store.records import Token
from mosaic.memory.store.store import Store
from mosaic.text.escaping import storable

PREFIX = "mosaic_"


def issue(store: Store, user_id: str | None, lasts: timedelta | None = None) -> str:
    """A token for one person or, with None, a service token, which may name anyone."""
    if user_id is not None and Context.of({"user_id": user_id}).user_id in (None, DEVELOPER):
        raise InputError("Name the person, with a user id of their own.")
    if user_id != (user_id and storable(user_id)):
        raise InputError("That user id has characters that cannot be stored.")
    name, now = secrets.token_hex(4), datetime.now(UTC)
    token = f"{PREFIX}{name}_{secrets.token_urlsafe(32)}"
    with store.session() as session:
        session.execute(delete(Token).where(Token.expires < now))
        expires = now + lasts if lasts else None
        session.add(Token(id=name, hash=_hash(token), user_id=user_id, issued=now, expires=expires))
    return token


def holder_of(store: Store, token: str) -> Token | None:
    with store.session() as session:
        found = session.scalar(select(Token).where(Token.hash == _hash(token)))
    return None if found and found.expires and found.expires < datetime.now(UTC) else found


def issued(store: Store) -> list[Token]:
    with store.session() as session:
        return list(session.scalars(select(Token).order_by(Token.issued)))


def id_of(token_or_id: str) -> str:
    return token_or_id.strip().removeprefix(PREFIX).partition("_")[0]


def revoke(store: Store, token_or_id: str) -> None:
    name = id_of(token_or_id)
    with store.session() as session:
        if (found := session.get(Token, name)) is None:
            raise NotFoundError(f"There is no token with the id {name}.")
        session.delete(found)


def has_any(store: Store, user_id: str) -> bool:
    with store.session() as session:
        return session.scalar(select(Token.id).filter_by(user_id=storable(user_id))) is not None


def revoke_all(store: Store, user_id: str, but: str | None = None) -> None:
    with store.session() as session:
        session.execute(
            delete(Token).where(Token.user_id == storable(user_id), Token.id != (but or ""))
        )


def _hash(token: str) -> str:
    return hashlib.sha256(storable(token).encode()).hexdigest()  # it is random, so needs no salt
