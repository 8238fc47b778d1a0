"""Sign-in links. A browser trades a link's token for one of its own, which outlasts the server."""

from contextlib import suppress
from datetime import timedelta

from mosaic.errors import MosaicError
from mosaic.memory.store import tokens
from mosaic.memory.store.records import Token
from mosaic.memory.store.store import Store

_PRINTED, _OPENED, _SIGNED_IN = timedelta(days=7), timedelta(minutes=2), timedelta(days=30)


class Links:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._single_use: dict[str, bool] = {}

    def issue(self, user: str, *, single_use: bool = False) -> str:
        """One that is handed to a browser shows in the list of processes, so it works once."""
        token = tokens.issue(self._store, user, _OPENED if single_use else _PRINTED)
        self._single_use[tokens.id_of(token)] = single_use
        return token

    def trade(self, holder: Token) -> str | None:
        """None for any other token, which could otherwise outlive its own end."""
        if holder.id not in self._single_use:
            return None
        if self._single_use[holder.id]:
            tokens.revoke(self._store, holder.id)
        return tokens.issue(self._store, holder.user_id, _SIGNED_IN)

    def end(self) -> None:
        for link in self._single_use:
            with suppress(MosaicError):
                tokens.revoke(self._store, link)
