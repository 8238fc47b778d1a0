"""What "forget that" and "stop bringing it up" refer to, and carrying them out."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import update

from mosaic.memory import erasure
from mosaic.memory.backend import Backend
from mosaic.memory.classifiers import request_in
from mosaic.memory.conversation import text_key
from mosaic.memory.retrieval.search import search
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn, Tombstone
from mosaic.state import MemoryRequest, Turn
from mosaic.text.digest import digest
from mosaic.text.sentences import plain
from mosaic.text.words import stems, words

_ASKING = set(
    stems(
        "please pls plz forget delete erase wipe remove clear scrap scratch unremember memory"
        " remember keep store save told tell said say mention talk share know knew wrote earlier"
        " last bit part message stuff actually hey ok okay sorry thanks want need never anymore"
        " stop quit bring raise ask remind drop subject topic everything whole completely u ur"
    )
)
_EVERYTHING = re.compile(r"\b(?:everything|all of it|it all|all (?:my|our|you)|whole memory)\b")
# Without one of these, "forget about work" may be only a manner of speaking.
_OF_MEMORY = re.compile(r"\b(?:i (?:\w+ )?(?:told|said|mentioned|shared)|memory|delete|erase)\b")
_OF_ONE_THING = re.compile(r"\bjust\b|\babout (?:her|him|them|it|that|this)\b")
_YES = r"yes+|yeah?|yep|yup|aye|do it|go ahead|(?:erase|delete) (?:it|that|them)"
_YES += "|s[íì]|oui|ja|sim|tak|да|是的?|はい|네"
_ASSENT = r"ok|okay|sure|correct|that one|that'?s (?:it|right|the one)"
_COURTESY = r"please|pls|thanks|thank you|everything|all|of (?:it|them)"
_QUESTION_STANDS = timedelta(hours=2)
_SURE = 0.9
_SHORT = 60  # characters
_MOST_NAMED = 12  # words of a subject
_CLEAR, _GUESSED = 3, 2  # the most messages that go with no check, and that a search may offer


@dataclass(frozen=True)
class Target:
    episodes: list[Entry]
    named: bool = False
    """Whether each has every word of the subject."""


def awaits_a_yes(
    store: PersonStore, thread: str | None, parent: str | None, now: datetime
) -> StoredTurn | None:
    """The turn whose reply has just asked whether to erase something."""
    here = StoredTurn.live, StoredTurn.thread.is_not_distinct_from(thread)
    for last in store.turns(*here, newest=1):
        request = last.record.get("request") if last.record and last.record["reply"] else None
        follows = parent == last.id if parent else thread is not None
        if request and request["outcome"] == "asked" and follows:
            return last if now - last.time < _QUESTION_STANDS else None
    return None


def answer(store: PersonStore, asked_in: StoredTurn, message: str) -> MemoryRequest:
    """Anything but a plain yes closes the question, and erases nothing."""
    assert asked_in.record
    request = asked_in.record["request"]
    if not _agrees(message, _YES if request["everything"] else f"{_YES}|{_ASSENT}"):
        asked_in.record = asked_in.record | {"request": request | {"outcome": "kept"}}
        return request | {"outcome": "kept", "memory_ids": []}
    if request["everything"]:
        erasure.forget_everything(store)
    else:
        told = erasure.turns_behind(store, store.with_ids(request["memory_ids"]))
        erasure.forget_turns(store, told | {asked_in.id})
    return request | {"outcome": "erased", "memory_ids": []}


def _agrees(message: str, yes: str) -> bool:
    if len(message) > _SHORT or "?" in message or not re.search(rf"\b(?:{yes})\b", plain(message)):
        return False
    return not words(re.sub(rf"\b(?:{_YES}|{_ASSENT}|{_COURTESY})\b", "", plain(message)))


def forget(store: PersonStore, turn: Turn, backend: Backend) -> MemoryRequest:
    """Erasing cannot be undone, so it asks first unless both the wish and its subject are plain."""
    message = plain(turn["message"])
    everything = _EVERYTHING.search(message) and not _OF_ONE_THING.search(message)
    request: MemoryRequest = {
        "kind": "forget",
        "outcome": "asked",
        "memory_ids": [],
        "everything": bool(everything) and not _subject(message),
    }
    if request["everything"]:
        return request
    target = _target(store, turn, backend)
    turns = {episode.turn for episode in target.episodes}
    granted = digest(store.person.id, "request", turn["message"])
    if not target.named and store.is_tombstoned(granted):  # a retry
        _keep_out(store, turn["id"])
        return request | {"outcome": "erased"}
    if not turns:
        return request | {"outcome": "not_found"}
    sure = request_in(turn["message"], backend.reader, _SURE) == "forget"
    if not (sure and target.named and len(turns) <= _CLEAR and _OF_MEMORY.search(message)):
        return request | {"memory_ids": [episode.id for episode in target.episodes]}
    _keep_out(store, turn["id"], text_key(store.person.id, turn["message"]), granted)
    erasure.forget(store, target.episodes)
    return request | {"outcome": "erased"}


def _keep_out(store: PersonStore, *digests: str) -> None:
    """The request names the very thing, so it is not kept either."""
    for key in digests:
        store.session.merge(Tombstone(id=key, person=store.person.id, blanket=False))


def drop(store: PersonStore, turn: Turn, backend: Backend) -> MemoryRequest:
    """The memories stay, and come up only if they ask. Forgetting the request undoes it."""
    episodes = _target(store, turn, backend).episodes
    theirs = Entry.turn.in_({episode.turn for episode in episodes}), ~Entry.pinned
    store.session.execute(update(Entry).where(*theirs).values(muted_by=turn["id"]))
    ids = [episode.id for episode in episodes]
    return {"kind": "drop", "outcome": "muted", "memory_ids": ids, "everything": False}


def _subject(message: str) -> set[str]:
    return set(stems(message)) - _ASKING


def _target(store: PersonStore, turn: Turn, backend: Backend) -> Target:
    told = (Entry.kind == "episode") | (Entry.author == "app"), Entry.turn != turn["id"]
    if not (subject := _subject(turn["message"])):
        last = store.turn(turn["parent"]) or next(
            iter(store.turns(StoredTurn.live, newest=1)), None
        )
        return Target(store.find(*told, Entry.turn == last.id) if last else [])
    holding = [Entry.terms.contains(f" {stem} ") for stem in subject]
    if len(subject) <= _MOST_NAMED and (named := store.find(*told, *holding)):
        return Target(named, named=True)
    about = " ".join(word for word in words(turn["message"]) if subject.intersection(stems(word)))
    hits = search(store, about, _GUESSED, backend, speakable=False)
    return Target(store.find(*told, Entry.turn.in_({hit.entry.turn for hit in hits})))
