"""The one way in for facts, whoever found them."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import select, update

from mosaic.memory.backend import Backend
from mosaic.memory.entries import entry_of
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.memory.vectors import note_vectors
from mosaic.state import Topic


def fact_of(turn: StoredTurn, episode: Entry, text: str, topic: Topic, importance: float) -> Entry:
    """A fact that shares the feeling, and the fate, of the episode that tells it."""
    fact = entry_of(turn, "semantic", "fact", text, text)
    fact.topic, fact.importance = topic, importance
    fact.keywords = episode.keywords and {**episode.keywords, "situation": []}
    fact.intensity, fact.trajectory = episode.intensity, episode.trajectory
    fact.coping, fact.muted_by = episode.coping, episode.muted_by
    fact.superseded_by = episode.superseded_by
    fact.merged_into = None  # an earlier reading may have left this very fact, folded away
    return fact


def withdraw_verdicts(store: PersonStore, turns: Collection[str]) -> None:
    """Before these turns are read again, what they were taken to outdate stands again."""
    theirs = select(Entry.id).where(Entry.turn.in_(turns))
    outdated = Entry.person == store.person.id, Entry.superseded_by.in_(theirs)
    store.session.execute(update(Entry).where(*outdated).values(superseded_by=None))


def file_facts(
    store: PersonStore, facts: Sequence[Entry], outdated: Mapping[Entry, Entry], backend: Backend
) -> None:
    """Add the facts. Each one that is `outdated` stays, as history, and names what replaced it."""
    with store.writing_later():
        note_vectors(facts, backend)
    filed = {fact.id: store.session.merge(fact) for fact in facts}
    for old, new in outdated.items():
        filed.get(old.id, old).superseded_by = new.id
    for old, new in outdated.items():
        _outdate_episodes(store, old, new)


def _outdate_episodes(store: PersonStore, old: Entry, new: Entry) -> None:
    """An episode is outdated once none of its facts holds."""
    entries = store.find(Entry.turn == old.turn)
    facts = [entry for entry in entries if entry.kind == "fact"]
    told_in = store.find(Entry.turn == new.turn, Entry.kind == "episode", Entry.text == new.text)
    for episode in (entry for entry in entries if entry.kind == "episode"):
        its_own = [fact for fact in facts if (fact.quote or fact.text) in episode.text]
        if its_own and all(fact.superseded_by for fact in its_own):
            episode.superseded_by = told_in[0].id if told_in else new.id
