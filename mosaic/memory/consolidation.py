"""Work on memory that no reply waits for. It goes in small steps, so it can stop and resume."""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import func, select

from mosaic.affect.teaching import refit_if_stale
from mosaic.memory import themes
from mosaic.memory.backend import Backend
from mosaic.memory.entries import feeling_of, harmless_rest_of
from mosaic.memory.facts import by_model
from mosaic.memory.facts.by_reader import read_facts
from mosaic.memory.facts.filing import withdraw_verdicts
from mosaic.memory.reading import read_locally
from mosaic.memory.repeats import merge_repeats
from mosaic.memory.sensitive import read_again
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.memory.vectors import note_vectors
from mosaic.models.calls import Meter

_STEP = 16
_WAITING = Entry.kind == "episode", Entry.consolidated.is_(False)


@dataclass
class Consolidated:
    """How many messages were read locally and by the chat model, and what came of that."""

    read: int = 0
    merged: int = 0
    themes: int = 0
    read_by_model: int = 0
    tokens: int = 0


def pending(store: PersonStore, backend: Backend) -> int:
    """About how many steps of one message there are."""
    waiting = select(func.count()).where(*store.visible, *_WAITING)
    locally = store.session.execute(waiting).scalar_one()
    return locally + (max(locally, by_model.unread(store)) if _model_writes(backend) else 0)


def unread_imports(store: PersonStore) -> int:
    """How many imported messages have not been read for facts and feelings yet."""
    unread = StoredTurn.person == store.person.id, StoredTurn.read_by.is_(None)
    theirs = Entry.turn.in_(select(StoredTurn.id).where(*unread))
    waiting = select(func.count(Entry.turn.distinct())).where(*store.visible, *_WAITING, theirs)
    return store.session.execute(waiting).scalar_one()


def consolidate(person: str, backend: Backend, done: Consolidated) -> Iterator[int]:
    """Yields the size of each step. The person's lock is free between steps."""
    refit_if_stale(backend.classifier)
    while step := _read_some(person, backend, done):
        yield step
    with backend.store.open(person) as store:
        done.themes = themes.form(store) if store.has_memories() else 0
    meter = Meter()
    for step in by_model.write_facts(person, backend, meter) if _model_writes(backend) else ():
        done.read_by_model += step
        done.tokens = meter.tokens_in + meter.tokens_out
        yield step


def _model_writes(backend: Backend) -> bool:
    method, models = backend.settings.resolve_method(), backend.models
    # Whoever keeps the history from the model's replies would not have it sent this way.
    wanted = method.facts == "auto" and method.memory_tokens != 0 and method.top_k > 0
    return wanted and models.is_chosen("event") and models.size_class("event").writes_facts


def _read_some(person: str, backend: Backend, done: Consolidated) -> int:
    with backend.store.open(person) as store:
        oldest = store.entries(*_WAITING).order_by(Entry.time, Entry.number).limit(_STEP)
        step = store.session.scalars(oldest).all()
        if unread := [episode.text for episode in step if episode.link is None]:
            backend.classifier.read_ahead(unread)
        for episode in step:
            turn = store.session.get_one(StoredTurn, episode.turn)
            if episode.sensitive and not episode.keywords:
                read_again(store, turn, backend)
            if turn.read_by is None:
                _read(store, turn, backend)
                done.read += 1
        store.update_index()
        with store.writing_later():
            note_vectors(store.find(Entry.turn.in_([episode.turn for episode in step])), backend)
        for episode in step:
            done.merged += merge_repeats(store, episode)
            episode.consolidated = True
    return len(step)


def _read(store: PersonStore, turn: StoredTurn, backend: Backend) -> None:
    """Give an imported or older message what a live one gets at once."""
    withdraw_verdicts(store, [turn.id])
    store.update_index()
    entries = store.find(Entry.turn == turn.id)
    episodes, feeling = [entry for entry in entries if entry.kind == "episode"], list[Entry]()
    if not any(entry.kind == "feeling" for entry in entries):
        reading = read_locally(turn.message, backend)
        episodes = [*map(reading.describe, episodes), *harmless_rest_of(turn, reading)]
        feeling = feeling_of(turn, reading)
    read_facts(store, turn, episodes, backend)
    store.session.add_all(feeling)


class WhenIdle:
    """Consolidates a person's memory once they have been quiet for a while."""

    def __init__(self) -> None:
        self._due: dict[str, tuple[float, Backend]] = {}
        self._lock = threading.Condition()
        self._worker: threading.Thread | None = None

    def postpone(self, person: str, backend: Backend) -> None:
        """`backend` has the models of their last turn."""
        if quiet := backend.settings.consolidate_after:
            self.begin(person, backend, after=quiet)

    def begin(self, person: str, backend: Backend, *, after: float = 0) -> None:
        with self._lock:
            self._due[person] = time.monotonic() + after, backend
            self._lock.notify()
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, name="mosaic-idle", daemon=True)
                self._worker.start()

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._due:
                    self._worker = None
                    return
                person, (due, backend) = min(self._due.items(), key=lambda item: item[1][0])
                if (wait := due - time.monotonic()) > 0:
                    self._lock.wait(wait)
                    continue
                del self._due[person]
            self._consolidate(person, backend)

    def _consolidate(self, person: str, backend: Backend) -> None:
        try:
            for _ in consolidate(person, backend, Consolidated()):
                if person in self._due:  # they are back
                    return
        except Exception as error:
            logging.getLogger("mosaic").warning("Consolidation stopped: %s", type(error).__name__)
