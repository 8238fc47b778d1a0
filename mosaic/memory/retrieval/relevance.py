"""How far each memory bears on a message: by meaning, by a learnt link, by words and by name."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import numpy as np
from sqlalchemy import or_, select

from mosaic.memory.backend import Backend
from mosaic.memory.classifiers import bearing_of, link_vectors
from mosaic.memory.facts.people import Someone, epithets_in, named_in, roles_in
from mosaic.memory.retrieval import hybrid
from mosaic.memory.retrieval.weights import RELEVANCE
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry
from mosaic.memory.vectors import cosines, likeness, note_vectors, unpacked
from mosaic.models.encoders.pretrained import Vectors
from mosaic.state import Emotion, Keywords
from mosaic.text.language import ENGLISH, language_of
from mosaic.text.tokens import shorten
from mosaic.text.words import content_words, is_small_talk, stems


@dataclass(frozen=True, eq=False)
class Query:
    """What there is to recall by."""

    message: str
    emotion: Emotion
    keywords: Keywords
    now: datetime
    cues: Collection[str] = ()
    """What cognition asked to look for."""
    asks: bool = False
    """Whether they are asking about their own past."""
    left_out: Collection[str] = ()
    """Turns that this one replaces."""
    in_view: Collection[str] = ()
    """Messages that the reply sees anyway, which yield their place to older ones."""

    def shows(self, entry: Entry) -> bool:
        return any(entry.text in message for message in self.in_view)

    def allows(self, entry: Entry) -> bool:
        """What they asked us to leave alone is theirs to ask about."""
        hushed = entry.muted_by is not None and not self.asks
        theirs = entry.kind != "reply" and not entry.asks
        return theirs and not (hushed or entry.sensitive or entry.turn in self.left_out)


def closeness_of(store: PersonStore, query: Query, backend: Backend) -> dict[Entry, float]:
    """The likeliest memories, closest first, on the scale of `min_relevance`."""
    if is_small_talk(query.message):
        return {}
    texts = [shorten(query.message, 256), *query.cues]
    links, meanings = link_vectors(texts, backend.reader), backend.meaning(texts)
    to_link, to_meaning = bearing_of(links, meanings)
    shared_words = _by_words(store, texts, query, backend)
    named = {*_by_name(store, texts[0]), *_by_rare_word(store, texts[0], backend)}
    nominated = {*shared_words, *named, *_by_link(store, RELEVANCE.link * links + to_link)}
    entries = sorted(filter(query.allows, nominated), key=lambda entry: entry.id)
    if not entries:
        return {}
    note_vectors(entries, backend)
    their_links = unpacked(entry.link for entry in entries)
    their_meanings = unpacked(entry.meaning for entry in entries)
    plain = RELEVANCE.link * cosines(their_links, links)
    plain += RELEVANCE.meaning * cosines(their_meanings, meanings)
    # The learnt turn makes little of a vague message, which may just go on with a story.
    turned = cosines(their_links, to_link) + cosines(their_meanings, to_meaning)
    alike = plain + turned.clip(min=-RELEVANCE.most_turned_away)
    # The meaning encoder knows only English, and the reader stands in for it.
    foreign = np.logical_or.outer(*map(_foreign, ([entry.text for entry in entries], texts)))
    alike[foreign] = RELEVANCE.link_alone * cosines(their_links, links)[foreign]
    alike -= RELEVANCE.crowding * (_runners_up(alike) - RELEVANCE.usual)
    alike += RELEVANCE.shared_words * np.array(
        [shared_words.get(entry, [0.0] * len(texts)) for entry in entries]
    )
    alike[:, 1:] = RELEVANCE.cue * alike[:, 1:] + (1 - RELEVANCE.cue) * alike[:, :1]
    scores = alike.max(axis=1) + [_prior(entry, query, entry in named) for entry in entries]
    # The rest of a story, or another time that it happened, is like the best match.
    kinship = likeness(entries, [entries[scores.argmax()]])[:, 0].clip(0)
    scores += RELEVANCE.kinship * kinship * (scores.max() - scores)
    closeness = dict(zip(entries, scores.tolist(), strict=True))
    best = entries[scores.argmax()]
    for news in filter(query.allows, _news_of(store, best, named=best in named)):
        closeness[news] = max(closeness.get(news, 0.0), float(scores.max()) - RELEVANCE.news_behind)
    return dict(sorted(closeness.items(), key=lambda item: -item[1]))


def _runners_up(alike: Vectors) -> Vectors:
    """Some messages are a little like everything, so it is standing out that counts."""
    rivals = np.sort(alike, axis=0)[-RELEVANCE.rivals - 1 : -1]
    lacking = RELEVANCE.rivals - len(rivals)
    return np.asarray((rivals.sum(axis=0) + lacking * RELEVANCE.usual) / RELEVANCE.rivals)


def _foreign(texts: list[str]) -> list[bool]:
    return [language_of(text) != ENGLISH for text in texts]


def _prior(entry: Entry, query: Query, named: bool) -> float:
    """A rant about a bank resembles many messages, and matters to few."""
    # What has not been read yet, or is asked for, may be anything.
    known = entry.keywords is not None and entry.importance > 0
    importance = min(entry.importance, RELEVANCE.most_importance) if known else RELEVANCE.unread
    if query.asks:
        importance = max(importance, RELEVANCE.asked_for)
    return RELEVANCE.bias + RELEVANCE.importance * importance + RELEVANCE.named * named


def _by_words(
    store: PersonStore, texts: list[str], query: Query, backend: Backend
) -> dict[Entry, list[float]]:
    """The hits of a hybrid search, with the share of each text's words that they hold."""
    found: dict[Entry, list[float]] = {}
    for at, (text, vector) in enumerate(zip(texts, backend.embedder(texts), strict=True)):
        for tier in ("episodic", "semantic"):
            hits = hybrid.hits(store, tier, text, vector, query.now.date())
            for hit in hits[: RELEVANCE.searched // (2 if at else 1)]:
                found.setdefault(hit.entry, [0.0] * len(texts))[at] = hit.shared_words
    return found


def _by_link(store: PersonStore, links: Vectors) -> list[Entry]:
    weighty = Entry.link.is_not(None), Entry.importance >= RELEVANCE.least_importance
    rows = store.session.execute(select(Entry.id, Entry.link).where(*store.visible, *weighty)).all()
    if not rows:
        return []
    nearness = cosines(unpacked(link for _, link in rows), links).max(axis=1)
    return store.with_ids([rows[at][0] for at in np.argsort(-nearness)[: RELEVANCE.linked]])


def _by_name(store: PersonStore, message: str) -> list[Entry]:
    """What is known of those whom the message names, under any of the ways that it was told."""
    people = {about: Someone.of(about) for about in store.people()}
    named = {person.among(people.values()) for person in named_in(message, people.values())}
    theirs = [about for about, person in people.items() if person.among(people.values()) in named]
    return store.find(Entry.about.in_(theirs), newest=RELEVANCE.searched) if theirs else []


def _by_rare_word(store: PersonStore, message: str, backend: Backend) -> Iterator[Entry]:
    """A word that the encoder lacks is mostly a name, however it is typed."""
    rare = (word for word in content_words(message) if word not in backend.meaning.vocabulary)
    for stem in [*dict.fromkeys(stems(" ".join(rare)))][: RELEVANCE.rare_words]:
        holding = Entry.tier == "episodic", Entry.terms.contains(f" {stem} ")
        found = store.find(*holding, newest=RELEVANCE.searched + 1)
        yield from found if len(found) <= RELEVANCE.searched else ()


def _news_of(store: PersonStore, entry: Entry, *, named: bool) -> list[Entry]:
    """The latest of the same person: the Sundays with Dad come with the news that he has died."""
    weighty = Entry.kind == "episode", Entry.importance >= RELEVANCE.news, Entry.time > entry.time
    roles = roles_in(entry.text)

    def is_of_them(later: Entry) -> bool:
        if (later.about and later.about == entry.about) or roles & roles_in(later.text):
            return True
        # Someone who was introduced as a lab partner comes back as "my old lab partner".
        telling = epithets_in(later.text).intersection(entry.terms.split()) if named else ()
        return any(_is_rare(store, stem) for stem in telling)

    same = [
        Entry.terms.contains(f" {stem} ") for stem in (set(entry.terms.split()) if named else roles)
    ]
    same += [Entry.about == entry.about] * bool(entry.about)
    later = store.find(or_(*same), *weighty, newest=RELEVANCE.linked) if same else []
    return [*islice(filter(is_of_them, later), 1)]


def _is_rare(store: PersonStore, stem: str) -> bool:
    holding = Entry.kind == "episode", Entry.tier == "episodic", Entry.terms.contains(f" {stem} ")
    return len(store.find(*holding, newest=RELEVANCE.rare + 1)) <= RELEVANCE.rare
