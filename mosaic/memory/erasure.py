"""Forgetting: a message goes, with all that was made of it and every echo of it."""

from collections.abc import Collection, Iterable, Sequence
from copy import deepcopy
from typing import cast

from sqlalchemy import delete, select, update

from mosaic.memory.conversation import text_key
from mosaic.memory.entries import episodes_of
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import DERIVED, Entry, StoredPrompt, StoredTurn, Thread, Tombstone
from mosaic.models.encoders.pretrained import Embedder
from mosaic.text.sentences import sentences
from mosaic.text.words import is_small_talk, stems

FORGOTTEN = "[forgotten]"

# A small model sees this many earlier turns at most, so one echo can cause another that far on.
_ECHO_TURNS = 40
_MESSAGES_A_TURN = 10
_RETOLD = 0.3  # the least cosine


def forget_everything(store: PersonStore) -> None:
    person = store.person
    store.drop_checkpoints()  # while there are threads to name them
    add_tombstones(store, store.turns(), blanket=True)
    for table in (Entry, StoredPrompt, StoredTurn, Thread):
        store.session.execute(delete(table).where(table.person == person.id))
    person.turns, person.weights, person.standing, person.disclosed = 0, None, None, None
    _erase_from_disk(store)


def forget(store: PersonStore, entries: Collection[Entry]) -> None:
    """Erase the messages that these entries came from."""
    forget_turns(store, turns_behind(store, entries))


def turns_behind(store: PersonStore, entries: Collection[Entry]) -> set[str]:
    drawn = (entry for entry in entries if entry.kind in DERIVED or entry.quote)
    sources = {source for entry in drawn for source in entry.source_ids}
    doomed = {told.turn for entry in entries for told in (entry, *store.merged_into(entry))}
    return doomed | {turn.id for turn in store.turns(StoredTurn.message_id.in_(sources))}


def forget_turns(store: PersonStore, doomed: set[str]) -> None:
    """Erase these turns, and any other in which the very same thing was said."""
    turns = store.turns()
    texts = {
        turn.message for turn in turns if turn.id in doomed and not is_small_talk(turn.message)
    }
    gone = [turn for turn in turns if turn.id in doomed or turn.message in texts]
    # An imported answer to a message is made of it, just as our own reply is.
    answered = {turn.id for turn in gone if turn.role == "user"}
    gone += [t for t in turns if t.role != "user" and t.parent in answered and t not in gone]

    gone += _discarded_versions(gone, turns)

    erased = drop_entries(store, gone)
    muted = Entry.person == store.person.id, Entry.muted_by.in_([turn.id for turn in gone])
    store.session.execute(update(Entry).where(*muted).values(muted_by=None))
    add_tombstones(store, gone, blanket=False)
    for turn in gone:
        store.session.delete(turn)
    survivors = set(turns).difference(gone)
    erase_echoes(
        store,
        gone,
        " ".join(t.message for t in gone if t.role == "user" or t.message in texts),
        erased,
        survivors,
    )


def _discarded_versions(gone: list[StoredTurn], turns: list[StoredTurn]) -> list[StoredTurn]:
    """Earlier wordings, and what followed them. Nobody can see those to ask for them by name."""
    anchors = {turn.anchor for turn in gone if turn.anchor}
    found: dict[str | None, StoredTurn] = {}
    for turn in reversed(turns):
        if not turn.live and turn not in gone and (turn.anchor in anchors or turn.parent in found):
            found[turn.id] = turn
    return list(found.values())


def drop_entries(store: PersonStore, turns: Collection[StoredTurn]) -> set[str]:
    """Delete what these turns left in the tiers. What had been merged into it stands again."""
    mine = Entry.person == store.person.id
    of_turns = Entry.turn.in_([turn.id for turn in turns])
    erased = set(
        store.session.scalars(select(Entry.id).where(mine, of_turns | Entry.kind.in_(DERIVED)))
    )
    erased |= drop_facts_citing(store, turns)
    sources = {turn.message_id for turn in turns}
    merged = select(Entry).where(mine, Entry.merged_into.is_not(None))
    for entry in store.session.scalars(merged).all():
        if entry.merged_into in erased:
            entry.merged_into, entry.consolidated = None, False
        elif entry.id in erased and (kept := store.entry(entry.merged_into)):
            kept.source_ids = [source for source in kept.source_ids if source not in sources]
    store.session.execute(delete(Entry).where(mine, of_turns))
    store.drop_themes()
    return erased


def drop_facts_citing(store: PersonStore, turns: Collection[StoredTurn]) -> set[str]:
    """The facts of other turns that rest on these as well."""
    sources, ids = {turn.message_id for turn in turns}, {turn.id for turn in turns}
    elsewhere = (fact for fact in _drawn_facts(store) if fact.turn not in ids)
    return _drop_facts(store, [f for f in elsewhere if not sources.isdisjoint(f.source_ids)])


def _drawn_facts(store: PersonStore) -> Sequence[Entry]:
    """Those that are not simply a part of their own message, on any branch."""
    drawn = select(Entry).where(Entry.person == store.person.id, Entry.quote.is_not(None))
    return store.session.scalars(drawn).all()


def _drop_facts(store: PersonStore, facts: Collection[Entry]) -> set[str]:
    """Their own messages stay, so the reader's facts stand again until the model writes anew."""
    mine = update(Entry).where(Entry.person == store.person.id)
    for fact in facts:
        told = select(Entry.id).where(Entry.turn == fact.turn, Entry.kind == "episode").limit(1)
        instead = {"superseded_by": store.session.scalar(told)}
        store.session.execute(mine.where(Entry.superseded_by == fact.id).values(instead))
        store.session.execute(mine.where(Entry.merged_into == fact.id).values(merged_into=None))
        if (turn := store.turn(fact.turn)) and turn.read_by == "model":
            turn.read_by = "reader"
        store.session.delete(fact)
    store.session.flush()
    return {fact.id for fact in facts}


def _erase_from_facts(store: PersonStore, unique: set[str]) -> set[str]:
    """The model wrote each fact with others in view, and a name passes from fact to fact."""
    named = select(Entry).where(Entry.person == store.person.id, Entry.about.is_not(None))
    for entry in store.session.scalars(named).all():
        if not unique.isdisjoint(stems(entry.about or "")):
            entry.about = None
    echoing = (f for f in _drawn_facts(store) if not unique.isdisjoint(f.terms.split()))
    return _drop_facts(store, [fact for fact in echoing if fact.author == "model"])


def erase_echoes(
    store: PersonStore,
    origins: Collection[StoredTurn],
    text: str,
    entry_ids: set[str],
    survivors: Collection[StoredTurn],
) -> None:
    """Take the text's traces out of the other turns, then off the disk.

    A trace is a word that the person has used nowhere else, in a turn that could have seen it.
    """
    unique = unique_stems(text, (turn.message for turn in survivors if turn.role == "user"))
    entry_ids = entry_ids | _erase_from_facts(store, unique)
    exposed = [(turn.thread, turn.number) for turn in origins]
    for turn in sorted(survivors, key=lambda turn: turn.number):
        record = turn.record
        recalled = bool(
            record and entry_ids & {m["id"] for m in (*record["episodes"], *record["facts"])}
        )
        given = record["plan"]["memory_ids"] if record and "plan" in record else ()
        was_given = not entry_ids.isdisjoint(given)
        saw = was_given or any(_could_see(turn, *at) for at in exposed)
        if record and was_given and not recalled:
            reply = _without_retellings(record["reply"], turn.message, text, store.embedder)
            turn.record = record | {"reply": reply}
        if (recalled or saw) and redact_turn(store, turn, unique, entry_ids, recalled=recalled):
            exposed.append((turn.thread, turn.number))
    _erase_from_disk(store)


def _without_retellings(reply: str, asked: str, erased: str, embed: Embedder) -> str:
    """A sentence retells what was erased if it is nearer to that than to the message it answers."""
    said, parts = sentences(reply), sentences(erased)
    if not (said and parts):
        return reply
    vectors = embed([*said, asked, *parts])
    nearness = vectors[: len(said)] @ vectors[len(said) :].T
    retold = nearness[:, 1:].max(axis=1) > nearness[:, 0].clip(min=_RETOLD)
    if not retold.any():
        return reply
    return " ".join(FORGOTTEN if gone else s for s, gone in zip(said, retold, strict=True))


def _could_see(turn: StoredTurn, thread: str | None, number: int) -> bool:
    """A capable model may have been given anything from before, for its appraisal or its reply."""
    distance = turn.number - number
    if record := turn.record:
        capable = "plan" in record and record["plan"]["model_class"] == "capable"
        if capable or record["cognition"].get("source") == "model":
            return distance >= 0
    return turn.thread == thread and 0 <= distance <= _ECHO_TURNS


def redact_turn(
    store: PersonStore,
    turn: StoredTurn,
    unique: set[str],
    entry_ids: set[str],
    *,
    recalled: bool,
) -> bool:
    """Whether anything had to go."""
    if turn.record is None:
        redacted = turn.message if turn.role == "user" else redact(turn.message, unique)
        if changed := redacted != turn.message:
            turn.message = redacted
            store.session.execute(delete(Entry).where(Entry.turn == turn.id))
            store.session.add_all(episodes_of(turn))
        return changed
    record = deepcopy(turn.record)
    record["episodes"] = [e for e in record["episodes"] if e["id"] not in entry_ids]
    record["facts"] = [fact for fact in record["facts"] if fact["id"] not in entry_ids]
    # A reply that drew on the memory may retell it in other words.
    record["reply"] = FORGOTTEN if recalled else redact(record["reply"], unique)
    for episode in record["episodes"]:
        if "summary" in episode:  # the chat model wrote these with the other episodes in view
            episode["summary"] = redact(episode["summary"], unique)
            episode["why"] = redact(episode["why"], unique)
    for view in record.get("perspectives", ()):
        view["words"] = [word for word in view["words"] if unique.isdisjoint(stems(word))]
    if plan := record.get("plan"):
        plan["memory_ids"] = [id_ for id_ in plan["memory_ids"] if id_ not in entry_ids]
        if record.get("perspectives"):  # the words that they noticed are in it
            plan["aim"] = redact(plan["aim"], unique)
    cognition = record["cognition"]
    if "cues" in cognition:
        cognition["cues"] = [cue for cue in cognition["cues"] if unique.isdisjoint(stems(cue))]
    for phrases in (cognition["mental_state"], cognition["keywords"]):
        _drop_phrases(cast("dict[str, list[str]]", phrases), unique)
    for entry in store.session.scalars(select(Entry).where(Entry.turn == turn.id)):
        keywords = deepcopy(entry.keywords)
        _drop_phrases(cast("dict[str, list[str]]", keywords or {}), unique)
        entry.keywords = keywords
    changed, turn.record = record != turn.record, record
    return changed


def unique_stems(text: str, still_said: Iterable[str]) -> set[str]:
    return set(stems(text)).difference(*map(stems, still_said))


def _drop_phrases(lists: dict[str, list[str]], unique: set[str]) -> None:
    for name, phrases in lists.items():
        lists[name] = [phrase for phrase in phrases if unique.isdisjoint(stems(phrase))]


def redact(text: str, unique: set[str]) -> str:
    if unique.isdisjoint(stems(text)):
        return text
    return " ".join(s if unique.isdisjoint(stems(s)) else FORGOTTEN for s in sentences(text))


def add_tombstones(store: PersonStore, turns: Iterable[StoredTurn], *, blanket: bool) -> None:
    person = store.person.id
    digests = set()
    for turn in turns:  # a turn of several lines may have come as several messages
        parts = [turn.message, *turn.message.split("\n")[:_MESSAGES_A_TURN]]
        digests |= {turn.id, *(text_key(person, part) for part in parts)}
    digests -= set(store.session.scalars(select(Tombstone.id).where(Tombstone.person == person)))
    store.session.add_all(Tombstone(id=key, person=person, blanket=blanket) for key in digests)


def _erase_from_disk(store: PersonStore) -> None:
    store.session.add(store.person)
    store.session.execute(delete(StoredPrompt).where(StoredPrompt.person == store.person.id))
    store.person.erasing = True
    store.person.erasures += 1
    store.finish_erasing()
