"""Work on memory that no reply waits for. It goes in small steps, so it can stop and resume."""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import func, select

from mosaic.memory import themes
from mosaic.memory.entries import lower_tiers_of
from mosaic.memory.meanings import note_meanings
from mosaic.memory.records import Entry
from mosaic.memory.revision import merge_repeats, revise_facts
from mosaic.memory.store import Ledger
from mosaic.services.container import Services
from mosaic.services.reading import read_locally

_STEP = 16


@dataclass
class Consolidated:
    """How many memories were read for the first time or merged, and how many themes there are."""

    read: int = 0
    merged: int = 0
    themes: int = 0


def pending(ledger: Ledger) -> int:
    waiting = select(func.count()).where(*ledger.visible, Entry.consolidated.is_(False))
    return ledger.session.execute(waiting.where(Entry.kind == "episode")).scalar_one()


def consolidate(person: str, services: Services, done: Consolidated) -> Iterator[int]:
    """Yields the size of each step. The person's lock is free between steps."""
    while True:
        with services.store.open(person) as ledger:
            waiting = ledger.entries(Entry.kind == "episode", Entry.consolidated.is_(False))
            step = ledger.session.scalars(
                waiting.order_by(Entry.time, Entry.number).limit(_STEP)
            ).all()
            if not step:
                done.themes = themes.form(ledger) if ledger.has_memories() else 0
                return
            services.reader.read_ahead(episode.text for episode in step if not episode.keywords)
            for episode in step:
                done.read += _read_if_imported(ledger, episode, services)
            for episode in step:
                done.merged += merge_repeats(ledger, episode)
                episode.consolidated = True
        yield len(step)


def _read_if_imported(ledger: Ledger, episode: Entry, services: Services) -> bool:
    """Give an imported message the feeling, risk and facts that a live one gets at once."""
    turn = ledger.turn(episode.turn)
    if turn is None or ledger.session.scalar(
        select(Entry.id).where(Entry.turn == turn.id, Entry.tier == "perceptual")
    ):
        return False
    ledger.index()
    reading = read_locally(turn.message, services)
    episodes = list(map(reading.describe, ledger.find(Entry.turn == turn.id)))
    lower = lower_tiers_of(turn, reading)
    note_meanings(episodes + lower, services.reader.meaning)
    with ledger.writing_later():
        lower += revise_facts(ledger, turn, episodes + lower, reading, services.reader.instructed)
    ledger.session.add_all(lower)
    ledger.update_index()  # the next message may outdate these facts
    return True


class WhenIdle:
    """Consolidates a person's memory once they have been quiet for a while."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._due: dict[str, float] = {}
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None

    def postpone(self, person: str) -> None:
        if not (quiet := self._services.settings.consolidate_after):
            return
        with self._lock:
            self._due[person] = time.monotonic() + quiet
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, name="mosaic-idle", daemon=True)
                self._worker.start()

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._due:
                    self._worker = None
                    return
                person = min(self._due, key=self._due.__getitem__)
                wait = self._due[person] - time.monotonic()
                if wait <= 0:
                    del self._due[person]
            if wait > 0:
                time.sleep(wait)
            else:
                self._consolidate(person)

    def _consolidate(self, person: str) -> None:
        try:
            for _ in consolidate(person, self._services, Consolidated()):
                if person in self._due:  # they are back
                    return
        except Exception as error:
            logging.getLogger("mosaic").warning("Consolidation stopped: %s", type(error).__name__)
