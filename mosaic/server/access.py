"""Who is asking, and on whose behalf."""

from threading import Lock
from typing import Annotated

from cachetools import LRUCache, TTLCache
from fastapi import Depends, HTTPException, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from mosaic.context import Context
from mosaic.errors import InputError, StoreError
from mosaic.memory.api import Memory
from mosaic.memory.conversation import person_key
from mosaic.memory.store import tokens
from mosaic.memory.store.records import Token
from mosaic.memory.store.store import Store
from mosaic.text.digest import digest

THREAD_NAME = r"^[\w.:@-]{1,200}$"

_bearer = HTTPBearer(auto_error=False, description="A token from `mosaic token`.")


class TokenCache:
    """Knows recent tokens while the store is down, so that someone in crisis is still answered."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, Lock()
        self._recent: TTLCache[str, Token] = TTLCache(100_000, ttl=3600)
        self._first_users: LRUCache[str, str] = LRUCache(100_000)

    def holder_of(self, token: str) -> Token | None:
        key = digest(token)
        try:
            found = tokens.holder_of(self._store, token)
        except StoreError:
            with self._lock:
                if key not in self._recent:
                    raise
                return self._recent[key]
        with self._lock:
            self._recent.pop(key, None)
            if found:
                self._recent[key] = found
        return found

    def require_one_user(self, holder: Token, user: str) -> None:
        """A front end that has one person's token must not give that memory to all its users."""
        with self._lock:
            if holder.user_id and user and self._first_users.setdefault(holder.id, user) != user:
                raise InputError(
                    "This token is one person's, and several people are using it. "
                    "Give the front end one from `mosaic token --service`."
                )


def _holder(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Token:
    token_cache: TokenCache = request.app.state.token_cache
    found = given and token_cache.holder_of(given.credentials)
    if not found:
        raise HTTPException(401, "This needs a valid bearer token. `mosaic token` makes one.")
    return found


Holder = Annotated[Token, Depends(_holder)]


def user_for(holder: Token, named: str | None) -> str:
    """A person's token is that person, whoever the request names."""
    user = holder.user_id or Context.of({"user_id": named}).user_id
    if user is None:
        raise InputError(
            "With a service token, name the person in `user`. "
            "Open WebUI does so when it is started with ENABLE_FORWARD_USER_INFO_HEADERS=true."
        )
    return user


def _user(
    holder: Holder, user: Annotated[str | None, Query(description="For a service token.")] = None
) -> str:
    return user_for(holder, user)


User = Annotated[str, Depends(_user)]


def _memory(request: Request) -> Memory:
    memory: Memory = request.app.state.memory
    return memory


Kept = Annotated[Memory, Depends(_memory)]


def thread_of(user: str, name: str) -> str:
    """Each person has their own thread names, so nobody can take or even probe another's."""
    return f"{person_key(user)}:{name}"


def name_of(user: str, thread: str | None) -> str | None:
    """A thread from another interface has no name here."""
    theirs = thread_of(user, "")
    return thread.removeprefix(theirs) if thread and thread.startswith(theirs) else None
