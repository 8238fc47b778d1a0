"""E_t: of the memories that bear on a turn, the few that its reply may draw on."""

from dataclasses import dataclass, field, replace

from mosaic.memory import equations
from mosaic.memory.records import Entry
from mosaic.memory.reranker import Present, Reranker, Scored, rerank
from mosaic.memory.store import Ledger
from mosaic.services import relevance
from mosaic.services.container import Services
from mosaic.services.relevance import Cue
from mosaic.settings import Method
from mosaic.state import Tier

_LOWER_TIER_ENTRIES = 2
_CANDIDATES = {
    "hybrid": relevance.by_evidence,
    "keywords": relevance.by_keywords,
    "embedding": relevance.by_embedding,
}


@dataclass
class Recalled:
    episodes: list[Scored] = field(default_factory=list)
    facts: list[Entry] = field(default_factory=list)


def present_for(ledger: Ledger, message: str, method: Method) -> Present:
    traces = ledger.find(Entry.tier == "perceptual", newest=equations.VOLATILITY_WINDOW)
    return Present(
        message=message,
        turn_number=ledger.person.turns + 1,
        weights=ledger.person.weights or equations.normalized(method.weights),
        volatility=equations.volatility([trace.intensity for trace in traces]),
        method=method,
    )


def recall(
    ledger: Ledger, cue: Cue, method: Method, services: Services, reranker: Reranker = rerank
) -> Recalled:
    present = present_for(ledger, cue.message, method)
    found = _CANDIDATES[method.similarity](ledger, cue, method, services)

    def best(count: int, *tiers: Tier) -> list[Scored]:
        chosen: list[Scored] = []
        allowed = [c for c in found if c.entry.tier in tiers and c.entry.tier in method.tiers]
        for seen in (False, True):
            group = [c for c in allowed if cue.shows(c.entry) == seen]
            if group and (room := count - len(chosen)) > 0:
                chosen += reranker(group, _with_room(present, room))[:room]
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
        lower = [*best(_LOWER_TIER_ENTRIES, "semantic"), *best(1, "perceptual")]
        recalled.facts = [item.entry for item in lower]
    return recalled


def recall_seeds(cue: Cue, room: int, method: Method, services: Services) -> list[Scored]:
    """Other people's episodes, for the places that the person's own have left."""
    if room <= 0:
        return []
    timeless = Present(cue.message, 0, equations.normalized(method.weights), 0, method)
    return rerank(relevance.seed_candidates(cue, method, services), _with_room(timeless, room))


def _with_room(present: Present, room: int) -> Present:
    return replace(present, method=present.method.model_copy(update={"top_k": room}))
