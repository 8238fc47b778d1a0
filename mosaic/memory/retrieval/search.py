"""Looking something up in a person's memory."""

import math
from datetime import UTC, datetime

from mosaic.memory import equations
from mosaic.memory.backend import Backend
from mosaic.memory.retrieval import hybrid
from mosaic.memory.retrieval.candidates import is_speakable
from mosaic.memory.retrieval.hybrid import Hit
from mosaic.memory.retrieval.ranking import Candidate, Scored, keyword_candidates, score
from mosaic.memory.retrieval.recall import scoring_context
from mosaic.memory.retrieval.weights import RECALL, SEARCH
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import DERIVED, Entry
from mosaic.memory.vectors import meanings_of
from mosaic.state import Keywords
from mosaic.text.sentences import sentences
from mosaic.text.tokens import shorten
from mosaic.text.words import content_words


def search(
    store: PersonStore, query: str, count: int, backend: Backend, *, speakable: bool
) -> list[Scored]:
    """The best matches, one for each message, or none if nothing fits."""
    method = backend.settings.resolve_method()
    context = scoring_context(store, query, method)
    if not store.has_memories():
        return []
    if method.similarity == "keywords":
        asked: Keywords = {"emotion": [], "situation": content_words(query), "coping": []}
        newest = store.find(Entry.tier == "episodic", newest=method.search_window)
        found = [c for c in keyword_candidates(asked, newest) if c.similarities["situation"]]
    else:
        found = _by_hybrid(store, shorten(query, 400), count, backend)
    ranked = sorted((score(candidate, context) for candidate in found), key=lambda s: -s.score)
    results: dict[str, Scored] = {}
    for item in ranked:
        for entry in filter(None, (store.latest(item.entry), item.entry)):  # the present first
            if speakable and not is_speakable(entry, backend):
                continue
            key = entry.id if entry.kind in DERIVED else entry.turn
            results.setdefault(key, Scored(entry, item.score, item.parts))
        if len(results) >= count:
            break
    return list(results.values())[:count]


def _by_hybrid(store: PersonStore, query: str, count: int, backend: Backend) -> list[Candidate]:
    today, ending = datetime.now(UTC).date(), _ending(query)
    is_passage = ending != query
    vector = backend.embedder([query])[0]
    if is_passage:
        vector = vector + SEARCH.passage_ending * backend.embedder([ending])[0]
    found = hybrid.hits(store, "episodic", query, vector, today, by_words=not is_passage)
    if found := found[: max(SEARCH.reranked, count * 2)]:
        trust = SEARCH.passage_cross_encoder if is_passage else 1
        found = hybrid.cross_encoded(found, ending, backend.relevance, trust)
    drawn = hybrid.hits(store, "semantic", query, vector, today)
    found += [hit for hit in drawn if hit.entry.kind != "fact" or hit.entry.author != "person"][:2]
    return [
        Candidate(hit.entry, equations.dimensions(0, _squash(hit.evidence), 0))
        for hit in _fitting(found, query, backend)
    ]


def _ending(query: str) -> str:
    """A stretch of conversation is mostly about where it has got to."""
    if len(sentences(query)) <= 2:
        return query
    return query.splitlines()[-1] if "\n" in query else " ".join(sentences(query)[-2:])


def _fitting(found: list[Hit], query: str, backend: Backend) -> list[Hit]:
    """Nothing, unless one of the best really is about the query; then not the unrelated rest."""
    related = [
        hit
        for hit in found
        if hit.shared_words or hit.answers or hit.cosine >= SEARCH.related_cosine
    ]
    if any(hit.shared_words >= SEARCH.enough_shared_words for hit in related):
        return related
    least = backend.settings.resolve_method().min_relevance
    for hit in related[:5]:
        (meaning,) = meanings_of([hit.entry], backend)
        cosine = backend.meaning([query])[0] @ meaning
        if cosine + RECALL.shared_words * hit.shared_words >= least:
            return related
    return []


def _squash(log_odds: float) -> float:
    return 1 / (1 + math.exp(-(log_odds - 8) / 6))
