"""Events that are near or just past. Each comes up once beforehand, and once afterwards."""

from collections.abc import Collection
from datetime import date, datetime, timedelta

from sqlalchemy import func, select

from mosaic.memory.facts.standing import SPEAKABLE
from mosaic.memory.store.person import PersonStore
from mosaic.memory.store.records import Entry, StoredTurn
from mosaic.text.days import Days
from mosaic.text.words import stems

_AHEAD, _JUST_PAST = timedelta(days=1), timedelta(days=7)
_LONG_GONE = timedelta(days=180)
_A_VISIT = timedelta(hours=6)
_MOST, _MOST_AHEAD = 3, 6
_ON_THE_SUBJECT = 0.35  # the least cosine
_EVERYDAY = set(stems("today tomorrow yesterday day week time good hope feel think know really"))


def due(store: PersonStore, now: datetime) -> list[Entry]:
    """The weightiest first. What fell while they were away is still due, for half a year."""
    today = now.date()
    before_this_visit = StoredTurn.person == store.person.id, StoredTurn.time < now - _A_VISIT
    last_seen = store.session.scalar(select(func.max(StoredTurn.time)).where(*before_this_visit))
    since = min(today - _JUST_PAST, last_seen.date() if last_seen else today)
    since = max(since, today - _LONG_GONE)
    awaited = store.find(
        *SPEAKABLE,
        Entry.tier == "semantic",
        Entry.awaited,
        Entry.when.between(since, today + _AHEAD),
        Entry.time < now - _A_VISIT,
    )
    unasked = [fact for fact in awaited if _is_unasked(fact, today)]
    return sorted(unasked, key=lambda fact: -fact.importance)[:_MOST]


def on_day(store: PersonStore, day: date) -> list[Entry]:
    return store.find(*SPEAKABLE, Entry.tier == "semantic", Entry.when == day, newest=_MOST)


def ahead(
    store: PersonStore, today: date, days: Days | None, left_out: Collection[str]
) -> list[Entry]:
    """What falls in those days, or on any day to come, the soonest first."""
    first, last = days or (today, date.max)
    # What they told of today may be over, so it counts only if today is all that they ask about.
    to_come = [] if last == today else [Entry.awaited | (Entry.when > today)]
    dated = store.entries(
        *SPEAKABLE,
        *to_come,
        Entry.tier == "semantic",
        Entry.when.between(first, last),
        Entry.turn.not_in(left_out),
    )
    soonest = dated.order_by(Entry.when, Entry.importance.desc(), Entry.id).limit(_MOST_AHEAD)
    return list(store.session.scalars(soonest))


def note_raised(
    store: PersonStore, now: datetime, message: str, reply: str = "", given: Collection[str] = ()
) -> None:
    """An event is no longer due once they speak of it, or a reply that was given it does."""
    for fact in due(store, now):
        texts = [text for text in (message, reply if fact.id in given else "") if stems(text)]
        if not texts:
            continue
        vectors = store.embedder([fact.text, *texts])
        own = set(fact.terms.split()) - _EVERYDAY
        asked = fact.id in given and "?" in reply and not own.isdisjoint(stems(reply))
        if asked or (vectors[1:] @ vectors[0]).max() >= _ON_THE_SUBJECT:
            fact.raised = now.date()


def _is_unasked(fact: Entry, today: date) -> bool:
    return fact.raised is None or (fact.when is not None and fact.raised <= fact.when < today)
