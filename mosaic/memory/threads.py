"""Whose a thread is, and what was said in it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from sqlalchemy import update
from sqlalchemy.exc import IntegrityError

from mosaic.errors import InputError, StoreError
from mosaic.memory.store.records import StoredTurn, Thread
from mosaic.memory.store.store import Store
from mosaic.text.digest import digest

SOMEONE_ELSES = "This thread belongs to another person. Start a new one."


def claim_thread(store: Store, thread: str, person: str) -> None:
    """The first person to use a thread owns it."""
    key = digest(thread)
    with store.session() as session:
        if session.get(Thread, key) is None:
            try:
                session.add(Thread(id=key, person=person))
                session.commit()
            except IntegrityError:  # someone else was quicker
                session.rollback()
        if session.get_one(Thread, key).person != person:
            raise InputError(SOMEONE_ELSES)


@contextmanager
def checkpointing(
    store: Store, thread: str, person: str
) -> Iterator[BaseCheckpointSaver[Any] | None]:
    """Our own checkpointer for one run, such that forgetting reaches what it saves.

    Gives None if the store is down. The run then goes ahead unsaved, since it may find risk.
    """
    with ExitStack() as stack:
        saver = None
        with suppress(StoreError):
            stack.callback(_erase_if_due, store, thread, person, _note(store, thread, person))
            saver = stack.enter_context(store.checkpointer(person))
        yield saver


def _erase_if_due(store: Store, thread: str, person: str, erasures: int) -> None:
    with suppress(StoreError):
        if erasures != _note(store, thread, person):
            with store.open(person) as erased_meanwhile:
                erased_meanwhile.finish_erasing()


def _note(store: Store, thread: str, person: str) -> int:
    """Note that the thread has checkpoints. Returns the person's count of erasures."""
    claim_thread(store, thread, person)
    with store.session() as session:
        session.execute(update(Thread).filter_by(id=digest(thread)).values(checkpoint_id=thread))
    with store.open(person) as theirs:
        return theirs.person.erasures


def require_owner(store: Store, thread: str, person: str | None) -> None:
    """Like `claim_thread`, but it writes nothing, and leaves a broken store to the turn."""
    if store.exists():
        with suppress(StoreError), store.session() as session:
            claim = session.get(Thread, digest(thread))
            if claim and claim.person != person:
                raise InputError(SOMEONE_ELSES)


def resume_thread(store: Store, thread: str, person: str, turns: int) -> list[BaseMessage]:
    """The end of a thread, from the record, for callers that keep no checkpoints."""
    claim_thread(store, thread, person)
    with store.open(person) as person_store:
        recent = person_store.turns(StoredTurn.thread == thread, StoredTurn.live, newest=turns)
    messages: list[BaseMessage] = []
    for turn in reversed(recent):
        messages += [HumanMessage(turn.message), AIMessage(turn.reply, id=turn.reply_id)]
    return messages
