"""What keeps coming up, and which support has helped, drawn from many episodes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import mean

from sqlalchemy import select

from mosaic.memory.entries import entry_of
from mosaic.memory.retrieval.ranking import NO_KEYWORDS
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.text.words import content_words, stems

_Finding = tuple[str, str, list[Entry]]

_RECENT_EPISODES = 1000
_VISITS_FOR_A_THEME = 3
_MOST_THEMES = 12
_LEAST_IMPORTANCE = 0.5
_EVERYDAY = set(
    stems(
        "feel felt think know want need time day today week year really good bad make made keep say"
        " said tell told come came went back last night morning people lot little way new try bit"
        " great thanks hey wow yeah sure start look love help glad hear sounds awesome cool"
        " two three four five six ten first next month hours minutes give ask end well put take"
    )
)


def form(store: PersonStore) -> int:
    """Replace the person's themes with those that their episodes now support."""
    episodes = store.find(
        Entry.kind == "episode",
        Entry.sensitive.is_(False),
        Entry.superseded_by.is_(None),
        Entry.muted_by.is_(None),
        newest=_RECENT_EPISODES,
    )
    of_episodes = StoredTurn.id.in_({episode.turn for episode in episodes})
    turns = {turn.id: turn for turn in store.session.scalars(select(StoredTurn).where(of_episodes))}
    weighty = [episode for episode in episodes if episode.importance >= _LEAST_IMPORTANCE]
    found = [*_recurring(weighty, turns), *_support(episodes, turns)]
    store.drop_themes()
    for kind, text, members in found:
        entry = entry_of(turns[members[0].turn], "semantic", kind, text, text)
        entry.source_ids = list(dict.fromkeys(s for member in members for s in member.source_ids))
        coping = (members[0].keywords or NO_KEYWORDS)["coping"] if kind == "support" else []
        entry.keywords, entry.consolidated = {**NO_KEYWORDS, "coping": coping}, True
        store.session.add(entry)
    store.update_index()
    return len(found)


def _recurring(episodes: Sequence[Entry], turns: dict[str, StoredTurn]) -> Iterator[_Finding]:
    """A subject of at least three visits. A visit is one thread on one day."""
    holders: dict[str, list[Entry]] = defaultdict(list)
    for episode in episodes:
        for stem in set(episode.terms.split()) - _EVERYDAY - set(stems(episode.speaker or "")):
            holders[stem].append(episode)
    visits = {
        stem: len({(turns[e.turn].thread, e.time.date()) for e in members})
        for stem, members in holders.items()
        if len(stem) > 2
    }
    covered: list[set[Entry]] = []
    for stem in sorted(visits, key=lambda stem: (-visits[stem], stem)):
        members = holders[stem]
        if visits[stem] < _VISITS_FOR_A_THEME or len(covered) == _MOST_THEMES:
            return
        if any(len(group.intersection(members)) > len(members) * 0.6 for group in covered):
            continue
        covered.append(set(members))
        word = next(w for w in content_words(members[0].text) if stems(w) == [stem])
        felt, times = Counter(e.emotion for e in members).most_common(1)[0]
        mood = f", mostly feeling {felt}" if felt != "neutral" and times * 2 > len(members) else ""
        yield "theme", f'"{word}" has come up in {visits[stem]} conversations{mood}.', members


def _support(episodes: Sequence[Entry], turns: dict[str, StoredTurn]) -> Iterator[_Finding]:
    """A kind of support that they rated, or that went the same way at least twice."""
    tried: dict[str, list[Entry]] = defaultdict(list)
    for episode in episodes:
        if turns[episode.turn].utility is not None:
            tried[episode.coping.partition(":")[0]].append(episode)
    for need, members in tried.items():
        outcomes = [turns[member.turn] for member in members]
        average = mean(turn.utility or 0 for turn in outcomes)
        if abs(average) >= 0.25 and (len(members) > 1 or outcomes[0].rated):
            verdict = "has helped" if average > 0 else "has not helped"
            felt = Counter(e.emotion for e in members).most_common(1)[0][0]
            yield "support", f"Offering {need} {verdict} when they felt {felt}.", members
