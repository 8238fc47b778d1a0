"""Which older facts the new ones outdate, as far as a local classifier can tell."""

from collections.abc import Sequence

from mosaic.memory.backend import Backend
from mosaic.memory.classifiers import HEADS
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry
from mosaic.models.encoders.heads import KernelHead
from mosaic.text.language import ENGLISH, language_of
from mosaic.text.tokens import shorten
from mosaic.text.words import words

HEAD_FILE = HEADS / "revision.npz"

# Well past the classifier's own line: hiding a true fact is worse than keeping a stale one.
_OUTDATED = 0.35
_RELATED = 0.25
_TOKENS = 70


def question(earlier: str, later: str) -> str:
    before, now = shorten(earlier, _TOKENS), shorten(later, _TOKENS)
    return f'Before: "{before}"\nNow: "{now}"\nIs the first statement still true now?'


def outdated_by(store: PersonStore, facts: Sequence[Entry], backend: Backend) -> dict[Entry, Entry]:
    """For each fact that no longer holds, the one that says so."""
    if not (pairs := _related(store, facts)):
        return {}
    read = backend.pairs([question(old.quote or old.text, new.text) for old, new in pairs])
    margins = KernelHead.load(HEAD_FILE)(read)
    return dict(pair for pair, margin in zip(pairs, margins, strict=True) if margin >= _OUTDATED)


def _related(store: PersonStore, facts: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    """The few pairs of an older and a new fact that are closest in meaning."""
    pairs = []
    for new in (fact for fact in facts if language_of(fact.text) == ENGLISH):
        nearest = store.nearest("semantic", store.embedder([new.text])[0], 20)
        older = store.find(
            Entry.id.in_([id_ for id_, cosine in nearest.items() if cosine >= _RELATED]),
            Entry.kind == "fact",
            Entry.pinned.is_(new.pinned),
            Entry.topic.is_distinct_from("pattern"),
            Entry.topic.is_distinct_from("event") | Entry.awaited,  # what happened stays true
            Entry.superseded_by.is_(None),
            Entry.speaker.is_not_distinct_from(new.speaker),
            (Entry.time < new.time) | ((Entry.time == new.time) & (Entry.number < new.number)),
        )
        pairs += [
            (nearest[old.id], old, new) for old in older if words(old.text) != words(new.text)
        ]
    pairs.sort(key=lambda pair: -pair[0])
    return [(old, new) for _, old, new in pairs[: 2 + len(facts) // 2]]
