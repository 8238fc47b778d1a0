"""Looking something up in a person's memory."""

import math
from datetime import UTC, datetime

from mosaic.memory import equations, evidence
from mosaic.memory.evidence import Lead
from mosaic.memory.meanings import meanings_of
from mosaic.memory.records import DERIVED, Entry
from mosaic.memory.reranker import Candidate, Scored, keyword_candidates, score
from mosaic.memory.store import Ledger
from mosaic.services.container import Services
from mosaic.services.recall import present_for
from mosaic.services.relevance import is_speakable
from mosaic.state import Keywords
from mosaic.text import sentences, shorten
from mosaic.words import content_words

_READ_CLOSELY = 30
_RELATED = 0.2


def search(
    ledger: Ledger, query: str, count: int, services: Services, *, speakable: bool
) -> list[Scored]:
    """The best matches, one for each message, or none if nothing fits."""
    method = services.settings.resolve_method()
    present = present_for(ledger, query, method)
    if not ledger.has_memories():
        return []
    if method.similarity == "keywords":
        asked: Keywords = {"emotion": [], "situation": content_words(query), "coping": []}
        newest = ledger.find(Entry.tier == "episodic", newest=method.search_window)
        found = [c for c in keyword_candidates(asked, newest) if c.similarities["situation"]]
    else:
        found = _by_evidence(ledger, shorten(query, 400), count, services)
    ranked = sorted((score(candidate, present) for candidate in found), key=lambda s: -s.score)
    results: dict[str, Scored] = {}
    for item in ranked:
        for entry in filter(None, (ledger.latest(item.entry), item.entry)):  # the present first
            if speakable and not is_speakable(entry, services):
                continue
            key = entry.id if entry.kind in DERIVED else entry.turn
            results.setdefault(key, Scored(entry, item.score, item.parts))
        if len(results) >= count:
            break
    return list(results.values())[:count]


def _by_evidence(ledger: Ledger, query: str, count: int, services: Services) -> list[Candidate]:
    today, ending = datetime.now(UTC).date(), _ending(query)
    is_passage = ending != query
    vector = services.embedder([query])[0]
    if is_passage:
        vector = vector + 0.6 * services.embedder([ending])[0]
    found = evidence.leads(ledger, "episodic", query, vector, today, by_words=not is_passage)
    if found := found[: max(_READ_CLOSELY, count * 2)]:
        found = evidence.read_together(found, ending, services.relevance, 0.4 if is_passage else 1)
    drawn = evidence.leads(ledger, "semantic", query, vector, today)
    found += [lead for lead in drawn if lead.entry.kind != "fact"][:2]
    return [
        Candidate(lead.entry, equations.dimensions(0, _squash(lead.evidence), 0))
        for lead in _fitting(found, query, services)
    ]


def _ending(query: str) -> str:
    """A stretch of conversation is mostly about where it has got to."""
    if len(sentences(query)) <= 2:
        return query
    return query.splitlines()[-1] if "\n" in query else " ".join(sentences(query)[-2:])


def _fitting(found: list[Lead], query: str, services: Services) -> list[Lead]:
    """Nothing, unless one of the best really is about the query; then not the unrelated rest."""
    related = [
        lead for lead in found if lead.shared_words or lead.answers or lead.cosine >= _RELATED
    ]
    if any(lead.shared_words >= 0.4 for lead in related):
        return related
    least = services.settings.resolve_method().min_relevance
    for lead in related[:5]:
        (meaning,) = meanings_of([lead.entry], services.reader.meaning)
        if services.reader.meaning([query])[0] @ meaning + 0.3 * lead.shared_words >= least:
            return related
    return []


def _squash(log_odds: float) -> float:
    return 1 / (1 + math.exp(-(log_odds - 8) / 6))
