"""Which memories bear on a message at all, by each of the three kinds of similarity."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from mosaic.affect.emotions import QUALITIES, opposed, valence
from mosaic.affect.wording import asks_about_someone_else, asks_what_we_remember, is_question
from mosaic.language import ENGLISH, language_of
from mosaic.memory import equations, evidence, links
from mosaic.memory.meanings import meanings_of
from mosaic.memory.records import DERIVED, Entry
from mosaic.memory.reranker import (
    NO_KEYWORDS,
    Candidate,
    keyword_candidates,
)
from mosaic.memory.store import Ledger
from mosaic.services.container import Services
from mosaic.services.reading import read_locally
from mosaic.settings import Method
from mosaic.state import TIERS, Emotion, Keywords, Tier
from mosaic.text import sentences, shorten
from mosaic.words import is_small_talk

_SHORTLIST = 8
_READ_CLOSELY = 4
_LIFT, _DROP = 0.3, 0.45
_LIKE_A_SEED = 0.35
# Closeness in meaning at which two messages are plainly about the same thing.
_SAME_MATTER = 0.9
# How far behind the closest memory another may be, and still be worth raising.
_NEAR_THE_BEST = 0.15
_OUT_OF_TUNE, _BESIDE_THE_QUESTION, _SPOILS_GOOD_NEWS = 0.03, 0.2, 0.33


@dataclass(frozen=True)
class Cue:
    """What there is to recall by."""

    message: str
    emotion: Emotion
    keywords: Keywords
    now: datetime
    left_out: Collection[str] = ()
    """Turns that this one replaces."""
    in_view: Collection[str] = ()
    """Messages that the reply sees anyway, which yield their place to older ones."""

    def shows(self, entry: Entry) -> bool:
        return any(entry.text in message for message in self.in_view)


def by_keywords(ledger: Ledger, cue: Cue, method: Method, services: Services) -> list[Candidate]:
    newest = [
        entry
        for tier in TIERS
        for entry in ledger.find(Entry.tier == tier, newest=method.search_window)
    ]
    matches = keyword_candidates(cue.keywords, newest, _thresholds(method))
    speakable = set(_speakable(ledger, [match.entry for match in matches], cue, services))
    return [match for match in matches if match.entry in speakable]


def by_embedding(ledger: Ledger, cue: Cue, method: Method, services: Services) -> list[Candidate]:
    vector = services.embedder([shorten(cue.message, 256)])[0]
    cosines = {i: c for tier in TIERS for i, c in ledger.nearest(tier, vector, 20).items()}
    return [
        Candidate(entry, equations.dimensions(0, max(0, cosines[entry.id]), 0))
        for entry in _speakable(ledger, ledger.find(Entry.id.in_(cosines)), cue, services)
        if entry.id in cosines
    ]


def seed_candidates(cue: Cue, method: Method, services: Services) -> list[Candidate]:
    if method.similarity == "keywords":
        return keyword_candidates(cue.keywords, services.seeds.entries, _thresholds(method))
    cosines = services.seeds.cosines(shorten(cue.message, 256))
    nearest = sorted(cosines, key=cosines.__getitem__, reverse=True)[:_SHORTLIST]
    if method.similarity == "embedding":
        return [Candidate(e, equations.dimensions(0, max(0, cosines[e]), 0)) for e in nearest]
    close = [
        e for e in nearest if cosines[e] >= _LIKE_A_SEED and not opposed(cue.emotion, e.emotion)
    ]
    return [
        _with_meaning(candidate, cosines[candidate.entry], cue, services)
        for candidate in keyword_candidates(cue.keywords, close)
    ]


def _thresholds(method: Method) -> dict[Tier, int]:
    return dict(zip(TIERS, method.thresholds, strict=True))


def by_evidence(ledger: Ledger, cue: Cue, method: Method, services: Services) -> list[Candidate]:
    if is_small_talk(cue.message):
        return []
    text = shorten(cue.message, 256)
    vector = services.embedder([text])[0]
    found = evidence.leads(ledger, "episodic", text, vector, cue.now.date())
    found = [lead for lead in found if not lead.entry.sensitive][:20]
    if len(found) > _SHORTLIST and is_question(text):
        found = evidence.read_together(found, text, services.relevance)
    found = [lead for lead in found if lead.entry.kind == "episode"][:_SHORTLIST]
    found += evidence.leads(ledger, "semantic", text, vector, cue.now.date())[:3]
    shared_words = {lead.entry.id: lead.shared_words for lead in found}
    nominated = [*(lead.entry for lead in found), *_felt_alike(ledger, cue, services)]
    if not nominated:
        return []

    # A second, larger encoder judges the shortlist, so the floor holds for any embedding model.
    meanings = meanings_of(nominated, services.reader.meaning)
    closeness_to_text = np.einsum("id,d->i", meanings, services.reader.meaning([text])[0])
    cosines = dict(zip(nominated, closeness_to_text.tolist(), strict=True))
    alike = {
        entry: cosine + 0.3 * shared_words.get(entry.id, 0) for entry, cosine in cosines.items()
    }
    closeness: dict[Entry, float] = {}
    for entry, close in _connected(alike, cosines, cue, services).items():
        if close >= method.min_relevance:
            for current in _speakable(ledger, [entry], cue, services):
                if close >= method.min_relevance + _reluctance(cue, entry):
                    closeness[current] = max(close, closeness.get(current, 0.0))
    unseen = [v for e, v in closeness.items() if not cue.shows(e)]
    floor = max(unseen, default=0) - _NEAR_THE_BEST
    entries = [entry for entry, close in closeness.items() if close >= floor]
    return [
        _with_meaning(candidate, closeness[candidate.entry], cue, services)
        for candidate in keyword_candidates(cue.keywords, entries)
    ]


def _connected(
    alike: dict[Entry, float], cosines: dict[Entry, float], cue: Cue, services: Services
) -> dict[Entry, float]:
    """The likeliest few are read together with the message, which moves them up or down.

    Likeness alone is fooled by a shared word, and misses what takes a step of reasoning.
    """
    if language_of(cue.message) != ENGLISH:
        return alike
    as_they_are = {e: c for e, c in alike.items() if e.kind in DERIVED or cue.shows(e)}
    best_first = sorted(alike.keys() - as_they_are.keys(), key=lambda e: (-alike[e], e.id))
    told: dict[str, str] = {}  # a fact shares the verdict of the message that it came from
    for entry in best_first:
        if len(told) < _READ_CLOSELY and entry.turn not in cue.left_out and not entry.sensitive:
            told.setdefault(entry.turn, entry.text)
    log_odds = links.connections(list(told.values()), cue.message, services.reader.instructed)
    benefit = 0.45 if asks_what_we_remember(cue.message) else 0.29
    shifts = dict(
        zip(told, np.clip(benefit + 0.2 * np.array(log_odds), -_DROP, _LIFT), strict=True)
    )
    return as_they_are | {
        entry: cosines[entry] + float(shifts[entry.turn])
        for entry in best_first
        if entry.turn in told
    }


def _felt_alike(ledger: Ledger, cue: Cue, services: Services) -> list[Entry]:
    """The perceptual tier's part: "I miss him" has no word in common with the loss, only a mood."""
    if not valence(cue.emotion):
        return []
    alike = ledger.nearest("perceptual", services.embedder([f"{cue.emotion}, onset"])[0], 12)
    traces = sorted(ledger.find(Entry.id.in_(alike)), key=lambda trace: -trace.intensity)
    turns = [trace.turn for trace in traces[:3]]
    return ledger.find(Entry.kind == "episode", Entry.turn.in_(turns), newest=3)


def _reluctance(cue: Cue, entry: Entry) -> float:
    """How much closer a memory must be when its mood does not fit the moment."""
    if asks_what_we_remember(cue.message):
        return math.inf if asks_about_someone_else(cue.message, entry.text) else 0.0
    if QUALITIES[cue.emotion].need == "celebration" and QUALITIES[entry.emotion].need == "comfort":
        return _SPOILS_GOOD_NEWS
    if all(map(is_question, sentences(cue.message))) and valence(entry.emotion) < 0:
        return _BESIDE_THE_QUESTION
    return _OUT_OF_TUNE if cue.emotion == "neutral" or opposed(cue.emotion, entry.emotion) else 0.0


def _with_meaning(
    candidate: Candidate, closeness: float, cue: Cue, services: Services
) -> Candidate:
    """Each similarity as the mean of keyword overlap and likeness of meaning."""
    held, overlap = candidate.entry.keywords or NO_KEYWORDS, candidate.similarities

    def likeness(ours: Sequence[str], theirs: Sequence[str]) -> float:
        if not (ours and theirs):
            return 0.0
        vectors = services.embedder([" ".join(ours), " ".join(theirs)])
        return float(np.clip(vectors[0] @ vectors[1], 0, 1))

    return Candidate(
        candidate.entry,
        equations.dimensions(
            (overlap["emotion"] + likeness(cue.keywords["emotion"], held["emotion"])) / 2,
            min(1.0, closeness / _SAME_MATTER),
            (overlap["coping"] + likeness(cue.keywords["coping"], held["coping"])) / 2,
        ),
    )


def _speakable(
    ledger: Ledger, entries: Sequence[Entry], cue: Cue, services: Services
) -> list[Entry]:
    """What is no longer true gives way to what replaced it."""
    current = (latest for entry in entries if (latest := ledger.latest(entry)))
    return [
        entry
        for entry in dict.fromkeys(current)
        if entry.turn not in cue.left_out and is_speakable(entry, services)
    ]


def is_speakable(entry: Entry, services: Services) -> bool:
    """Whether a reply may bring it up: their own words, still true, and not said while at risk."""
    if entry.kind == "reply" or entry.superseded_by:
        return False
    if entry.keywords is None:  # imported, and not yet read for feeling or risk
        read_locally(entry.text, services).describe(entry)
    return not entry.sensitive
