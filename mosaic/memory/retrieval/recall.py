"""E_t: of the memories that bear on a turn, the few that its reply may draw on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mosaic.memory import equations
from mosaic.memory.backend import Backend
from mosaic.memory.retrieval import candidates
from mosaic.memory.retrieval.ranking import Reranker, Scored, ScoringContext, rerank
from mosaic.memory.retrieval.relevance import Query
from mosaic.memory.retrieval.weights import RECALL
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry
from mosaic.settings import Method
from mosaic.state import Tier


@dataclass
class Recalled:
    episodes: list[Scored] = field(default_factory=list)
    facts: list[Entry] = field(default_factory=list)


def scoring_context(store: PersonStore, message: str, method: Method) -> ScoringContext:
    traces = store.find(Entry.tier == "perceptual", newest=equations.VOLATILITY_WINDOW)
    return ScoringContext(
        message=message,
        turn_number=store.person.turns + 1,
        weights=store.person.weights or equations.normalized(method.weights),
        volatility=equations.volatility([trace.intensity for trace in traces]),
        method=method,
    )


def recall(
    store: PersonStore,
    query: Query,
    closeness: Mapping[Entry, float],
    method: Method,
    backend: Backend,
    reranker: Reranker = rerank,
) -> Recalled:
    context = scoring_context(store, query.message, method)
    match method.similarity:
        case "hybrid":
            found = candidates.by_closeness(store, query, closeness, method, backend)
        case "keywords":
            found = candidates.by_keywords(store, query, method, backend)
        case "embedding":
            found = candidates.by_embedding(store, query, method, backend)

    def best(count: int, *tiers: Tier) -> list[Scored]:
        chosen: list[Scored] = []
        allowed = [c for c in found if c.entry.tier in tiers and c.entry.tier in method.tiers]
        for seen in (False, True):
            group = [c for c in allowed if query.shows(c.entry) == seen]
            if group and (room := count - len(chosen)) > 0:
                chosen += reranker(group, _with_room(context, room))[:room]
        return chosen

    if method.flat:
        chosen = best(method.top_k, *method.tiers)
        return Recalled(
            [item for item in chosen if item.entry.tier == "episodic"],
            [item.entry for item in chosen if item.entry.tier != "episodic"],
        )
    recalled = Recalled(best(method.top_k, "episodic"))
    closest = max((e.parts["similarities"]["situation"] for e in recalled.episodes), default=0)
    if method.top_k and closest < method.gate:
        lower = [
            *best(RECALL.semantic_entries, "semantic"),
            *best(RECALL.perceptual_entries, "perceptual"),
        ]
        recalled.facts = [item.entry for item in lower]
    return recalled


def recall_seeds(query: Query, room: int, method: Method, backend: Backend) -> list[Scored]:
    """Other people's episodes, for the places that the person's own have left."""
    if room <= 0:
        return []
    timeless = ScoringContext(query.message, 0, equations.normalized(method.weights), 0, method)
    return rerank(candidates.seed_candidates(query, method, backend), _with_room(timeless, room))


def _with_room(context: ScoringContext, room: int) -> ScoringContext:
    return replace(context, method=context.method.model_copy(update={"top_k": room}))
