"""Forgetting: a message goes, with all that was made of it."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import delete, select, update

from mosaic.memory import sources
from mosaic.memory.conversation import MOST_IN_A_ROW, replay_id, text_key
from mosaic.memory.echoes import erase_echoes, still_said
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import DERIVED, Entry, StoredPrompt, StoredTurn, Thread, Tombstone
from mosaic.memory.traces import Traces
from mosaic.text.words import is_small_talk

_ABUSE = "danger_from_others"


def forget_everything(store: PersonStore) -> None:
    person = store.person
    store.drop_checkpoints()  # while there are threads to name them
    add_tombstones(store, store.turns(), blanket=True)
    person.turns, person.weights, person.standing, person.disclosed = 0, None, None, None
    for table in (Entry, StoredPrompt, StoredTurn, Thread):
        store.session.execute(delete(table).where(table.person == person.id))
    erase_from_disk(store)


def forget(store: PersonStore, entries: Collection[Entry]) -> None:
    """Erase the messages that these entries came from."""
    forget_turns(store, turns_behind(store, entries))


def turns_behind(store: PersonStore, entries: Collection[Entry]) -> set[str]:
    drawn = (entry for entry in entries if entry.kind in DERIVED or entry.quote)
    cited = {source for entry in drawn for source in entry.source_ids}
    doomed = {told.turn for entry in entries for told in (entry, *store.merged_into(entry))}
    return doomed | {turn.id for turn in store.turns(StoredTurn.message_id.in_(cited))}


def forget_turns(store: PersonStore, doomed: set[str]) -> None:
    """Erase these turns, and any other in which the very same thing was said."""
    named = store.turns(StoredTurn.id.in_(doomed))
    texts = {turn.message for turn in named if not is_small_talk(turn.message)}
    erase(store, {*named, *store.turns(StoredTurn.message.in_(texts))})


def erase(store: PersonStore, turns: Collection[StoredTurn]) -> None:
    # An imported answer to a message is made of it, just as our own reply is.
    answered = StoredTurn.parent.in_([turn.id for turn in turns if turn.role == "user"])
    gone = {*turns, *store.turns(answered, StoredTurn.role != "user")}
    gone |= _discarded_versions(store, gone)
    told = [turn.message for turn in gone if turn.role == "user" or turn in turns]
    since = min((turn.number for turn in gone), default=0)
    sources.note_the_missing(store, since)

    _drop_signs_of_abuse(store, gone)
    drop_entries(store, gone)
    muted = Entry.person == store.person.id, Entry.muted_by.in_([turn.id for turn in gone])
    store.session.execute(update(Entry).where(*muted).values(muted_by=None))
    add_tombstones(store, gone, blanket=False)
    for turn in gone:
        store.session.delete(turn)
    traces = Traces("\n".join(told), still_said(store))
    erase_echoes(store, told, traces, since, erase_from_facts(store, traces))
    erase_from_disk(store)


def _drop_signs_of_abuse(store: PersonStore, gone: Collection[StoredTurn]) -> None:
    """Other risks run their course. This one's helplines could tell whoever reads their phone."""
    told = [turn for turn in gone if turn.record and turn.record["risk"]["kind"] == _ABUSE]
    if not told:
        return
    if store.person.standing and store.person.standing.get("turn") in {turn.id for turn in told}:
        store.person.standing = None
    for later in reversed(store.turns(StoredTurn.number > min(turn.number for turn in told))):
        if later.record and later not in gone and (risk := later.record["risk"])["kind"] == _ABUSE:
            if risk["source"] != "earlier":
                break  # they told it again, and that stays
            later.record = later.record | {"help": [], "risk": risk | {"kind": None}}


def _discarded_versions(store: PersonStore, gone: set[StoredTurn]) -> set[StoredTurn]:
    """Earlier wordings, and what followed them. Nobody can see those to ask for them by name."""
    anchors = {turn.anchor for turn in gone if turn.anchor}
    found: dict[str | None, StoredTurn] = {}
    for turn in reversed(store.turns(~StoredTurn.live)):
        if turn not in gone and (turn.anchor in anchors or turn.parent in found):
            found[turn.id] = turn
    return set(found.values())


def drop_entries(store: PersonStore, turns: Collection[StoredTurn]) -> None:
    """Delete what these turns left in the tiers. What had been merged into it stands again."""
    mine = Entry.person == store.person.id
    of_turns = Entry.turn.in_([turn.id for turn in turns])
    erased = set(
        store.session.scalars(select(Entry.id).where(mine, of_turns | Entry.kind.in_(DERIVED)))
    )
    cited, ids = {turn.message_id for turn in turns}, {turn.id for turn in turns}
    elsewhere = (fact for fact in _drawn_facts(store) if fact.turn not in ids)
    erased |= _drop_facts(store, [f for f in elsewhere if not cited.isdisjoint(f.source_ids)])
    merged = select(Entry).where(mine, Entry.merged_into.is_not(None))
    for entry in store.session.scalars(merged).all():
        if entry.merged_into in erased:
            entry.merged_into, entry.consolidated = None, False
        elif entry.id in erased and (kept := store.entry(entry.merged_into)):
            kept.source_ids = [source for source in kept.source_ids if source not in cited]
    store.session.execute(delete(Entry).where(mine, of_turns))
    store.drop_themes()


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


def erase_from_facts(store: PersonStore, traces: Traces) -> set[str]:
    """The model wrote each fact with others in view, and a name passes from fact to fact.

    Returns the marks of the messages whose notes went.
    """
    mine = Entry.person == store.person.id
    for about in store.session.scalars(select(Entry.about).where(mine).distinct()).all():
        if about and traces.show_in(about):
            corrected = next(iter(traces.without([about])), None)
            theirs = update(Entry).where(mine, Entry.about == about)
            store.session.execute(theirs.values(about=corrected))
    notes = (fact for fact in _drawn_facts(store) if fact.author == "model")
    echoing = [note for note in notes if traces.show_in(note.text)]
    noted = store.turns(StoredTurn.id.in_({note.turn for note in echoing}))
    _drop_facts(store, echoing)
    return {sources.mark_of(turn.message) for turn in noted}


def add_tombstones(store: PersonStore, turns: Iterable[StoredTurn], *, blanket: bool) -> None:
    person = store.person.id
    digests = set()
    for turn in turns:  # a turn of several lines may have come as several messages
        parts = [turn.message, *turn.message.split("\n")[:MOST_IN_A_ROW]]
        digests |= {turn.id, replay_id(turn.id, turn.message_id)}
        digests |= {text_key(person, part) for part in parts}
    digests -= store.tombstones
    store.session.add_all(Tombstone(id=key, person=person, blanket=blanket) for key in digests)


def erase_from_disk(store: PersonStore) -> None:
    store.session.add(store.person)
    store.session.execute(delete(StoredPrompt).where(StoredPrompt.person == store.person.id))
    store.person.erasing = True
    store.person.erasures += 1
    store.finish_erasing()
