"""Which memories bear on a message at all, by each of the three kinds of similarity."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from mosaic.affect.emotions import QUALITIES, opposed, valence
from mosaic.affect.wording import asks_about_someone_else, is_question
from mosaic.memory import equations
from mosaic.memory.backend import Backend
from mosaic.memory.reading import read_locally
from mosaic.memory.retrieval.ranking import NO_KEYWORDS, Candidate, keyword_candidates
from mosaic.memory.retrieval.relevance import Query
from mosaic.memory.retrieval.weights import RECALL
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry
from mosaic.models.encoders.reader import PASSAGE_CHARACTERS
from mosaic.settings import Method
from mosaic.state import TIERS, Tier
from mosaic.text.sentences import sentences
from mosaic.text.tokens import shorten


def by_keywords(
    store: PersonStore, query: Query, method: Method, backend: Backend
) -> list[Candidate]:
    newest = [
        entry
        for tier in TIERS
        for entry in store.find(Entry.tier == tier, newest=method.search_window)
    ]
    matches = keyword_candidates(query.keywords, newest, _thresholds(method))
    speakable = set(speakable_of(store, [match.entry for match in matches], query, backend))
    return [match for match in matches if match.entry in speakable]


def by_embedding(
    store: PersonStore, query: Query, method: Method, backend: Backend
) -> list[Candidate]:
    vector = backend.embedder([shorten(query.message, 256)])[0]
    cosines = {i: c for tier in TIERS for i, c in store.nearest(tier, vector, 20).items()}
    return [
        Candidate(entry, equations.dimensions(0, max(0, cosines[entry.id]), 0))
        for entry in speakable_of(store, store.find(Entry.id.in_(cosines)), query, backend)
        if entry.id in cosines
    ]


def seed_candidates(query: Query, method: Method, backend: Backend) -> list[Candidate]:
    if method.similarity == "keywords":
        return keyword_candidates(query.keywords, backend.seeds.entries, _thresholds(method))
    cosines = backend.seeds.cosines(shorten(query.message, 256))
    nearest = sorted(cosines, key=cosines.__getitem__, reverse=True)[: RECALL.shortlist]
    if method.similarity == "embedding":
        return [Candidate(e, equations.dimensions(0, max(0, cosines[e]), 0)) for e in nearest]
    close = [
        e
        for e in nearest
        if cosines[e] >= RECALL.seed_closeness and not opposed(query.emotion, e.emotion)
    ]
    return [
        _with_meaning(candidate, cosines[candidate.entry], query, backend)
        for candidate in keyword_candidates(query.keywords, close)
    ]


def _thresholds(method: Method) -> dict[Tier, int]:
    return dict(zip(TIERS, method.thresholds, strict=True))


def by_closeness(
    store: PersonStore, query: Query, found: Mapping[Entry, float], method: Method, backend: Backend
) -> list[Candidate]:
    """Those that are close enough, given the mood, and not far behind the closest."""
    closeness: dict[Entry, float] = {}
    lately = Counter[str]() if query.asks else _recalled_lately(store)
    for entry, fresh in islice(found.items(), 2 * RECALL.shortlist):
        close = fresh - RECALL.worn * lately[_as_told(store, entry).id] * (
            fresh < RECALL.plain_match
        )
        if close >= method.min_relevance and not entry.is_pinned:
            for current in speakable_of(store, [entry], query, backend):
                if close >= method.min_relevance + _reluctance(query, entry):
                    told = _as_told(store, current)
                    closeness[told] = max(close, closeness.get(told, 0.0))
    unseen = [v for e, v in closeness.items() if not query.shows(e)]
    floor = max(unseen, default=0) - RECALL.near_the_best * (1 + query.asks)
    closeness = {entry: close for entry, close in closeness.items() if close >= floor}
    return [
        _with_meaning(candidate, closeness[candidate.entry], query, backend)
        for candidate in keyword_candidates(query.keywords, list(closeness))
    ]


def _recalled_lately(store: PersonStore) -> Counter[str]:
    records = filter(None, (turn.record for turn in store.turns(newest=RECALL.lately)))
    return Counter(m["id"] for record in records for m in (*record["episodes"], *record["facts"]))


def _as_told(store: PersonStore, entry: Entry) -> Entry:
    """A fact gives way to its episode, unless that is long or tells other things as well."""
    if entry.kind != "fact" or len(entry.source_ids) > 1:
        return entry
    told = store.find(Entry.turn == entry.turn, Entry.kind.in_(("episode", "fact")))
    episodes = [other for other in told if other.kind == "episode"]
    alone = len(told) == 2 and len(episodes) == 1 and len(episodes[0].text) <= PASSAGE_CHARACTERS
    return episodes[0] if alone and not episodes[0].superseded_by else entry


def _reluctance(query: Query, entry: Entry) -> float:
    """How much closer a memory must be when its mood does not fit the moment."""
    if query.asks:
        return RECALL.someone_else * asks_about_someone_else(query.message, entry.text)
    if (
        QUALITIES[query.emotion].need == "celebration"
        and QUALITIES[entry.emotion].need == "comfort"
    ):
        return RECALL.sad_on_good_news
    if all(map(is_question, sentences(query.message))) and valence(entry.emotion) < 0:
        return RECALL.sad_on_a_question
    return 0.0


def _with_meaning(
    candidate: Candidate, closeness: float, query: Query, backend: Backend
) -> Candidate:
    """Each similarity as the mean of keyword overlap and likeness of meaning."""
    held, overlap = candidate.entry.keywords or NO_KEYWORDS, candidate.similarities

    def likeness(ours: Sequence[str], theirs: Sequence[str]) -> float:
        if not (ours and theirs):
            return 0.0
        vectors = backend.embedder([" ".join(ours), " ".join(theirs)])
        return float(np.clip(vectors[0] @ vectors[1], 0, 1))

    return Candidate(
        candidate.entry,
        equations.dimensions(
            (overlap["emotion"] + likeness(query.keywords["emotion"], held["emotion"])) / 2,
            min(1.0, closeness / RECALL.same_matter),
            (overlap["coping"] + likeness(query.keywords["coping"], held["coping"])) / 2,
        ),
    )


def speakable_of(
    store: PersonStore, entries: Sequence[Entry], query: Query, backend: Backend
) -> list[Entry]:
    """What is no longer true gives way to what replaced it."""
    current = (latest for entry in entries if (latest := store.latest(entry)))
    return [
        entry
        for entry in dict.fromkeys(current)
        if query.allows(entry) and is_speakable(entry, backend)
    ]


def is_speakable(entry: Entry, backend: Backend) -> bool:
    """Whether a reply may bring it up: their own words, still true, and not said while at risk."""
    if entry.kind == "reply" or entry.superseded_by or entry.sensitive:
        return False
    if entry.keywords is None:  # imported, and not yet read for feeling or risk
        read_locally(entry.text, backend).describe(entry)
    return not entry.sensitive
