"""Memories as the API gives them: one by one, as a portrait, and as moods."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date
from statistics import mean
from typing import NotRequired

from sqlalchemy import select
from typing_extensions import TypedDict

from mosaic.affect.emotions import valence
from mosaic.memory.facts.people import Someone
from mosaic.memory.facts.standing import CURRENT
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn, local_day
from mosaic.state import TOPICS, Author, Emotion, Tier, Topic
from mosaic.text.tokens import shorten


class Item(TypedDict):
    """One memory."""

    id: str
    tier: Tier
    kind: str
    text: str
    time: str
    turn: int
    """The number of the turn that it comes from."""
    source_ids: list[str]
    outcome: str | None
    superseded_by: str | None
    sensitive: bool
    muted: bool
    topic: Topic | None
    about: str | None
    when: str | None
    pinned: bool
    author: Author
    quote: str | None
    score: NotRequired[float]


class Acquaintance(TypedDict):
    """Someone in the person's life."""

    name: str | None
    relation: str | None
    facts: list[Item]


class About(TypedDict):
    facts: dict[Topic, list[Item]]
    people: list[Acquaintance]


class Mood(TypedDict):
    """One day on which a feeling showed."""

    day: str
    feeling: Emotion
    wellbeing: float
    messages: int
    about: str | None
    turn: int
    """One in which that feeling showed."""


def item_of(entry: Entry) -> Item:
    return {
        "id": entry.id,
        "tier": entry.tier,
        "kind": entry.kind,
        "text": entry.text,
        "time": entry.time.isoformat(),
        "turn": entry.number,
        "source_ids": entry.source_ids,
        "outcome": entry.outcome,
        "superseded_by": entry.superseded_by,
        "sensitive": entry.sensitive,
        "muted": entry.muted_by is not None,
        "topic": entry.topic,
        "about": entry.about,
        "when": entry.when.isoformat() if entry.when else None,
        "pinned": entry.is_pinned,
        "author": entry.author,
        "quote": entry.quote,
    }


def about(store: PersonStore) -> About:
    facts = sorted(store.find(*CURRENT), key=lambda fact: (fact.time, fact.number))
    topics: dict[Topic, list[Item]] = defaultdict(list)
    people: dict[Someone, list[Item]] = defaultdict(list)
    known = {Someone.of(fact.about) for fact in facts if fact.about}
    for fact in facts:
        topics[fact.topic or "circumstance"].append(item_of(fact))
        if fact.about:
            people[Someone.of(fact.about).among(known)].append(item_of(fact))
    return {
        "facts": {topic: topics[topic] for topic in TOPICS if topic in topics},
        "people": [
            {"name": who.name, "relation": who.relation, "facts": told}
            for who, told in sorted(people.items(), key=lambda person: -len(person[1]))
        ],
    }


def days_felt(store: PersonStore) -> dict[str, date]:
    """The person's own day for each trace of a feeling, by its id."""
    felt = (
        select(Entry.id, Entry.time, StoredTurn.utc_offset)
        .join(StoredTurn, StoredTurn.id == Entry.turn)
        .where(*store.visible, Entry.kind == "feeling", ~Entry.trajectory.startswith("neutral"))
    )
    return {id_: local_day(time, offset) for id_, time, offset in store.session.execute(felt)}


def moods(store: PersonStore, since: date | None, until: date | None = None) -> list[Mood]:
    day_of = days_felt(store)
    wanted = [id_ for id_, day in day_of.items() if (since or day) <= day <= (until or day)]
    traces = sorted(store.with_ids(wanted), key=lambda trace: trace.number)
    days: dict[date, list[Entry]] = defaultdict(list)
    for trace in traces:
        days[day_of[trace.id]].append(trace)
    episodes: dict[str, list[Entry]] = defaultdict(list)
    speakable = Entry.kind == "episode", ~Entry.sensitive, Entry.muted_by.is_(None)
    for episode in store.find(Entry.turn.in_([trace.turn for trace in traces]), *speakable):
        episodes[episode.turn].append(episode)
    return [_mood(day, days[day], episodes) for day in sorted(days)]


def _mood(day: date, traces: list[Entry], episodes: Mapping[str, list[Entry]]) -> Mood:
    felt: Counter[Emotion] = Counter()
    for trace in traces:
        felt[trace.emotion] += round(10 * trace.intensity)
    feeling = felt.most_common(1)[0][0]
    showing = [trace for trace in traces if trace.emotion == feeling]
    told = [episode for trace in showing for episode in episodes[trace.turn]]
    cause = max(told, key=lambda episode: episode.importance + episode.intensity, default=None)
    return {
        "day": day.isoformat(),
        "feeling": feeling,
        "wellbeing": round(mean(valence(t.emotion) * t.intensity / 5 for t in traces), 2),
        "messages": len(traces),
        "about": shorten(cause.text, 40) if cause else None,
        "turn": (cause or showing[0]).number,
    }
