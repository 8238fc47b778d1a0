"""Follows the links from an erased or edited message, and takes it out of what was made from it.

A capable model is given most of a history for every reply, and says little of it. So a reply goes
whole only if the memory was recalled for it. Otherwise it loses the sentences that retell it.
"""

from collections.abc import Collection, Iterator
from copy import deepcopy
from typing import Any, cast

from sqlalchemy import delete, select

from mosaic.memory import sources
from mosaic.memory.entries import episodes_of
from mosaic.memory.sources import ERASED, RETRIED, UNNAMED, mark_of
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.memory.traces import FORGOTTEN, Correction, Traces, plain_names, struck_out
from mosaic.models.encoders.pretrained import Embedder
from mosaic.state import TurnRecord
from mosaic.text.sentences import sentences

_RETOLD = 0.3  # the least cosine
_MOST_PARTS = 200  # sentences of what was erased


def still_said(store: PersonStore) -> set[str]:
    """The stems of all that the person, or the app, has told us and we keep."""
    told = Entry.person == store.person.id, (Entry.kind == "episode") | (Entry.author == "app")
    found: set[str] = set()
    for terms, text in store.session.execute(select(Entry.terms, Entry.text).where(*told)):
        found.update(terms.split(), plain_names(text))
    return found


def erase_echoes(
    store: PersonStore, messages: Collection[str], traces: Traces, since: int, noted: set[str]
) -> None:
    """The messages, from turn `since` on, are already deleted, with their memories.

    `noted` are the marks of other messages, whose notes had words from these.
    """
    marks, parts = set(map(mark_of, messages)), [s for m in messages for s in sentences(m)]
    for turn in _reached(store, marks | noted, since):
        if turn.record and sources.was_recalled_for(turn, marks):
            _amend(turn, _without_the_recalled(store, turn.record))
        elif turn.record and sources.was_given(turn, marks):
            reply = _without_retellings(turn, parts[:_MOST_PARTS], store.embedder)
            _amend(turn, turn.record | {"reply": reply})
        take_out(store, turn, traces)
        sources.rename(turn, dict.fromkeys(marks, ERASED))


def correct_echoes(
    store: PersonStore, messages: dict[str, str], change: Correction, since: int, noted: set[str]
) -> None:
    """`messages` gives the new text for each old one."""
    marks = {mark_of(old): mark_of(new) for old, new in messages.items()}
    for turn in _reached(store, {*marks, *noted}, since):
        repeats_it = turn.number >= since or sources.was_given(turn, marks)
        take_out(store, turn, change if repeats_it else change.removed)
        sources.rename(turn, marks)
        sources.add(turn, ERASED)


def _reached(store: PersonStore, marks: Collection[str], since: int) -> Iterator[StoredTurn]:
    """The turns made from these, and then those that saw a reply which held an echo."""
    seen, wanted = set[StoredTurn](), {*marks, ERASED}
    unnamed = [turn for turn in sources.made_from(store, [UNNAMED]) if turn.number >= since]
    while found := {*sources.made_from(store, wanted), *unnamed} - seen:
        seen |= found
        for turn in found:
            turn.amended |= sources.has(turn, RETRIED)
            yield turn
        wanted = {mark_of(turn.message) for turn in found if turn.amended}


def take_out(store: PersonStore, turn: StoredTurn, traces: Traces) -> None:
    if turn.record:
        _amend(turn, _without(traces, turn.record))
        for entry in store.session.scalars(select(Entry).where(Entry.turn == turn.id)):
            entry.keywords = entry.keywords and _phrases_without(traces, entry.keywords)
    elif turn.role != "user" and (kept := traces.taken_from(turn.message)) != turn.message:
        turn.message = kept
        store.session.execute(delete(Entry).where(Entry.turn == turn.id))
        store.session.add_all(episodes_of(turn))


def _amend(turn: StoredTurn, record: TurnRecord) -> None:
    turn.amended |= record["reply"] != turn.reply
    turn.record = record


def _without_the_recalled(store: PersonStore, record: TurnRecord) -> TurnRecord:
    ids = [memory["id"] for memory in (*record["episodes"], *record["facts"])]
    left = {entry.id for entry in store.with_ids(ids)}
    return record | {
        "reply": record["reply"] and FORGOTTEN,
        "episodes": [episode for episode in record["episodes"] if episode["id"] in left],
        "facts": [fact for fact in record["facts"] if fact["id"] in left],
    }


def _without_retellings(turn: StoredTurn, erased: list[str], embed: Embedder) -> str:
    """A sentence retells what was erased if it is nearer to that than to the message it answers."""
    said = sentences(turn.reply)
    if not (said and erased):
        return turn.reply
    vectors = embed([*said, turn.message, *erased])
    nearness = vectors[: len(said)] @ vectors[len(said) :].T
    retold = nearness[:, 1:].max(axis=1) > nearness[:, 0].clip(min=_RETOLD)
    return struck_out(turn.reply, retold) if retold.any() else turn.reply


def _without(traces: Traces, whole: TurnRecord) -> TurnRecord:
    record = deepcopy(whole)
    record["reply"] = traces.taken_from(record["reply"])
    for episode in record["episodes"]:
        episode["situation"] = traces.taken_from(episode["situation"])
        if "summary" in episode:  # the chat model wrote these with the other episodes in view
            episode["summary"] = traces.taken_from(episode["summary"])
            episode["why"] = traces.taken_from(episode["why"])
    for fact in record["facts"]:
        fact["text"] = traces.taken_from(fact["text"])
    for view in record.get("perspectives", ()):
        view["words"] = traces.without(view["words"])
    if record.get("perspectives") and "plan" in record:  # the words that they noticed are in it
        record["plan"]["aim"] = traces.taken_from(record["plan"]["aim"])
    cognition = record["cognition"]
    if "cues" in cognition:
        cognition["cues"] = traces.without(cognition["cues"])
    cognition["mental_state"] = _phrases_without(traces, cognition["mental_state"])
    cognition["keywords"] = _phrases_without(traces, cognition["keywords"])
    return record


def _phrases_without(traces: Traces, lists: Any) -> Any:
    named = cast("dict[str, list[str]]", lists)
    return {name: traces.without(phrases) for name, phrases in named.items()}
