"""Who is asking, and on whose behalf."""

from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from mosaic.context import Context
from mosaic.errors import InputError
from mosaic.memory.records import Token
from mosaic.services import tokens
from mosaic.services.conversation import person_key

THREAD_NAME = r"^[\w.:@-]{1,200}$"

_bearer = HTTPBearer(auto_error=False, description="A token from `mosaic token`.")


def _holder(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Token:
    found = given and tokens.holder_of(request.app.state.services.store, given.credentials)
    if not found:
        raise HTTPException(401, "This needs a valid bearer token. `mosaic token` makes one.")
    return found


Holder = Annotated[Token, Depends(_holder)]


def user_for(holder: Token, named: str | None) -> str:
    """A person's token is that person, whoever the request names."""
    user = holder.user_id or Context.of({"user_id": named}).user_id
    if user is None:
        raise InputError("With a service token, name the person in `user`.")
    return user


def _user(
    holder: Holder, user: Annotated[str | None, Query(description="For a service token.")] = None
) -> str:
    return user_for(holder, user)


User = Annotated[str, Depends(_user)]


def thread_of(user: str, name: str) -> str:
    """Each person has their own thread names, so nobody can take or even probe another's."""
    return f"{person_key(user)}:{name}"
