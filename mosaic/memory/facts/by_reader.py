"""Facts in the person's own words, as the local reader picks them out. None can be made up."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy import select

from mosaic.affect.diary import asks_only_for_the_diary
from mosaic.affect.wording import asks_for_role_play, asks_what_we_remember
from mosaic.memory.backend import Backend
from mosaic.memory.classifiers import features_of, importance_of, request_in, topics_of
from mosaic.memory.facts.filing import fact_of, file_facts
from mosaic.memory.facts.people import whom
from mosaic.memory.facts.revision import outdated_by
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.memory.vectors import note_vectors
from mosaic.models.encoders.reader import PASSAGE_CHARACTERS, Reader
from mosaic.state import RequestKind, Topic
from mosaic.text.days import day_meant
from mosaic.text.masking import MASK
from mosaic.text.sentences import passages, plain, sentences
from mosaic.text.words import stems

TOPICS: dict[str, Topic] = {
    "person": "person",
    "circumstance": "circumstance",
    "health": "health",
    "goal": "goal",
    "taste": "preference",
    "wish": "preference",
    "upcoming": "event",
    "happened": "event",
    "pattern": "pattern",
}
_LASTING, _SURELY_LASTING, _UPCOMING = 0.38, 0.8, 0.05  # chances
_WISH, _SURE_WISH, _WISH_IMPORTANCE = 0.25, 0.75, 0.8
_FROM_NOW_ON = re.compile(
    r"\b(?:never|don'?t(?! tell)|do not|stop|quit|always|no more|from now on|call me|prefer|only)\b"
)
_MAY_ASK = 0.4
_ASKED_FOR = 3.0  # the importance of what they ask us to remember
_MOST_FACTS = 40  # of one message
_GAME_LASTS, _A_SITTING = 12, timedelta(hours=1)


def read_facts(
    store: PersonStore, turn: StoredTurn, episodes: list[Entry], backend: Backend
) -> None:
    """Find and file the facts of a turn, in place of any that an earlier reading found."""
    with store.writing_later():
        facts = facts_in(store, turn, episodes, backend)
        note_vectors([*episodes, *facts], backend)
        outdated = outdated_by(store, facts, backend) | _corrected(store, turn, facts)
    for former in store.find(Entry.turn == turn.id, Entry.kind == "fact"):
        former.merged_into = episodes[0].id  # records may quote it, so erasure must still find it
    store.session.add_all(episodes)
    file_facts(store, facts, outdated, backend)
    turn.read_by = "reader"


def facts_in(
    store: PersonStore, turn: StoredTurn, episodes: Sequence[Entry], backend: Backend
) -> list[Entry]:
    """Each episode also takes the importance, person and day of its weightiest fact."""
    request, before = request_in(turn.message, backend.reader), _just_before(store, turn)
    asking = request_in(turn.message, backend.reader, _MAY_ASK) in ("about", "question")
    asking = asking or asks_what_we_remember(turn.message)
    for episode in episodes:  # "Did I tell you I'm pregnant?" is news
        telling = _lasting(topics_of(episode.text, backend.reader)) >= _LASTING
        telling = telling and not asks_only_for_the_diary(episode.text)
        episode.asks = request == "forget" or (asking and not telling)
    if any(asks_for_role_play(said.message) for said in (turn, *before)):
        return []
    known = store.people()
    facts: dict[str, Entry] = {}
    for episode in (e for e in episodes if not (e.sensitive or e.asks)):
        own = [
            fact
            for text in _statements(episode.text, backend.reader)
            if (fact := _read(turn, episode, text, request, backend.reader))
        ]
        for fact in own:
            fact.about = None if fact.pinned else whom(fact.text, known)
        episode.importance = importance_of(episode.text, backend.reader)
        if weightiest := max(own, key=lambda fact: fact.importance, default=None):
            episode.importance = max(episode.importance, weightiest.importance)
            episode.about = weightiest.about
            episode.when = weightiest.when if len(own) == 1 else None
        facts |= {fact.id: fact for fact in own}
    if request == "correct" and before and episodes and not episodes[0].sensitive:
        return _joined(store, before[0], turn, episodes[0]) or [*facts.values()]
    return sorted(facts.values(), key=lambda fact: -fact.importance)[:_MOST_FACTS]


def _statements(text: str, reader: Reader) -> Iterator[str]:
    """People spread one thing over several sentences, so a short message is seldom split."""
    said = sentences(text)
    if len(text) > PASSAGE_CHARACTERS:
        features_of(said, reader)  # one batch is quicker
        parts = (part for sentence in said for part in passages(sentence, PASSAGE_CHARACTERS))
        yield from (part for part in parts if len(stems(part)) > 1)
    elif _stand_alone(said, text, reader):
        yield from said
    else:
        yield text


def _stand_alone(said: list[str], text: str, reader: Reader) -> bool:
    if len(said) < 2 or _lasting(topics_of(text, reader)) < _LASTING:
        return False
    if not all(sentence.lower().startswith(("i ", "i'", "i’", "my ", "we ")) for sentence in said):
        return False
    return all(_lasting(topics_of(sentence, reader)) >= _SURELY_LASTING for sentence in said)


def _lasting(chances: dict[str, float]) -> float:
    return sum(chances[label] for label in TOPICS)


def _read(
    turn: StoredTurn, episode: Entry, text: str, request: RequestKind | None, reader: Reader
) -> Entry | None:
    chances, importance = topics_of(text, reader), importance_of(text, reader)
    label = max(TOPICS, key=chances.__getitem__)
    if request == "drop" or (label == "wish" and _is_a_wish(text, chances["wish"], importance)):
        fact = fact_of(turn, episode, text, "preference", _ASKED_FOR if request else importance)
        fact.pinned = True
        return fact
    # A day ahead is itself a sign, so less is asked of the reader.
    may_await = chances["upcoming"] >= _UPCOMING or label == "health"
    ahead = day_meant(text, turn.day, ahead=True) if may_await else None
    awaited = ahead is not None and (label == "upcoming" or ahead > turn.day)
    least = _LASTING / 2 if awaited else _LASTING
    if MASK in text or (request != "remember" and _lasting(chances) < least):
        return None
    fact = fact_of(turn, episode, text, TOPICS[label], importance)
    if request == "remember":
        fact.importance = _ASKED_FOR
    fact.when = ahead if awaited else day_meant(text, turn.day, ahead=False)
    fact.awaited = awaited and not turn.at_risk
    return fact


def _is_a_wish(text: str, chance: float, importance: float) -> bool:
    """It will be in every prompt, so it takes more than other facts do."""
    least = _WISH if _FROM_NOW_ON.search(plain(text)) else _SURE_WISH
    return chance >= least and importance >= _WISH_IMPORTANCE


def _just_before(store: PersonStore, turn: StoredTurn) -> list[StoredTurn]:
    """The person's last messages of this sitting, newest first."""
    return store.turns(
        StoredTurn.live,
        StoredTurn.role == "user",
        StoredTurn.thread.is_not_distinct_from(turn.thread),
        StoredTurn.number.between(turn.number - 2 * _GAME_LASTS, turn.number - 1),
        StoredTurn.time.between(turn.time - _A_SITTING, turn.time),
        newest=_GAME_LASTS,
    )


def _joined(
    store: PersonStore, before: StoredTurn, turn: StoredTurn, episode: Entry
) -> list[Entry]:
    """A correction says nothing alone, so it is kept with the fact that it corrects."""
    told = store.find(Entry.turn == before.id, Entry.kind == "fact", Entry.superseded_by.is_(None))
    if len(told) != 1:
        return []
    old = told[0]
    fact = fact_of(
        turn, episode, f"{old.text}\n{episode.text}", old.topic or "person", old.importance
    )
    fact.quote, fact.source_ids = episode.text, [*old.source_ids, turn.message_id]
    fact.pinned, fact.awaited, fact.muted_by = old.pinned, old.awaited, old.muted_by
    fact.chosen = old.chosen
    fact.when = day_meant(episode.text, turn.day, ahead=old.awaited) or old.when
    return [fact]


def _corrected(store: PersonStore, turn: StoredTurn, facts: list[Entry]) -> dict[Entry, Entry]:
    earlier = select(StoredTurn.id).where(StoredTurn.person == turn.person)
    return {
        old: fact
        for fact in facts
        if fact.quote
        for old in store.find(
            Entry.turn.in_(earlier.where(StoredTurn.message_id.in_(fact.source_ids[:-1]))),
            Entry.kind == "fact",
            Entry.superseded_by.is_(None),
        )
    }
