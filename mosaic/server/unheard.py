"""Incognito messages whose reply the client has not got, and which it may send again as history."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from langchain_core.messages import BaseMessage

from mosaic.errors import StoreError
from mosaic.memory.conversation import MOST_IN_A_ROW, split_turns
from mosaic.memory.history import keep_off_the_record
from mosaic.memory.store.store import Store


class Unheard:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: dict[object, tuple[str, set[str]]] = {}
        self._writer = ThreadPoolExecutor(1, "mosaic-incognito")

    def add(self, person: str, messages: list[BaseMessage]) -> object:
        """Returns the key with which to `settle` it."""
        last = split_turns(messages, None, None)[-1:]
        texts = {text for turn in last for text in (turn.message, *turn.texts[-MOST_IN_A_ROW:])}
        self._waiting[key := object()] = person, texts
        return key

    def settle(self, key: object, *, heard: bool) -> None:
        if heard:
            self._waiting.pop(key, None)
        else:
            self._writer.submit(self._record, key)

    def record_all_of(self, person: str) -> None:
        """Before a stored turn, which can begin while an incognito one is still under way."""
        for key, (whose, _) in self._waiting.copy().items():
            if whose == person:
                self._record(key)

    def finish(self) -> None:
        self._writer.shutdown()

    def _record(self, key: object) -> None:
        if waiting := self._waiting.get(key):
            person, texts = waiting
            with suppress(StoreError), self._store.open(person) as store:
                for text in texts:
                    keep_off_the_record(store, text)
            self._waiting.pop(key, None)
